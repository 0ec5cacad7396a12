#include <elf.h>

#include <algorithm>

#include "command_state.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"
#include "reweld/options/input_paths.h"
#include "reweld/script/lists.h"
#include "reweld/script/values.h"

namespace reweld {
namespace {

using State = CommandState;
using Value = std::string_view;

void add_library(State& state, Value name) { state.add_input(InputArgument::Kind::library, name); }

void add_search_directory(State& state, Value path) {
  state.options.search_directories.push_back(expand_sysroot(state.options, path));
}

void add_dependency_directories(State& state, Value paths) {
  for (const Value path : split(paths, ':')) {
    state.options.dependency_directories.push_back(expand_sysroot(state.options, path));
  }
}

void set_input_format(State& state, Value format) {
  state.position.binary = format == "binary";
  if (format != "binary" && format != "default" && format != "elf" && find_arch(&Arch::format, format) == nullptr) {
    fail("input format ", format, " is not supported");
  }
}

void start_group(State& state, Value /*value*/) {
  if (state.open_groups++ == 0) state.position.group = ++state.options.group_count;
}

void end_group(State& state, Value /*value*/) {
  if (state.open_groups == 0) fail("no group was started");
  if (--state.open_groups == 0) state.position.group = 0;
}

template <bool kLazy>
void set_lazy(State& state, Value /*value*/) {
  if (state.position.lazy == kLazy) fail(kLazy ? "the last one was not ended" : "there was no --start-lib");
  state.position.lazy = kLazy;
}

void push_state(State& state, Value /*value*/) { state.pushed_positions.push_back(state.position); }

void pop_state(State& state, Value /*value*/) {
  if (state.pushed_positions.empty()) fail("there was no --push-state");
  const InputArgument& saved = state.pushed_positions.back();
  state.position.whole_archive = saved.whole_archive;
  state.position.as_needed = saved.as_needed;
  state.position.static_only = saved.static_only;
  state.position.offers_its_needs = saved.offers_its_needs;
  state.pushed_positions.pop_back();
}

void set_output(State& state, Value path) {
  if (path.empty()) fail("the name is empty");
  state.options.output = path;
  state.options.output_from_option = true;
}

template <OutputKind kKind>
void set_kind(State& state, Value /*value*/) {
  OutputKind& kind = state.options.kind;
  const auto mixes = [](OutputKind one, OutputKind other) {
    return one == OutputKind::relocatable && other != one && other != OutputKind::executable;
  };
  if (mixes(kind, kKind) || mixes(kKind, kind)) fail("-r cannot be combined with -shared or -pie");
  if (kind != OutputKind::relocatable) kind = kKind;
}

void set_emulation(State& state, Value name) {
  state.options.arch = find_arch(&Arch::emulation, name);
  if (state.options.arch == nullptr) fail("'", name, "' is not one of: ", list_archs(&Arch::emulation, ", "));
}

void set_output_format(State& state, Value format) {
  state.options.flat_binary = format == "binary";
  if (format == "elf" || format == "binary") return;
  state.options.arch = find_arch(&Arch::format, format);
  if (state.options.arch == nullptr) fail("output format ", format, " is not supported");
}

void set_entry(State& state, Value entry) {
  state.options.entry = std::string(entry);
  state.options.entry_from_option = true;
}

void add_run_path(State& state, Value path) {
  if (std::ranges::find(state.run_path, path) == state.run_path.end()) state.run_path.emplace_back(path);
}

void take_symbols_or_run_path(State& state, Value path) {
  const std::optional<FileStatus> status = status_of(actual_path(state.options, path));
  if (!status || status->directory) return add_run_path(state, path);
  state.add_input(InputArgument::Kind::file, path);
  state.options.inputs.back().symbols_only = true;
}

template <std::string Options::*kList>
void add_auditor(State& state, Value library) {
  add_to_path_list(state.options.*kList, library);
}

void set_hash_style(State& state, Value style) {
  state.options.gnu_hash = choose<bool>(style, {{"sysv", false}, {"gnu", true}, {"both", true}, {"none", false}});
  state.options.sysv_hash = style == "sysv" || style == "both";
}

u32 number_up_to(u64 most, Value text) {
  const u64 number = parse_unsigned(text);
  if (number > most) fail("expected a number up to ", most);
  return number;
}

void set_spare_tags(State& state, Value count) {
  state.options.spare_dynamic_tags = std::max<u32>(number_up_to(65536, count), 1) - 1;
}

// Distributions pass the JSON through a driver, which would split it at commas. What is no escape stays as it is.
void set_package_metadata(State& state, Value text) {
  constexpr std::array<std::pair<Value, char>, 5> kNamed{
      {{"%[comma]", ','}, {"%[lbrace]", '{'}, {"%[rbrace]", '}'}, {"%[quot]", '"'}, {"%[space]", ' '}}};
  std::string& json = state.options.package_metadata;
  json.clear();
  while (!text.empty()) {
    const auto* named =
        std::ranges::find_if(kNamed, [&](const auto& escape) { return text.starts_with(escape.first); });
    const std::optional<std::string> byte =
        text[0] == '%' && text.size() > 2 ? parse_hex_bytes(concat("0x", text.substr(1, 2))) : std::nullopt;
    json += named != kNamed.end() ? named->second : (byte ? byte->front() : text[0]);
    text.remove_prefix(named != kNamed.end() ? named->first.size() : (byte ? 3 : 1));
  }
  if (json.find('\0') != std::string::npos) fail("%00 would end the text");
}

void set_build_id(State& state, Value style) {
  using Kind = BuildIdStyle::Kind;
  if (!style.starts_with("0x")) {
    state.options.build_id = choose<BuildIdStyle>(style, {{"", {Kind::digest, 20}},
                                                          {"sha1", {Kind::digest, 20}},
                                                          {"tree", {Kind::digest, 20}},
                                                          {"sha256", {Kind::digest, 32}},
                                                          {"md5", {Kind::digest, 16}},
                                                          {"fast", {Kind::digest, 8}},
                                                          {"uuid", {Kind::random, 16}},
                                                          {"none", {}}});
    return;
  }
  std::string digits(style);
  std::erase_if(digits, [](char c) { return c == '-' || c == ':'; });
  const std::optional<std::string> bytes = parse_hex_bytes(digits);
  if (!bytes || digits.size() % 2 != 0) fail("'", style, "' is not a whole number of bytes in hexadecimal");
  state.options.build_id = {Kind::fixed, static_cast<u32>(bytes->size()), *bytes};
}

Compression compression_named(Value name) {
  return choose<Compression>(name, {{"none", Compression::none},
                                    {"zlib", Compression::zlib},
                                    {"zlib-gabi", Compression::zlib},
                                    {"zlib-gnu", Compression::zlib},
                                    {"zstd", Compression::zstd}});
}

void set_compression(State& state, Value name) { state.options.compress_debug_sections = compression_named(name); }

void compress_sections(State& state, Value setting) {
  const size_t equals = setting.rfind('=');
  if (equals == Value::npos) fail("expected GLOB=TYPE, but found '", setting, "'");
  const Value type = setting.substr(equals + 1);
  state.options.compressed_sections.push_back(
      {Glob(setting.substr(0, equals)), compression_named(type.substr(0, type.find(':')))});
}

void retain_symbols(State& state, Value name) {
  Options& options = state.options;
  if (!options.retained_symbols) options.retained_symbols.emplace();
  options.fingerprint = combine(options.fingerprint, "--retain-symbols-file");  // An empty list counts too.
  for_each_listed_line(find_list(options, name), [&](Value symbol) {
    options.retained_symbols->add({Glob::literal(symbol)});
    options.fingerprint = combine(options.fingerprint, symbol);
  });
}

void strip_debug(State& state, Value /*value*/) { state.options.strip = std::max(state.options.strip, Strip::debug); }

void set_unresolved(State& state, Value method) {
  state.report_unresolved_in_objects = choose<bool>(method, {{"report-all", true},
                                                             {"ignore-all", false},
                                                             {"ignore-in-object-files", false},
                                                             {"ignore-in-shared-libs", true}});
  state.report_unresolved_in_libraries = method == "report-all" || method == "ignore-in-object-files";
}

void make_lookup_group(State& state, Value /*value*/) {
  state.options.dynamic_flags_1 |= DF_1_GROUP;
  set_unresolved(state, "report-all");
}

void exclude_libraries(State& state, Value names) {
  for (const Value list : split(names, ',')) {
    for (const Value name : split(list, ':')) {
      state.options.excluded_libraries.emplace_back(name);
      // GNU ld also takes an archive's name without its suffix.
      if (name != "ALL" && !name.ends_with(".a")) state.options.excluded_libraries.push_back(concat(name, ".a"));
    }
  }
}

void add_dynamic_list(State& state, Value path) {
  read_dynamic_list(state, path);
  state.options.has_dynamic_list = true;
}

void list_data(State& state, Value /*value*/) {
  state.options.dynamic_list_data = state.options.has_dynamic_list = true;
}

void list_cxx_names(State& state, std::initializer_list<Value> globs) {
  for (const Value glob : globs) state.options.dynamic_list.add({Glob(glob), true});
  state.options.has_dynamic_list = true;
}

void set_section_start(State& state, Value setting) {
  const size_t equals = setting.rfind('=');
  if (equals == Value::npos || equals == 0) fail("expected SECTION=ADDRESS, but found '", setting, "'");
  state.options.section_starts[std::string(setting.substr(0, equals))] = parse_address(setting.substr(equals + 1));
}

void set_orphans(State& state, Value mode) {
  state.options.orphans = choose<Orphans>(
      mode,
      {{"place", Orphans::place}, {"warn", Orphans::warn}, {"error", Orphans::error}, {"discard", Orphans::discard}});
}

void set_section_order(State& state, Value key) {
  state.section_order = choose<SortKey>(key, {{"name", SortKey::name}, {"alignment", SortKey::alignment}});
}

void separate_sections(State& state, Value glob) {
  if (!glob.empty()) return state.options.separate_sections.add({Glob(glob)});
  state.options.separate_orphans = true;
}

void sort_commons(State& state, Value order) {
  state.options.arrangement.sort_commons = true;
  state.options.arrangement.small_commons_first =
      choose<bool>(order, {{"", false}, {"descending", false}, {"ascending", true}});
}

void print_collected(State& state, Value path) {
  state.options.print_gc_sections = true;
  state.options.explanations.collected_sections_file = path;
}

template <bool kOfOptionToo>
void warn_of_executable_stack(State& state, Value /*value*/) {
  state.options.warn_executable_stack = true;
  state.options.warn_of_stack_option = kOfOptionToo;
}

void set_threads(State& state, Value count) {
  constexpr u64 kMaxThreads = 1024;
  const u64 threads = count.empty() ? 0 : parse_unsigned(count);
  if (!count.empty() && (threads == 0 || threads > kMaxThreads)) fail("expected a number from 1 to ", kMaxThreads);
  state.options.threads = static_cast<unsigned>(threads);
}

void trace_time(State& state, Value path) {
  state.trace_time = true;
  if (!path.empty()) state.options.time_trace_file = path;
}

void set_colour(State& state, Value when) {
  state.options.colour =
      choose<std::optional<bool>>(when, {{"", true}, {"always", true}, {"never", false}, {"auto", std::nullopt}});
}

// clang-format off
constexpr OptionSpec kInputs[] = {
  {"-l --library", "NAME", OptionRole::input, "Link libNAME.so or libNAME.a; with :FILE, that file", add_library},
  {"-L --library-path", "DIR", OptionRole::search, "Search DIR for libraries and scripts", add_search_directory},
  {"--sysroot", "DIR", OptionRole::search, "Put DIR before built-in directories, and for = or $SYSROOT",
   keep<&Options::sysroot>},
  {"-nostdlib", "", OptionRole::search, "Search no built-in directories", set<&State::built_in_directories, false>},
  {"-rpath-link", "DIRS", OptionRole::exports, "Search DIRS for what shared libraries need", add_dependency_directories},
  {"-Bstatic -static -dn -non_shared", "", OptionRole::input, "Let -l find only archives",
   set<&InputArgument::static_only, true>},
  {"-Bdynamic -dy -call_shared", "", OptionRole::input, "Let -l find shared libraries",
   set<&InputArgument::static_only, false>},
  {"--as-needed", "", OptionRole::input, "Depend on a library only if it is used", set<&InputArgument::as_needed, true>},
  {"--no-as-needed", "", OptionRole::input, "Depend on every library", set<&InputArgument::as_needed, false>},
  {"--copy-dt-needed-entries --add-needed", "", OptionRole::input, "Also search the libraries that a library needs",
   set<&InputArgument::offers_its_needs, true>},
  {"--no-copy-dt-needed-entries --no-add-needed", "", OptionRole::input, "Search only those that are named",
   set<&InputArgument::offers_its_needs, false>},
  {"--whole-archive", "", OptionRole::input, "Link every member of an archive", set<&InputArgument::whole_archive, true>},
  {"--no-whole-archive", "", OptionRole::input, "Link only needed members", set<&InputArgument::whole_archive, false>},
  {"-( --start-group", "", OptionRole::input, "Begin archives that need each other", start_group},
  {"-) --end-group", "", OptionRole::input, "End them", end_group},
  {"--push-state", "", OptionRole::input, "Save -Bstatic, --as-needed, --add-needed and --whole-archive", push_state},
  {"--pop-state", "", OptionRole::input, "Restore them", pop_state},
  {"-b --format", "FORMAT", OptionRole::input, "Read later inputs as binary or as elf", set_input_format},
  {"-T --script", "FILE", OptionRole::script, "Read a linker script", read_linker_script},
  {"--default-script -dT", "FILE", OptionRole::script, "Read it last, unless -T is given", keep<&State::default_script>},
  {"-plugin", "FILE", OptionRole::working, "Use this plugin for link-time optimisation", keep<&Options::plugin>},
  {"-plugin-opt", "TEXT", OptionRole::working, "Pass TEXT to the plugin", collect<&Options::plugin_options>},
};

constexpr OptionSpec kOutput[] = {
  {"-o --output", "FILE", OptionRole::working, "Write FILE instead of a.out; - is standard output", set_output},
  {"-pie --pic-executable", "", OptionRole::result, "Make a position-independent executable",
   set_kind<OutputKind::position_independent_executable>},
  {"-no-pie", "", OptionRole::result, "Make an executable with fixed addresses", set_kind<OutputKind::executable>},
  {"-shared -Bshareable", "", OptionRole::result, "Make a shared library", set_kind<OutputKind::shared_library>},
  {"-r -i --relocatable -Ur", "", OptionRole::result, "Make an object that can be linked again",
   set_kind<OutputKind::relocatable>},
  {"--force-group-allocation", "", OptionRole::result, "With -r, turn the members of groups into plain sections",
   set<&Options::dissolve_groups, true>},
  {"-d -dc -dp", "", OptionRole::result, "With -r, give common symbols their space", set<&Options::allocate_commons, true>},
  {"-q --emit-relocs", "", OptionRole::result, "Keep the relocations, for tools that rewrite the output",
   set<&Options::emit_relocations, true>},
  {"-m", "EMULATION", OptionRole::result, "Link for elf_x86_64, elf_i386 or aarch64linux", set_emulation},
  {"--oformat", "FORMAT", OptionRole::result, "Write elf64-x86-64, elf32-i386, elf64-littleaarch64 or binary",
   set_output_format},
  {"-e --entry", "SYMBOL", OptionRole::result, "Start at this symbol or address", set_entry},
  {"-init", "SYMBOL", OptionRole::result, "Call SYMBOL on loading", keep<&Options::init_function>},
  {"-fini", "SYMBOL", OptionRole::result, "Call SYMBOL on unloading", keep<&Options::fini_function>},
  {"-I --dynamic-linker", "FILE", OptionRole::result, "Name the program's loader", keep<&Options::interpreter>},
  {"--no-dynamic-linker", "", OptionRole::result, "Name no loader", keep<&Options::interpreter>},
  {"-h -soname", "NAME", OptionRole::result, "Set DT_SONAME", keep<&Options::soname>},
  {"-rpath", "DIRS", OptionRole::exports, "Search DIRS for libraries at run time", add_run_path},
  {"-R --just-symbols", "FILE", OptionRole::exports, "Take only the addresses of its symbols; for a directory, as -rpath",
   take_symbols_or_run_path},
  {"--disable-multiple-abs-defs", "", OptionRole::result, "Report those that another input defines too",
   set<&Options::allow_repeated_addresses, false>},
  {"--enable-new-dtags", "", OptionRole::exports, "Record -rpath as DT_RUNPATH", set<&Options::new_dynamic_tags, true>},
  {"--disable-new-dtags", "", OptionRole::exports, "Record -rpath as DT_RPATH", set<&Options::new_dynamic_tags, false>},
  {"-f --auxiliary", "NAME", OptionRole::result, "Add DT_AUXILIARY", collect<&Options::auxiliary_filters>},
  {"-F --filter", "NAME", OptionRole::result, "Add DT_FILTER", collect<&Options::filters>},
  {"--audit", "LIBRARY", OptionRole::result, "Add LIBRARY to DT_AUDIT", add_auditor<&Options::auditors>},
  {"-P --depaudit", "LIBRARY", OptionRole::result, "Add it to DT_DEPAUDIT", add_auditor<&Options::dependency_auditors>},
  {"-Bgroup", "", OptionRole::result, "Set DF_1_GROUP, and report all unresolved symbols", make_lookup_group},
  {"--spare-dynamic-tags", "N", OptionRole::result, "End .dynamic with N null entries instead of 5", set_spare_tags},
  {"--hash-style", "STYLE", OptionRole::result, "Write sysv, gnu, both or none of the hash tables", set_hash_style},
  {"--build-id", "[=STYLE]", OptionRole::result, "Add a build id: sha1, sha256, md5, fast, uuid, 0xHEX or none", set_build_id},
  {"--package-metadata", "[=JSON]", OptionRole::result, "Add a note about the package. %7B and %[comma] are decoded", set_package_metadata},
  {"--discard-sframe", "", OptionRole::result, "Write no .sframe", set<&Options::discard_sframe, true>},
  {"--eh-frame-hdr", "", OptionRole::result, "Index the unwind tables", set<&Options::eh_frame_header, true>},
  {"--no-eh-frame-hdr", "", OptionRole::result, "Do not index them", set<&Options::eh_frame_header, false>},
  {"--ld-generated-unwind-info", "", OptionRole::result, "Write unwind tables for x86-64's PLT", set<&Options::plt_frames, true>},
  {"--no-ld-generated-unwind-info", "", OptionRole::result, "Write none", set<&Options::plt_frames, false>},
  {"-s --strip-all", "", OptionRole::result, "Omit symbols and debug information", set<&Options::strip, Strip::all>},
  {"-S --strip-debug", "", OptionRole::result, "Omit debug information", strip_debug},
  {"-x --discard-all", "", OptionRole::result, "Omit local symbols", set<&Options::discard_locals, DiscardLocals::all>},
  {"-X --discard-locals", "", OptionRole::result, "Omit .L symbols", set<&Options::discard_locals, DiscardLocals::temporary>},
  {"--discard-none", "", OptionRole::result, "Keep all local symbols", set<&Options::discard_locals, DiscardLocals::none>},
  {"--retain-symbols-file", "FILE", OptionRole::script, "Omit the symbols that FILE does not list", retain_symbols},
  {"--compress-debug-sections", "TYPE", OptionRole::result, "Compress with zlib, zstd or none", set_compression},
};

constexpr OptionSpec kSymbols[] = {
  {"-u --undefined", "SYMBOL", OptionRole::result, "Link SYMBOL if anything defines it", collect<&Options::undefined>},
  {"--require-defined", "SYMBOL", OptionRole::result, "Link SYMBOL, or fail", collect<&Options::required>},
  {"--defsym", "SYMBOL=EXPRESSION", OptionRole::result, "Define SYMBOL", define_symbol},
  {"--wrap", "SYMBOL", OptionRole::result, "Send uses to __wrap_SYMBOL, and __real_SYMBOL to it", collect<&Options::wrapped>},
  {"--allow-multiple-definition", "", OptionRole::result, "Take the first of several definitions",
   set<&Options::allow_multiple_definition, true>},
  {"--no-undefined", "", OptionRole::result, "Report unresolved symbols even with -shared",
   set<&State::report_unresolved_in_objects, true>},
  {"--ignore-unresolved-symbol", "SYMBOL", OptionRole::result, "Do not report this one",
   [](State& s, Value v) { s.options.tolerated_symbols.add({Glob::literal(v)}); }},
  {"--no-define-common", "", OptionRole::result, "Let a library import its common symbols",
   set<&Options::define_commons, false>},
  {"--allow-shlib-undefined", "", OptionRole::result, "Accept unresolved symbols in shared libraries",
   set<&State::report_unresolved_in_libraries, false>},
  {"--no-allow-shlib-undefined", "", OptionRole::result, "Report them", set<&State::report_unresolved_in_libraries, true>},
  {"--unresolved-symbols", "METHOD", OptionRole::result,
   "report-all, ignore-all, ignore-in-object-files or ignore-in-shared-libs", set_unresolved},
  {"--warn-unresolved-symbols --noinhibit-exec", "", OptionRole::result, "Report unresolved symbols as warnings",
   set<&State::unresolved_reaction, Reaction::warn>},
  {"--error-unresolved-symbols", "", OptionRole::result, "Report them as errors",
   set<&State::unresolved_reaction, Reaction::error>},
  {"-E --export-dynamic", "", OptionRole::exports, "Export all of an executable's symbols",
   set<&Options::export_dynamic, true>},
  {"--no-export-dynamic", "", OptionRole::exports, "Export only those that libraries use",
   set<&Options::export_dynamic, false>},
  {"--export-dynamic-symbol", "GLOB", OptionRole::exports, "Export these symbols, and let them be interposed",
   add_glob<&Options::dynamic_list>},
  {"--export-dynamic-symbol-list", "FILE", OptionRole::script, "The same for a list", read_dynamic_list},
  {"--dynamic-list", "FILE", OptionRole::script, "The same, and a library binds all others itself", add_dynamic_list},
  {"--dynamic-list-data", "", OptionRole::result, "Put all data on the dynamic list", list_data},
  {"--dynamic-list-cpp-new", "", OptionRole::result, "Put operator new and delete on it",
   [](State& s, Value) { list_cxx_names(s, {"operator new*", "operator delete*"}); }},
  {"--dynamic-list-cpp-typeinfo", "", OptionRole::result, "Put type information on it",
   [](State& s, Value) { list_cxx_names(s, {"typeinfo for*", "typeinfo name for*"}); }},
  {"--exclude-libs", "NAMES", OptionRole::result, "Export nothing from these archives, or from ALL", exclude_libraries},
  {"-Bsymbolic", "", OptionRole::result, "Bind a library to its own definitions", set<&Options::symbolic, Symbolic::all>},
  {"-Bsymbolic-functions", "", OptionRole::result, "Only to its functions", set<&Options::symbolic, Symbolic::functions>},
  {"-Bno-symbolic", "", OptionRole::result, "Let its definitions be interposed", set<&Options::symbolic, Symbolic::none>},
  {"--version-script", "FILE", OptionRole::script, "Choose exports and their versions", read_version_script},
  {"--default-symver", "", OptionRole::result, "Version other exports with the soname", set<&State::default_version, true>},
  {"--default-imported-symver", "", OptionRole::result, "Version imports from a library without versions with its soname",
   set<&Options::version_imports, true>},
  {"--undefined-version", "", OptionRole::result, "Let a version script name missing symbols",
   set<&Options::allow_undefined_version, true>},
  {"--no-undefined-version", "", OptionRole::result, "Report them", set<&Options::allow_undefined_version, false>},
};

constexpr OptionSpec kLayout[] = {
  {"--gc-sections", "", OptionRole::result, "Drop unused sections", set<&Options::gc_sections, true>},
  {"--no-gc-sections", "", OptionRole::result, "Keep them", set<&Options::gc_sections, false>},
  {"--gc-keep-exported", "", OptionRole::result, "Keep those with visible symbols, even in an executable",
   set<&Options::keep_visible_symbols, true>},
  {"--relax", "", OptionRole::result, "Turn GOT accesses into direct ones", set<&Options::relax, true>},
  {"--no-relax", "", OptionRole::result, "Leave them", set<&Options::relax, false>},
  {"--fix-cortex-a53-843419", "[=HOW]", OptionRole::result, "Work around that erratum, by moving a load or store",
   [](State& s, Value) { s.options.errata.load_behind_page_end = true; }},
  {"--fix-cortex-a53-835769", "", OptionRole::result, "Work around that erratum, by moving a multiplication",
   [](State& s, Value) { s.options.errata.multiply_behind_access = true; }},
  {"-Ttext-segment", "ADDRESS", OptionRole::result, "Start the image here",
   [](State& s, Value v) { s.options.image_base = parse_address(v); }},
  {"-Trodata-segment", "ADDRESS", OptionRole::result, "Start the constants here",
   [](State& s, Value v) { s.options.segment_starts["rodata-segment"] = parse_address(v); }},
  {"-Tldata-segment", "ADDRESS", OptionRole::result, "Start the large data here",
   [](State& s, Value v) { s.options.segment_starts["ldata-segment"] = parse_address(v); }},
  {"-Ttext", "ADDRESS", OptionRole::result, "Start .text here",
   [](State& s, Value v) { s.options.section_starts[".text"] = parse_address(v); }},
  {"-Tdata", "ADDRESS", OptionRole::result, "Start .data here",
   [](State& s, Value v) { s.options.section_starts[".data"] = parse_address(v); }},
  {"-Tbss", "ADDRESS", OptionRole::result, "Start .bss here",
   [](State& s, Value v) { s.options.section_starts[".bss"] = parse_address(v); }},
  {"--section-start", "SECTION=ADDRESS", OptionRole::result, "Start SECTION here", set_section_start},
  {"-n --nmagic", "", OptionRole::result, "Do not align segments to pages", set<&Options::paging, Paging::unpaged>},
  {"-N --omagic", "", OptionRole::result, "The same, with writable code",
   set<&Options::paging, Paging::unpaged_and_writable>},
  {"--no-omagic --no-nmagic", "", OptionRole::result, "Align segments to pages", set<&Options::paging, Paging::paged>},
  {"--orphan-handling", "MODE", OptionRole::result, "place, warn, error or discard what a script omits", set_orphans},
  {"--sort-section", "KEY", OptionRole::result, "Sort a script's patterns by name or alignment", set_section_order},
  {"--sort-common", "[=ORDER]", OptionRole::working, "Sort common symbols by descending or ascending alignment", sort_commons},
  {"--unique", "[=GLOB]", OptionRole::result, "Join no orphans, or no sections that match", separate_sections},
  {"--enable-non-contiguous-regions", "", OptionRole::result, "Let a section that does not fit its region go to a later pattern",
   set<&Options::spill_sections, true>},
  {"--check-sections", "", OptionRole::result, "Refuse sections that overlap", set<&Options::check_section_overlap, true>},
  {"--no-check-sections", "", OptionRole::result, "Accept them", set<&Options::check_section_overlap, false>},
};

constexpr OptionSpec kMessages[] = {
  {"--help --target-help", "", OptionRole::query, "Print this list", set<&Options::print_help, true>},
  {"--version", "", OptionRole::query, "Print the version", set<&Options::only_version, true>},
  {"-v -V", "", OptionRole::working, "Print the version, and link if there are inputs", set<&Options::print_version, true>},
  {"--verbose", "[=N]", OptionRole::working, "As -v --trace, and print the default layout as a script",
   [](State& s, Value) { s.options.print_version = s.options.print_script = s.options.trace_inputs = true; }},
  {"-t --trace", "", OptionRole::working, "Print each input", set<&Options::trace_inputs, true>},
  {"-y --trace-symbol", "SYMBOL", OptionRole::working, "Print who uses and defines SYMBOL",
   collect<&Options::traced_symbols>},
  {"-Map", "FILE", OptionRole::working, "Write a link map", keep<&Options::map_file>},
  {"-M --print-map", "", OptionRole::working, "Print it", [](State& s, Value) { s.options.map_file = "-"; }},
  {"--print-map-discarded", "", OptionRole::working, "List dropped sections in it", set<&Explanations::map_has_discarded, true>},
  {"--no-print-map-discarded", "", OptionRole::working, "Do not", set<&Explanations::map_has_discarded, false>},
  {"--cref", "", OptionRole::working, "Add a table of cross references", set<&Options::cross_reference, true>},
  {"--dependency-file", "FILE", OptionRole::working, "Write the inputs as a rule for make", keep<&Options::dependency_file>},
  {"--print-gc-sections", "[=FILE]", OptionRole::working, "Print dropped sections", print_collected},
  {"--no-print-gc-sections", "", OptionRole::working, "Do not", set<&Options::print_gc_sections, false>},
  {"--print-memory-usage", "", OptionRole::working, "Print how full MEMORY regions are",
   set<&Options::print_memory_usage, true>},
  {"--print-output-format", "", OptionRole::working, "Print the output's format", set<&Explanations::output_format, true>},
  {"--stats", "[=FILE]", OptionRole::working, "As --explain; with FILE, as --time-trace",
   [](State& s, Value v) { v.empty() ? set<&Options::explain, true>(s, v) : trace_time(s, v); }},
  {"--print-sysroot", "", OptionRole::working, "Print the sysroot", set<&Explanations::sysroot, true>},
  {"--error-handling-script", "PROGRAM", OptionRole::working, "Run it for each missing library or undefined symbol",
   keep<&Options::error_script>},
  {"--warn-common", "", OptionRole::result, "Warn when common symbols merge", set<&Options::warn_common, true>},
  {"--warn-section-align", "", OptionRole::result, "Warn when alignment moves the start of a script's section",
   set<&Options::warn_of_alignment, true>},
  {"--enable-non-contiguous-regions-warnings", "", OptionRole::result, "Warn when a section spills into another region",
   set<&Options::warn_of_spills, true>},
  {"--warn-execstack", "", OptionRole::result, "Warn of an executable stack, even under -z execstack",
   warn_of_executable_stack<true>},
  {"--no-warn-execstack", "", OptionRole::result, "Do not", set<&Options::warn_executable_stack, false>},
  {"--warn-rwx-segments", "", OptionRole::result, "Warn of a segment that is writable and executable",
   set<&Options::warn_writable_code, true>},
  {"--no-warn-rwx-segments", "", OptionRole::result, "Do not", set<&Options::warn_writable_code, false>},
  {"--warn-textrel --warn-shared-textrel", "", OptionRole::result, "Warn of relocations in read-only memory",
   [](State& s, Value) { s.options.text_relocations = std::max(s.options.text_relocations, Reaction::warn); }},
  {"--fatal-warnings", "", OptionRole::result, "Fail on any warning", set<&Options::fatal_warnings, true>},
  {"--no-fatal-warnings", "", OptionRole::result, "Do not", set<&Options::fatal_warnings, false>},
  {"-w --no-warnings", "", OptionRole::result, "Print no warnings", set<&Options::suppress_warnings, true>},
  {"--demangle", "[=STYLE]", OptionRole::result, "Show names as in the source", set<&Options::demangle, true>},
  {"--no-demangle", "", OptionRole::result, "Show them as in the object", set<&Options::demangle, false>},
};

constexpr OptionSpec kFromNewerGnu[] = {
  {"--gnu2-tls-tag", "", OptionRole::result, "Need GLIBC_ABI_GNU2_TLS for descriptors, even if libc lacks it",
   set<&Options::tag_thread_descriptors, true>},
  {"--no-gnu2-tls-tag", "", OptionRole::result, "Never need it", set<&Options::tag_thread_descriptors, false>},
  {"--gnu-tls-tag", "", OptionRole::result, "Need GLIBC_ABI_GNU_TLS for ___tls_get_addr, even if libc lacks it",
   set<&Options::tag_thread_calls, true>},
  {"--no-gnu-tls-tag", "", OptionRole::result, "Never need it", set<&Options::tag_thread_calls, false>},
  {"--enable-linker-version", "", OptionRole::search, "Let LINKER_VERSION in a script write the linker's name",
   set<&Options::linker_version, true>},
  {"--disable-linker-version", "", OptionRole::search, "Let it write nothing", set<&Options::linker_version, false>},
  {"--warn-execstack-objects", "", OptionRole::result, "Warn of an executable stack only if objects cause it",
   warn_of_executable_stack<false>},
  {"--error-execstack", "", OptionRole::result, "Make that warning an error", set<&Options::refuse_executable_stack, true>},
  {"--no-error-execstack", "", OptionRole::result, "Do not", set<&Options::refuse_executable_stack, false>},
  {"--error-rwx-segments", "", OptionRole::result, "Refuse a segment that is writable and executable",
   set<&Options::refuse_writable_code, true>},
  {"--no-error-rwx-segments", "", OptionRole::result, "Do not", set<&Options::refuse_writable_code, false>},
  {"--print-map-locals", "", OptionRole::working, "List local symbols in the map", set<&Explanations::map_has_locals, true>},
  {"--no-print-map-locals", "", OptionRole::working, "Do not", set<&Explanations::map_has_locals, false>},
};

constexpr OptionSpec kFromLld[] = {
  {"--gdb-index", "", OptionRole::result, "Index the debug information for gdb", set<&Options::gdb_index, true>},
  {"--no-gdb-index", "", OptionRole::result, "Do not", set<&Options::gdb_index, false>},
  {"--debug-names", "", OptionRole::result, "Merge the inputs' name indexes for lldb", set<&Options::debug_names, true>},
  {"--no-debug-names", "", OptionRole::result, "Do not", set<&Options::debug_names, false>},
  {"--dependent-libraries", "", OptionRole::result, "Link the libraries that objects name in .deplibs",
   set<&Options::dependent_libraries, true>},
  {"--no-dependent-libraries", "", OptionRole::result, "Do not", set<&Options::dependent_libraries, false>},
  {"--start-lib", "", OptionRole::input, "Treat the next objects as an archive's members", set_lazy<true>},
  {"--end-lib", "", OptionRole::input, "End them", set_lazy<false>},
  {"-Bsymbolic-non-weak", "", OptionRole::result, "As -Bsymbolic, except for weak symbols",
   set<&Options::symbolic, Symbolic::non_weak>},
  {"-Bsymbolic-non-weak-functions", "", OptionRole::result, "As -Bsymbolic-functions, except for weak ones",
   set<&Options::symbolic, Symbolic::non_weak_functions>},
  {"--no-allow-multiple-definition", "", OptionRole::result, "Report duplicate symbols",
   set<&Options::allow_multiple_definition, false>},
  {"--undefined-glob", "GLOB", OptionRole::result, "As -u for each defined symbol that matches",
   add_glob<&Options::wanted_definitions>},
  {"--gnu-unique", "", OptionRole::result, "Keep the binding STB_GNU_UNIQUE", set<&Options::unique_binding, true>},
  {"--no-gnu-unique", "", OptionRole::result, "Make such symbols global", set<&Options::unique_binding, false>},
  {"--fortran-common", "", OptionRole::result, "Search libraries for a variable to replace a common symbol",
   set<&Options::variables_displace_commons, true>},
  {"--no-fortran-common", "", OptionRole::result, "Do not", set<&Options::variables_displace_commons, false>},
  {"--compress-sections", "GLOB=TYPE", OptionRole::result, "Compress the unloaded sections that match", compress_sections},
  {"--why-extract", "FILE", OptionRole::working, "Write which reference loaded each archive member",
   keep<&Explanations::why_extract_file>},
  {"--print-archive-stats", "FILE", OptionRole::working, "Write how many members each archive gave",
   keep<&Explanations::archive_statistics_file>},
  {"--why-live", "GLOB", OptionRole::working, "Print what keeps these symbols from --gc-sections",
   add_glob<&Explanations::why_live>},
  {"--rsp-quoting", "STYLE", OptionRole::working, "Response files are quoted as by posix, and no other",
   [](State&, Value v) { choose<bool>(v, {{"posix", true}}); }},
  {"--no-rosegment", "", OptionRole::working, "As -z noseparate-code, unless -z separate-code is given",
   set<&State::read_only_segment, false>},
  {"--rosegment", "", OptionRole::working, "Keep code apart, even under -z noseparate-code", set<&State::read_only_segment, true>},
  {"--execute-only", "", OptionRole::result, "Make code unreadable", set<&Options::execute_only, true>},
  {"--no-execute-only", "", OptionRole::result, "Do not", set<&Options::execute_only, false>},
  {"--xosegment", "", OptionRole::result, "Make unreadable the code that its objects mark as pure",
   set<&Options::honour_pure_code, true>},
  {"--no-xosegment", "", OptionRole::result, "Do not", set<&Options::honour_pure_code, false>},
  {"--warn-ifunc-textrel", "", OptionRole::result, "Warn of IFUNCs beside relocations in code",
   set<&Options::warn_of_early_resolvers, true>},
  {"--no-warn-ifunc-textrel", "", OptionRole::result, "Do not", set<&Options::warn_of_early_resolvers, false>},
  {"--apply-dynamic-relocs", "", OptionRole::result, "Store each dynamic relocation's addend in its field",
   set<&Options::store_dynamic_addends, true>},
  {"--no-apply-dynamic-relocs", "", OptionRole::result, "Store none, even for relative ones",
   set<&Options::store_dynamic_addends, false>},
  {"--split-stack-adjust-size", "SIZE", OptionRole::result, "Let split stacks keep SIZE for ordinary code instead of 1 MiB",
   [](State& s, Value v) { s.options.split_stack_extra = number_up_to(INT32_MAX, v); }},
  {"--image-base", "ADDRESS", OptionRole::result, "Start the image here",
   [](State& s, Value v) { s.options.image_base = parse_unsigned(v); }},
  {"--pack-dyn-relocs", "FORMAT", OptionRole::result, "relr is -z pack-relative-relocs; or none",
   [](State& s, Value v) { s.options.pack_relative_relocations = choose<bool>(v, {{"relr", true}, {"none", false}}); }},
  {"--warn-backrefs", "", OptionRole::result, "Warn of a library order that GNU ld refuses",
   set<&Options::warn_backrefs, true>},
  {"--no-warn-backrefs", "", OptionRole::result, "Do not", set<&Options::warn_backrefs, false>},
  {"--warn-backrefs-exclude", "GLOB", OptionRole::result, "Not for these archives", add_glob<&Options::backrefs_exclusions>},
  {"--no-warn-common", "", OptionRole::result, "Undo --warn-common", set<&Options::warn_common, false>},
  {"--error-limit", "N", OptionRole::working, "Print at most N errors; 0 for all",
   [](State& s, Value v) { s.options.error_limit = parse_unsigned(v); }},
  {"--color-diagnostics", "[=WHEN]", OptionRole::working, "Use colour: always, never or auto", set_colour},
  {"--no-color-diagnostics", "", OptionRole::working, "Use none", set<&Options::colour, false>},
};

constexpr OptionSpec kFromMold[] = {
  {"--separate-debug-file", "[=FILE]", OptionRole::result, "Move symbols and debug information to FILE or OUTPUT.dbg",
   keep<&Options::debug_file>},
  {"--no-separate-debug-file", "", OptionRole::result, "Do not", [](State& s, Value) { s.options.debug_file.reset(); }},
  {"--spare-program-headers", "N", OptionRole::result, "Add N null program headers, unless a script has PHDRS",
   [](State& s, Value v) { s.options.spare_program_headers = number_up_to(1000, v); }},
  {"--perf", "", OptionRole::working, "As --explain", set<&Options::explain, true>},
  {"--no-build-id", "", OptionRole::result, "As --build-id=none", [](State& s, Value) { s.options.build_id = {}; }},
  {"--no-pic-executable", "", OptionRole::result, "As -no-pie", set_kind<OutputKind::executable>},
};

constexpr OptionSpec kWorking[] = {
  {"--incremental", "", OptionRole::working, "Keep state, and patch the output when possible",
   set<&Options::incremental, true>},
  {"--no-incremental", "", OptionRole::working, "Link once, compactly and reproducibly", set<&Options::incremental, false>},
  {"--explain", "", OptionRole::working, "Say what kind of link this was, and why", set<&Options::explain, true>},
  {"--threads", "[=N]", OptionRole::working, "Use N threads instead of one for each processor", set_threads},
  {"--thread-count", "N", OptionRole::working, "The same", set_threads},
  {"--no-threads", "", OptionRole::working, "Use one thread", set<&Options::threads, 1U>},
  {"--time-trace", "[=FILE]", OptionRole::working, "Write a Chrome trace to FILE or OUTPUT.time-trace", trace_time},
  {"--time-trace-file", "FILE", OptionRole::working, "The same", trace_time},
};
// clang-format on

}  // namespace

std::vector<OptionGroup> supported_options() {
  using Syntax = OptionGroup::Syntax;
  return {{"Ways of working", Syntax::extension, kWorking},
          {"Inputs", Syntax::gnu, kInputs},
          {"Output", Syntax::gnu, kOutput},
          {"Symbols", Syntax::gnu, kSymbols},
          {"Layout", Syntax::gnu, kLayout},
          {"Messages", Syntax::gnu, kMessages},
          {"From GNU ld 2.41 and later", Syntax::extension, kFromNewerGnu},
          {"From lld", Syntax::extension, kFromLld},
          {"From mold", Syntax::extension, kFromMold}};
}

}  // namespace reweld

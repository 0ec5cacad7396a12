#include "reweld/options/command_line.h"

#include <boost/algorithm/string/join.hpp>

#include "command_state.h"
#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

void add_to_fingerprint(Options& options, const OptionSpec& option, std::string_view value) {
  if (option.role != OptionRole::result && option.role != OptionRole::exports && option.role != OptionRole::script)
    return;
  Hash& fingerprint = option.role == OptionRole::result ? options.fingerprint : options.exports_fingerprint;
  fingerprint = combine(combine(fingerprint, option.names), option.role == OptionRole::script ? "" : value);
}

// The usual long name, for messages.
std::string name_of(const OptionSpec& option) {
  const std::vector<std::string_view> names = split(option.names, ' ');
  const std::string_view name = names.size() > 1 && names[0].size() == 2 && names[1].size() > 2 ? names[1] : names[0];
  return concat(name.starts_with('-') ? "" : "-z ", name);
}

void apply(CommandState& state, const Argument& argument) {
  if (argument.option == nullptr) {
    state.add_input(InputArgument::Kind::file, argument.value);
    return;
  }
  const OptionSpec& option = *argument.option;
  add_to_fingerprint(state.options, option, argument.value);
  try {
    option.apply(state, argument.value);
  } catch (const Error& error) {
    const std::string name = name_of(option);
    if (option.role == OptionRole::script || std::string_view(error.what()).starts_with(name)) throw;
    fail(name, ": ", error.what());
  }
}

// A script is found through every -L, and every -L obeys --sysroot, in whatever order they stand.
void apply_in_order(CommandState& state, const std::vector<Argument>& arguments) {
  enum class Turn : u8 { sysroot, search, rest };
  const auto turn_of = [](const Argument& argument) {
    if (argument.option == nullptr || argument.option->role != OptionRole::search) return Turn::rest;
    return argument.option->names == "--sysroot" ? Turn::sysroot : Turn::search;
  };
  for (const Turn turn : {Turn::sysroot, Turn::search, Turn::rest}) {
    for (const Argument& argument : arguments) {
      if (turn_of(argument) == turn) apply(state, argument);
    }
    while (state.options.sysroot.ends_with('/')) state.options.sysroot.pop_back();
  }
  if (state.default_script && !state.has_script) read_linker_script(state, *state.default_script);
}

void settle_unresolved_symbols(CommandState& state) {
  Options& options = state.options;
  const bool is_program = !options.is_shared_library() && !options.is_relocatable();
  const auto reaction = [&](std::optional<bool> report) {
    return report.value_or(is_program) ? state.unresolved_reaction : Reaction::ignore;
  };
  options.unresolved_in_objects = reaction(state.report_unresolved_in_objects);
  options.unresolved_in_libraries = reaction(state.report_unresolved_in_libraries);
}

void settle_paths(CommandState& state) {
  Options& options = state.options;
  if (state.built_in_directories) {
    for (const std::string_view directory : split(options.arch_or_default().library_path, ':')) {
      options.search_directories.push_back(concat(options.sysroot, directory));
    }
  }
  if (state.run_path.empty()) state.run_path.emplace_back(environment_variable("LD_RUN_PATH"));
  options.run_path = boost::join(state.run_path, ":");
  options.exports_fingerprint = combine(options.exports_fingerprint, options.run_path);
  // With a plugin, an object that has machine code and intermediate code is optimised.
  options.fingerprint = combine(options.fingerprint, options.plugin.empty() ? 0 : 1);
  if (state.trace_time && options.time_trace_file.empty()) options.time_trace_file = options.output + ".time-trace";
}

// --sort-section gives the first key of a pattern that has none, and the second of one that has one.
void sort_patterns(std::vector<LayoutCommand>& commands, SortKey key) {
  for (LayoutCommand& command : commands) {
    auto* output = std::get_if<OutputSectionRule>(&command);
    if (output == nullptr || output->name == ".init" || output->name == ".fini") continue;
    for (SectionCommand& inner : output->commands) {
      auto* rule = std::get_if<InputSectionRule>(&inner);
      if (rule == nullptr) continue;
      for (SectionPattern& pattern : rule->sections) {
        SortKey& open = pattern.first_key == SortKey::unspecified ? pattern.first_key : pattern.second_key;
        if (open == SortKey::unspecified && pattern.first_key != SortKey::none) open = key;
      }
    }
  }
}

// With GNU ld the output replaces such a file. A patch writes some of them last, over the program.
void drop_files_named_like_output(Options& options) {
  const auto drop = [&](std::string& path) {
    if (!path.empty() && path != "-" && resolved_path(path) == resolved_path(options.output)) path = "/dev/null";
  };
  Explanations& asked = options.explanations;
  if (options.map_file) drop(*options.map_file);
  for (std::string* path :
       {&options.dependency_file, &options.time_trace_file, &asked.why_extract_file, &asked.archive_statistics_file,
        &asked.symbol_order_file, &asked.collected_sections_file, &asked.reproduction_file})
    drop(*path);
}

// Of the options that bear on what else is written, or on what is left out.
void settle_outputs(CommandState& state) {
  Options& options = state.options;
  if (state.reproduce) options.explanations.reproduction_file = options.output + ".repro.tar";
  if (options.debug_file == "") options.debug_file = options.output + ".dbg";
  drop_files_named_like_output(options);
  if (options.retained_symbols) options.strip = Strip::nothing;
  const bool needs_headers = options.is_relocatable() || options.emit_relocations;
  if (!options.section_headers && (needs_headers || options.debug_file))
    fail("-z nosectionheader cannot be combined with -r, --emit-relocs or --separate-debug-file");
  if (options.debug_file && (needs_headers || options.flat_binary))
    fail("--separate-debug-file cannot be combined with -r, --emit-relocs or a flat binary");
  if (!options.section_headers) options.strip = Strip::all;
}

void settle_layout(CommandState& state) {
  Options& options = state.options;
  options.arrangement.sort_by_call_graph =
      state.sort_by_call_graph.value_or(!options.arrangement.call_graph_file.empty());
  // For GNU ld, --no-rosegment still keeps code apart, and -z noseparate-code does not. For lld it is the other way
  // round.
  options.arrangement.separate_code =
      state.separate_code == true || state.read_only_segment.value_or(state.separate_code.value_or(true));
  const Arch& arch = options.arch_or_default();
  if (state.explicit_addends == !arch.elf_class.has_addends())
    fail("-z ", *state.explicit_addends ? "rela" : "rel", " is not supported for ", arch.name);
  const Protections& asked = options.protections;
  if (asked.plt_retpolines && (asked.landing_pads || asked.plt_landing_pads || asked.shadow_stack))
    fail("-z retpolineplt cannot be combined with -z ibt, -z ibtplt or -z shstk");
  for (const auto& [segment, address] : options.segment_starts) {
    if (!options.has_own_layout())
      options.section_starts.try_emplace(segment == "rodata-segment" ? ".rodata" : ".lrodata", address);
  }
}

void settle(CommandState& state) {
  Options& options = state.options;
  if (state.position.lazy) fail("--start-lib has no --end-lib");
  if (!options.is_shared_library() && !(options.filters.empty() && options.auxiliary_filters.empty())) {
    fail(options.filters.empty() ? "-f (--auxiliary)" : "-F (--filter)", " needs -shared");
  }
  if (options.flat_binary && options.is_relocatable()) fail("-r cannot make a flat binary");
  if (options.emit_relocations && options.strip == Strip::all) options.strip = Strip::debug;  // They name symbols.
  // Without a root there would be nothing left.
  const bool has_root = options.entry || !options.undefined.empty() || !options.required.empty() ||
                        !options.wanted_definitions.empty() || options.keep_visible_symbols;
  if (options.is_relocatable() && !has_root) options.gc_sections = false;
  if (!options.define_commons && !options.is_shared_library()) fail("--no-define-common needs -shared");
  // There would be none to pack, but the program would need a newer glibc.
  if (!options.is_position_independent()) options.pack_relative_relocations = false;
  if (options.indirect_extern_access) options.copy_relocations = false;
  std::ranges::sort(options.wrapped);  // Each reference is looked up among them.
  settle_outputs(state);
  settle_layout(state);
  pass_llvm_options(state);
  settle_unresolved_symbols(state);
  settle_paths(state);
  if (options.suppress_warnings) options.fatal_warnings = false;
  if (state.default_version) {
    options.version_script.add_fallback_version(options.soname.empty() ? std::string(file_name_of(options.output))
                                                                       : options.soname);
  }
  options.script_only_assigns = options.layout_script && options.layout_script->only_assigns();
  if (options.layout_script) sort_patterns(options.layout_script->commands, state.section_order);
}

}  // namespace

void CommandState::add_input(InputArgument::Kind kind, std::string_view name) {
  if (name.empty()) fail("an input's name is empty");
  InputArgument& input = options.inputs.emplace_back(position);
  input.kind = kind;
  input.name = kind == InputArgument::Kind::file ? expand_sysroot(options, name) : std::string(name);
  // Without pages there is nothing for a dynamic loader to map.
  input.static_only |= options.paging != Paging::paged;
}

Options parse_command_line(std::span<const std::string> arguments, Diagnostics& diagnostics) {
  CommandState state;
  state.options.inputs.reserve(arguments.size());
  apply_in_order(state, recognise_arguments(arguments, diagnostics));
  if (state.open_groups > 0) diagnostics.warn("--start-group has no --end-group; the group ends with the last input");
  settle(state);
  return std::move(state.options);
}

}  // namespace reweld

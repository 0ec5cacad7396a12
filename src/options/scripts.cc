// Finds and reads script files, and carries out the commands at their top level.

#include <algorithm>

#include "command_state.h"
#include "reweld/base/directories.h"
#include "reweld/base/files.h"
#include "reweld/options/command_line.h"
#include "reweld/options/input_paths.h"
#include "reweld/script/grammar.h"
#include "reweld/script/text_file.h"

namespace reweld {
namespace {

// Looks in the current directory, then on the library search path.
std::string find_script(Options& options, std::string_view name) {
  const std::string path = expand_sysroot(options, name);
  if (!status_of(actual_path(options, path))) {
    for (const std::string& directory : options.search_directories) {
      const std::string candidate = actual_path(options, join_path(directory, path));
      if (status_of(candidate)) return options.files_read.emplace_back(candidate);
    }
  }
  return options.files_read.emplace_back(actual_path(options, path));
}

bool is_under_sysroot(const Options& options, const std::string& path) {
  return !options.sysroot.empty() &&
         resolved_path(path).starts_with(resolved_path(actual_path(options, options.sysroot)) + '/');
}

// Copies of the Options may share the script, and must not see it change.
LayoutScript& own_layout_script(Options& options) {
  std::shared_ptr<LayoutScript>& script = options.layout_script;
  if (script.use_count() != 1) script = std::make_shared<LayoutScript>(script ? *script : LayoutScript());
  return *script;
}

class ScriptReader {
 public:
  enum class Origin : u8 { option, input };

  ScriptReader(Options& options, const std::string& path, std::string_view text, InputArgument position, Origin origin)
      : options_(options), lexer_(path, text), position_(std::move(position)), origin_(origin) {
    if (options.linker_version) lexer_.linker_version = concat("reweld " REWELD_VERSION, '\0');
    position_.named_by = path;
    position_.binary = false;
  }

  std::vector<InputArgument> read() {
    bool only_names_inputs = true;
    while (!lexer_.at_end()) {
      if (lexer_.accept(";") || accept_include(lexer_, find_script_) || accept_input_command()) continue;
      read_command();
      only_names_inputs = false;
    }
    if (!commands_.empty()) std::move(commands_.begin(), commands_.end(), std::back_inserter(layout().commands));
    if (has_sections_ && origin_ == Origin::option) layout().replaces_default_layout = true;
    if (!only_names_inputs) options_.fingerprint = combine(options_.fingerprint, lexer_.content_hash());
    return std::move(inputs_);
  }

 private:
  LayoutScript& layout() { return own_layout_script(options_); }

  std::string last_argument(Words words, std::string_view what) {
    std::string text(lexer_.take_name(words, what).text);
    lexer_.expect(')');
    return text;
  }

  void read_names(std::vector<std::string>& names, std::string_view what) {
    while (!lexer_.accept(")")) {
      names.emplace_back(lexer_.take_name(Words::section_name, what).text);
      lexer_.accept(",");
    }
  }

  bool accept_input_command() {
    if (lexer_.accept_call("INPUT")) {
      read_inputs(position_);
    } else if (lexer_.accept_call("GROUP")) {
      InputArgument grouped = position_;
      if (grouped.group == 0) grouped.group = ++options_.group_count;
      read_inputs(grouped);
    } else if (origin_ == Origin::option && lexer_.accept_call("STARTUP")) {
      options_.inputs.insert(options_.inputs.begin(),
                             input_named(lexer_.take_name(Words::file_name, "a file"), position_));
      lexer_.expect(')');
    } else if (lexer_.accept_call("TARGET")) {
      const std::string format = last_argument(Words::file_name, "a format");
      position_.binary = format == "binary";
      if (!position_.binary && find_arch(&Arch::format, format) == nullptr)
        lexer_.error("input format ", format, " is not supported");
    } else if (lexer_.accept_call("SEARCH_DIR")) {
      options_.search_directories.push_back(expand_sysroot(options_, last_argument(Words::file_name, "a directory")));
    } else if (lexer_.accept_call("OUTPUT_FORMAT")) {
      read_output_format();
    } else if (lexer_.accept_call("OUTPUT_ARCH")) {
      const std::string name = last_argument(Words::file_name, "an architecture");
      if (std::ranges::none_of(all_archs(), [&](const Arch* arch) { return name.starts_with(arch->script_name); }))
        lexer_.error("architecture ", name, " is not supported");
    } else {
      return false;
    }
    return true;
  }

  void read_inputs(const InputArgument& flags) {
    const ScriptLexer::Nesting nesting(lexer_);
    while (!lexer_.accept_character(')')) {
      if (lexer_.accept_character(',')) continue;
      if (lexer_.accept_call("AS_NEEDED", Words::file_name)) {
        InputArgument optional = flags;
        optional.as_needed = true;
        read_inputs(optional);
      } else {
        inputs_.push_back(input_named(lexer_.take_name(Words::file_name, "a file or ')'"), flags));
      }
    }
  }

  [[nodiscard]] InputArgument input_named(const Token& token, InputArgument input) const {
    input.name = expand_sysroot(options_, token.text);
    input.kind = InputArgument::Kind::file;
    if (token.kind == Token::Kind::word && token.text.starts_with("-l")) {
      input.kind = InputArgument::Kind::library;
      input.name = token.text.substr(2);
    } else if (token.text.starts_with('/')) {
      if (is_under_sysroot(options_, lexer_.path())) input.name = options_.sysroot + input.name;
    } else if (input.name == token.text) {
      input.kind = InputArgument::Kind::script_file;
    }
    return input;
  }

  // Of three formats, the others are for -EB and -EL.
  void read_output_format() {
    const std::string_view format = lexer_.take_name(Words::file_name, "a format").text;
    while (lexer_.accept(",")) lexer_.take_name(Words::file_name, "a format");
    lexer_.expect(')');
    if (origin_ == Origin::input) return;  // It describes the library, and has no say in the output.
    options_.flat_binary = options_.flat_binary || format == "binary";
    const Arch* arch = find_arch(&Arch::format, format);
    if (arch == nullptr && format != "binary") lexer_.error("output format ", format, " is not supported");
    if (options_.arch == nullptr) options_.arch = arch;
    options_.fingerprint = combine(options_.fingerprint, format);
  }

  void read_command() {
    if (accept_entry_or_assignment()) return;
    if (lexer_.accept("SECTIONS")) return read_sections();
    if (lexer_.accept("MEMORY")) return read_memory();
    if (lexer_.accept("PHDRS")) return read_segments();
    if (lexer_.accept("INSERT")) return read_insert();
    if (lexer_.accept("VERSION")) return read_versions();
    if (lexer_.accept_call("EXTERN")) return read_names(options_.undefined, "a symbol or ')'");
    if (lexer_.accept_call("REGION_ALIAS")) return read_region_alias();
    if (lexer_.accept_call("OUTPUT")) return read_output();
    if (lexer_.accept_call("MAP")) return read_map();
    if (lexer_.accept_call("NOCROSSREFS")) return read_ban(false);
    if (lexer_.accept_call("NOCROSSREFS_TO")) return read_ban(true);
    if (accept_switch("FORCE_COMMON_ALLOCATION", options_.allocate_commons) ||
        accept_switch("FORCE_GROUP_ALLOCATION", options_.dissolve_groups))
      return;
    for (const std::string_view refused : {"LD_FEATURE", "INHIBIT_COMMON_ALLOCATION", "OVERWRITE_SECTIONS"}) {
      if (lexer_.accept(refused)) lexer_.error(refused, " is not supported");
    }
    lexer_.unexpected(origin_ == Origin::input ? "an object, an archive, a library or a linker script's command"
                                               : "a command");
  }

  bool accept_switch(std::string_view command, bool& option) {
    const bool is_given = lexer_.accept(command);
    option = option || is_given;
    return is_given;
  }

  void read_ban(bool only_to_first) {
    ReferenceBan& ban = layout().bans.emplace_back(ReferenceBan{{}, only_to_first, lexer_.where()});
    read_names(ban.sections, "an output section or ')'");
  }

  bool accept_entry_or_assignment() {
    if (lexer_.accept_call("ENTRY")) {
      std::string symbol = last_argument(Words::section_name, "a symbol");
      if (!options_.entry_from_option) options_.entry = std::move(symbol);
      return true;
    }
    std::optional<ScriptAssignment> assignment = try_parse_assignment(lexer_);
    if (assignment) commands_.emplace_back(std::move(*assignment));
    return assignment.has_value();
  }

  template <class ReadEntry>
  void read_block(ReadEntry read_entry) {
    lexer_.expect('{');
    while (!lexer_.accept("}")) {
      if (!lexer_.accept(";") && !accept_include(lexer_, find_script_)) read_entry();
    }
  }

  void read_sections() {
    has_sections_ = true;
    read_block([&] {
      if (lexer_.accept("OVERLAY", Words::section_name)) {
        std::ranges::move(parse_overlay(lexer_, find_script_, layout().bans), std::back_inserter(commands_));
      } else if (!accept_entry_or_assignment()) {
        commands_.emplace_back(parse_output_section_rule(lexer_, find_script_));
      }
    });
  }

  MemoryRegion* find_region(std::string_view name) {
    for (MemoryRegion& region : layout().regions) {
      if (std::find(region.names.begin(), region.names.end(), name) != region.names.end()) return &region;
    }
    return nullptr;
  }

  void check_new_region(std::string_view name) {
    constexpr size_t kMaxRegions = 1000;
    if (find_region(name) != nullptr) lexer_.error("memory region ", name, " is defined twice");
    if (++region_names_ > kMaxRegions) lexer_.error("more than ", kMaxRegions, " memory regions");
  }

  void read_memory() {
    read_block([&] {
      MemoryRegion region = parse_memory_region(lexer_);
      check_new_region(region.names.front());
      layout().regions.push_back(std::move(region));
    });
  }

  void read_region_alias() {
    const std::string_view alias = lexer_.take_name(Words::section_name, "an alias").text;
    lexer_.expect(',');
    const std::string name = last_argument(Words::section_name, "a memory region");
    check_new_region(alias);
    MemoryRegion* region = find_region(name);
    if (region == nullptr) lexer_.error("there is no memory region ", name);
    region->names.emplace_back(alias);
  }

  void read_segments() {
    if (!layout().segments) layout().segments.emplace();
    read_block([&] { layout().segments->push_back(parse_segment_rule(lexer_)); });
  }

  void read_insert() {
    const bool after = lexer_.accept("AFTER");
    if (!after && !lexer_.accept("BEFORE")) lexer_.unexpected("AFTER or BEFORE");
    std::string anchor(lexer_.take_name(Words::section_name, "an output section").text);
    layout().insertions.push_back({std::exchange(commands_, {}), std::move(anchor), after, lexer_.where()});
    has_sections_ = false;
  }

  void read_versions() {
    lexer_.expect('{');
    parse_versions(lexer_, options_.version_script);
    lexer_.expect('}');
    options_.exports_fingerprint = combine(options_.exports_fingerprint, lexer_.content_hash());
  }

  void read_map() {
    std::string path = last_argument(Words::file_name, "a file");
    if (!options_.map_file) options_.map_file = std::move(path);
  }

  void read_output() {
    std::string path = last_argument(Words::file_name, "a file");
    if (origin_ == Origin::option && !options_.output_from_option) options_.output = std::move(path);
  }

  Options& options_;
  ScriptFinder find_script_ = [this](std::string_view name) { return find_script(options_, name); };
  ScriptLexer lexer_;
  InputArgument position_;
  Origin origin_;
  std::vector<InputArgument> inputs_;
  std::vector<LayoutCommand> commands_;  // Since the last INSERT.
  bool has_sections_ = false;
  size_t region_names_ = 0;
};

template <class Parse>
void read_export_file(Options& options, std::string_view name, Parse parse) {
  const std::string path = find_script(options, name);
  const std::string text = read_text_file(path);
  ScriptLexer lexer(path, text);
  parse(lexer);
  options.exports_fingerprint = combine(options.exports_fingerprint, lexer.content_hash());
}

}  // namespace

bool Options::has_own_layout() const { return layout_script && layout_script->replaces_default_layout; }

void read_linker_script(CommandState& state, std::string_view name) {
  state.has_script = true;
  const std::string path = find_script(state.options, name);
  const std::string text = read_text_file(path);
  ScriptReader reader(state.options, path, text, state.position, ScriptReader::Origin::option);
  std::ranges::move(reader.read(), std::back_inserter(state.options.inputs));
}

std::vector<InputArgument> apply_input_script(Options& options, const std::string& path, std::string_view text,
                                              const InputArgument& named_as) {
  std::vector<InputArgument> inputs = ScriptReader(options, path, text, named_as, ScriptReader::Origin::input).read();
  options.script_only_assigns = options.layout_script && options.layout_script->only_assigns();
  return inputs;
}

void read_version_script(CommandState& state, std::string_view name) {
  read_export_file(state.options, name, [&](ScriptLexer& lexer) {
    // An empty script is most likely a failed build step, and would export everything.
    if (lexer.at_end()) lexer.unexpected("a version's name or '{'");
    parse_versions(lexer, state.options.version_script);
    if (!lexer.at_end()) lexer.unexpected("a version's name or '{'");
  });
}

void read_dynamic_list(CommandState& state, std::string_view name) {
  read_export_file(state.options, name,
                   [&](ScriptLexer& lexer) { parse_dynamic_list(lexer, state.options.dynamic_list); });
}

void define_symbol(CommandState& state, std::string_view assignment) {
  ScriptLexer lexer("--defsym", assignment);
  ScriptAssignment parsed = parse_bare_assignment(lexer);
  if (!lexer.at_end()) lexer.unexpected("the end of the expression");
  own_layout_script(state.options).commands.emplace_back(std::move(parsed));
}

std::string expand_sysroot(const Options& options, std::string_view path) {
  for (const std::string_view prefix : {"=", "$SYSROOT"}) {
    if (path.starts_with(prefix)) return concat(options.sysroot, path.substr(prefix.size()));
  }
  return std::string(path);
}

}  // namespace reweld

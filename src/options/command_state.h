#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "reweld/base/diagnostics.h"
#include "reweld/options/option_table.h"
#include "reweld/options/options.h"
#include "reweld/script/layout_script.h"

namespace reweld {

// An option in any of its spellings, with its value; or a file.
struct Argument {
  const OptionSpec* option = nullptr;  // Null for a file.
  std::string_view value;
};

// The result points into `words`. Unknown and refused options are errors, and ignored ones are left out.
std::vector<Argument> recognise_arguments(std::span<const std::string> words, Diagnostics& diagnostics);

// The options so far, and what matters only until the last argument is read.
struct CommandState {
  Options options;
  InputArgument position;  // The flags that the next input gets.
  std::vector<InputArgument> pushed_positions;
  size_t open_groups = 0;
  std::vector<std::string_view> run_path;
  std::optional<bool> report_unresolved_in_objects;
  std::optional<bool> report_unresolved_in_libraries;
  Reaction unresolved_reaction = Reaction::error;
  SortKey section_order = SortKey::unspecified;
  std::optional<std::string_view> default_script;
  bool has_script = false;
  bool built_in_directories = true;
  bool default_version = false;
  bool trace_time = false;

  void add_input(InputArgument::Kind kind, std::string_view name);
};

// Reads a script that -T names. Its inputs get the flags that are in force.
void read_linker_script(CommandState& state, std::string_view name);
void read_version_script(CommandState& state, std::string_view name);
void read_dynamic_list(CommandState& state, std::string_view name);
void define_symbol(CommandState& state, std::string_view assignment);
// Replaces a leading `=` or `$SYSROOT`.
std::string expand_sysroot(const Options& options, std::string_view path);

// The `apply` of options that only store something.
template <auto kField, auto kValue>
void set(CommandState& state, std::string_view /*value*/) {
  if constexpr (requires { state.options.*kField; }) {
    state.options.*kField = kValue;
  } else if constexpr (requires { state.position.*kField; }) {
    state.position.*kField = kValue;
  } else {
    state.*kField = kValue;
  }
}

template <auto kField>
void keep(CommandState& state, std::string_view value) {
  state.options.*kField = std::string(value);
}

template <auto kField>
void collect(CommandState& state, std::string_view value) {
  (state.options.*kField).emplace_back(value);
}

// The parts of option_groups().
std::vector<OptionGroup> supported_options();
std::vector<OptionGroup> keyword_options();
std::vector<OptionGroup> unsupported_options();

}  // namespace reweld

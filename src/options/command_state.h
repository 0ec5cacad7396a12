#pragma once

#include <optional>
#include <string_view>
#include <tuple>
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
  std::span<const std::string> words;
};

// The result points into `words`. Unknown and refused options are errors, and ignored ones are left out.
std::vector<Argument> recognise_arguments(std::span<const std::string> words, Diagnostics& diagnostics);

// The options so far, and what matters only until the last argument is read.
struct CommandState {
  Options options;
  InputArgument position;  // The flags that the next input gets.
  std::vector<InputArgument> pushed_positions;
  size_t open_groups = 0;
  std::vector<std::string> run_path;
  std::optional<bool> report_unresolved_in_objects;
  std::optional<bool> report_unresolved_in_libraries;
  Reaction unresolved_reaction = Reaction::error;
  SortKey section_order = SortKey::unspecified;
  std::optional<std::string> default_script;
  bool has_script = false;
  bool built_in_directories = true;
  bool default_version = false;
  bool trace_time = false;
  bool reproduce = false;
  std::optional<bool> sort_by_call_graph;
  std::optional<bool> separate_code;
  std::optional<bool> read_only_segment;
  std::optional<bool> explicit_addends;
  std::vector<std::string> llvm_options;

  void add_input(InputArgument::Kind kind, std::string_view name);
};

// Reads a script that -T names. Its inputs get the flags that are in force.
void read_linker_script(CommandState& state, std::string_view name);
void read_version_script(CommandState& state, std::string_view name);
void read_dynamic_list(CommandState& state, std::string_view name);
void define_symbol(CommandState& state, std::string_view assignment);
// The path of a list that an option names. The link then depends on it.
std::string find_list(Options& options, std::string_view name);
void pass_llvm_options(CommandState& state);
// Replaces a leading `=` or `$SYSROOT`.
std::string expand_sysroot(const Options& options, std::string_view path);

// A field of the options, of one of their parts, or of the state.
template <class Value, class Owner>
Value& field_of(CommandState& state, Value Owner::*field) {
  Options& options = state.options;
  const auto owners =
      std::tie(state, state.position, options, options.arrangement, options.explanations, options.protections);
  return std::get<Owner&>(owners).*field;
}

// The `apply` of options that only store something.
template <auto kField, auto kValue>
void set(CommandState& state, std::string_view /*value*/) {
  field_of(state, kField) = kValue;
}

template <auto kField>
void keep(CommandState& state, std::string_view value) {
  field_of(state, kField) = std::string(value);
}

template <auto kField>
void collect(CommandState& state, std::string_view value) {
  field_of(state, kField).emplace_back(value);
}

template <auto kField>
void add_glob(CommandState& state, std::string_view value) {
  field_of(state, kField).add({Glob(value)});
}

// The parts of option_groups().
std::vector<OptionGroup> supported_options();
std::vector<OptionGroup> path_options();
std::vector<OptionGroup> arrangement_options();
std::vector<OptionGroup> llvm_options();
std::vector<OptionGroup> keyword_options();
std::vector<OptionGroup> unsupported_options();

}  // namespace reweld

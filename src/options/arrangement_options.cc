// The options for folding and ordering. A link that keeps state does neither, so most count in no fingerprint.

#include "command_state.h"
#include "reweld/base/files.h"
#include "reweld/script/values.h"

namespace reweld {
namespace {

void set_folding(CommandState& state, std::string_view mode) {
  state.options.arrangement.folding =
      choose<Folding>(mode, {{"none", Folding::none}, {"safe", Folding::safe}, {"all", Folding::all}});
}

// GNU ld takes any word, such as the compiler's own -Os.
void set_level(CommandState& state, std::string_view level) {
  state.options.arrangement.merge_string_tails = std::strtol(std::string(level).c_str(), nullptr, 0) >= 2;
}

// Only a one-shot link reads it.
template <std::string Arrangement::*kFile>
void name_order_file(CommandState& state, std::string_view name) {
  state.options.arrangement.*kFile = find_list(state.options, name);
}

void set_call_sorting(CommandState& state, std::string_view method) {
  state.sort_by_call_graph = choose<bool>(method, {{"", true}, {"hfsort", true}, {"cdsort", true}, {"none", false}});
}

void set_grouping(CommandState& state, std::string_view which) {
  Arrangement& asked = state.options.arrangement;
  std::tie(asked.group_code, asked.group_data) = choose<std::pair<bool, bool>>(
      which, {{"none", {false, false}}, {"function", {true, false}}, {"data", {false, true}}, {"both", {true, true}}});
}

void set_startup_sorting(CommandState& state, std::string_view which) {
  state.options.arrangement.sort_for_startup = choose<bool>(which, {{"none", false}, {"function", true}});
}

void set_type_sharing(CommandState& state, std::string_view which) {
  state.options.arrangement.share_only_repeated_types =
      choose<bool>(which, {{"share-unconflicted", false}, {"share-duplicated", true}});
}

// lld has GLOB=SEED, and mold only a seed.
void add_shuffle(CommandState& state, std::string_view setting) {
  const size_t equals = setting.rfind('=');
  const std::string_view seed = setting.substr(equals + 1);
  const i64 number = seed == "-1" ? -1 : static_cast<i64>(setting.empty() ? 0 : parse_unsigned(seed));
  state.options.arrangement.shuffles.push_back(
      {equals == std::string_view::npos ? Glob() : Glob(setting.substr(0, equals)),
       number != 0 ? number : now_in_nanoseconds()});
}

// clang-format off
constexpr OptionSpec kArrangement[] = {
  {"-O", "N", OptionRole::working, "From 2 up, keep a string within another that ends with it", set_level},
  {"--icf", "MODE", OptionRole::working, "Fold identical sections: all, safe or none", set_folding},
  {"--no-icf", "", OptionRole::working, "Fold none", set<&Arrangement::folding, Folding::none>},
  {"--keep-unique", "SYMBOL", OptionRole::working, "Do not fold the section of SYMBOL",
   collect<&Arrangement::unfolded_symbols>},
  {"--ignore-data-address-equality", "", OptionRole::result, "Fold any constants, and copy a library's protected data",
   set<&Arrangement::ignore_data_addresses, true>},
  {"--ignore-function-address-equality", "", OptionRole::result, "Let a library's protected function have two addresses",
   set<&Arrangement::ignore_function_addresses, true>},
  {"--print-icf-sections", "", OptionRole::working, "Print folded sections", set<&Explanations::folded_sections, true>},
  {"--no-print-icf-sections", "", OptionRole::working, "Do not", set<&Explanations::folded_sections, false>},
  {"--section-ordering-file", "FILE", OptionRole::working, "Put the sections that FILE matches first",
   name_order_file<&Arrangement::section_order_file>},
  {"--symbol-ordering-file", "FILE", OptionRole::working, "Put the sections of the symbols in FILE first",
   name_order_file<&Arrangement::symbol_order_file>},
  {"--warn-symbol-ordering", "", OptionRole::working, "Warn of listed symbols that cannot be ordered",
   set<&Arrangement::warn_of_symbol_order, true>},
  {"--no-warn-symbol-ordering", "", OptionRole::working, "Do not", set<&Arrangement::warn_of_symbol_order, false>},
  {"--call-graph-profile-sort", "[=METHOD]", OptionRole::working, "Order functions by the calls that Clang's objects count",
   set_call_sorting},
  {"--no-call-graph-profile-sort", "", OptionRole::working, "Do not", set<&CommandState::sort_by_call_graph, false>},
  {"--call-graph-ordering-file", "FILE", OptionRole::working, "Order them by the calls in FILE too",
   name_order_file<&Arrangement::call_graph_file>},
  {"--bp-startup-sort", "WHICH", OptionRole::working, "With function, order functions by their first calls; or none",
   set_startup_sorting},
  {"--irpgo-profile", "FILE", OptionRole::working, "Take those calls from FILE",
   name_order_file<&Arrangement::startup_profile_file>},
  {"--bp-compression-sort", "WHICH", OptionRole::working, "Put similar sections together: function, data, both or none",
   set_grouping},
  {"--bp-compression-sort-startup-functions", "", OptionRole::working, "Do so among the functions of the profile",
   set<&Arrangement::group_startup_code, true>},
  {"--no-bp-compression-sort-startup-functions", "", OptionRole::working, "Do not", set<&Arrangement::group_startup_code, false>},
  {"--print-symbol-order", "FILE", OptionRole::working, "Write the symbols of the ordered sections",
   keep<&Explanations::symbol_order_file>},
  {"--shuffle-sections", "[=GLOB=SEED]", OptionRole::working, "Shuffle sections; a seed of 0 is random, and -1 reverses",
   add_shuffle},
  {"--reverse-sections", "", OptionRole::working, "Reverse all sections",
   [](CommandState& state, std::string_view) { add_shuffle(state, "-1"); }},
  {"--randomize-section-padding", "SEED", OptionRole::working, "Leave random gaps between sections",
   [](CommandState& state, std::string_view seed) { state.options.arrangement.padding_seed = parse_unsigned(seed); }},
  {"--branch-to-branch", "", OptionRole::working, "Let a branch to a jump go where that leads", set<&Arrangement::skip_jumps, true>},
  {"--no-branch-to-branch", "", OptionRole::working, "Do not", set<&Arrangement::skip_jumps, false>},
  {"--optimize-bb-jumps", "", OptionRole::working, "Make a jump to the next instruction a no-op",
   set<&Arrangement::remove_jumps_to_next, true>},
  {"--no-optimize-bb-jumps", "", OptionRole::working, "Do not", set<&Arrangement::remove_jumps_to_next, false>},
};

constexpr OptionSpec kCompactTypes[] = {
  {"--ctf-share-types", "WHICH", OptionRole::working, "The types of .ctf that units share: share-unconflicted or share-duplicated",
   set_type_sharing},
  {"--ctf-variables", "", OptionRole::working, "Keep its table of variables", set<&Arrangement::keep_variable_types, true>},
  {"--no-ctf-variables", "", OptionRole::working, "Do not", set<&Arrangement::keep_variable_types, false>},
};
// clang-format on

}  // namespace

std::vector<OptionGroup> arrangement_options() {
  return {{"Folding and ordering", OptionGroup::Syntax::extension, kArrangement},
          {"Compact types (CTF)", OptionGroup::Syntax::gnu, kCompactTypes}};
}

}  // namespace reweld

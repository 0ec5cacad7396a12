// The options for folding and ordering. They count in no fingerprint, since a link that keeps state leaves them out.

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
  {"--print-symbol-order", "FILE", OptionRole::working, "Write the symbols of the ordered sections",
   keep<&Explanations::symbol_order_file>},
  {"--shuffle-sections", "[=GLOB=SEED]", OptionRole::working, "Shuffle sections; a seed of 0 is random, and -1 reverses",
   add_shuffle},
  {"--reverse-sections", "", OptionRole::working, "Reverse all sections",
   [](CommandState& state, std::string_view) { add_shuffle(state, "-1"); }},
};
// clang-format on

}  // namespace

std::vector<OptionGroup> arrangement_options() {
  return {{"Folding and ordering", OptionGroup::Syntax::extension, kArrangement}};
}

}  // namespace reweld

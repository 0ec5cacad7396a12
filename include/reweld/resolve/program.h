#pragma once

#include <functional>

#include "reweld/base/diagnostics.h"
#include "reweld/resolve/open_input.h"
#include "reweld/resolve/script_rules.h"
#include "reweld/resolve/symbol_table.h"

namespace reweld {

// Kept with its input, so that a patch that does not open the input still repeats it.
struct Warning {
  InputId input{};  // None if it concerns no single input.
  std::string text;
  static void fields(auto& self, auto& visit) { visit(self.input, self.text); }
};
using Warnings = std::vector<Warning>;

// Which of the output's own symbols are taken to be near enough for code to reach them without the GOT. That has to be
// settled before there are addresses, so a link that finds one too far starts again with fewer.
enum class NearSymbols : u8 { all, functions, none };

// What a link decides before it chooses any address. A full link starts from an empty program, and a patch from the
// stored one; the same steps then bring either up to date with the inputs.
class Program {
 public:
  Program(const Options& options, Inputs inputs, const Workers& workers, const Store* previous);

  const Options& options;
  const ScriptRules script{options};
  const Arch& arch;
  const Workers& workers;
  const Store* const previous;  // Null in a full link.

  // What the steps change. Each takes the program as const, and beside it those of these that it changes.
  Inputs inputs;
  SymbolTable symbols;
  OpenInputs open{inputs.size()};
  Warnings warnings;
  InputDemands demands;  // Of all loaded objects and the options, once they are scanned.

  const bool is_dynamic;
  // For errors: what became of the definition that the previous link had. Empty if nothing is known.
  std::function<std::string(SymbolId)> explain_loss;
  bool exports_changed = false;  // Version scripts or dynamic lists differ from the previous link's.
  bool has_resolved_names = false;
  NearSymbols near_symbols = NearSymbols::all;  // A patch keeps the full link's.
  bool keeps_state = previous != nullptr;

  [[nodiscard]] const OpenInput* find_open(InputId id) const { return open.find(id); }
  // It is in the output, and all that is known of it comes from the previous link.
  [[nodiscard]] bool is_closed(InputId id) const { return inputs[id].loaded && find_open(id) == nullptr; }
  // The inputs that are open and loaded, in link order.
  [[nodiscard]] std::vector<const OpenInput*> rendered() const;
  [[nodiscard]] bool has_input_before(OpenInput::Stage stage) const;

  [[nodiscard]] std::span<const Use> uses_of(InputId id) const;
  [[nodiscard]] std::span<const Use> stored_uses_of(InputId id) const;

  [[nodiscard]] bool is_loaded(const Xref& xref) const { return inputs[xref.input].loaded; }
  [[nodiscard]] bool wins(const OpenInput& input, u32 use) const {
    const Use& entry = input.uses[use];
    return entry.roles.has_any(kDefinitions) && !entry.roles.has(Role::discarded) &&
           symbols[entry.symbol].winner == input.id;
  }
  // The first input on the command line whose xref is eligible, or none.
  template <class Filter>
  [[nodiscard]] InputId first_input(SymbolId id, Filter is_eligible) const {
    InputId first = InputId::none;
    symbols.for_each_xref(id, [&](const Xref& xref) {
      if (is_eligible(xref) && (first == InputId::none || inputs[xref.input].order < inputs[first].order))
        first = xref.input;
    });
    return first;
  }
  [[nodiscard]] bool is_provided_as_variable(SymbolId id) const;
  [[nodiscard]] InputDemands merge_demands() const;
  [[nodiscard]] std::string_view interpreter() const;
  // For messages: demangled, unless the options say otherwise.
  [[nodiscard]] std::string readable(std::string_view name) const;
};

// A record of an input as the previous link left it. Empty unless the input was loaded.
template <class T>
std::span<const T> stored_record(const Program& program, Table table, InputId id) {
  if (!program.inputs.before(id).loaded) return {};
  return program.previous->get_array<T>({table, static_cast<u32>(id), program.inputs.before(id).content});
}

}  // namespace reweld

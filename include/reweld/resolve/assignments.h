#pragma once

#include <map>
#include <set>

#include "reweld/resolve/program.h"
#include "reweld/script/layout_script.h"

namespace reweld {

// How often a script is carried out, at most, for its values to settle.
inline constexpr int kMaxPasses = 64;

// Evaluates the symbol assignments of scripts and --defsym. It runs twice. Resolution needs each symbol's type, and
// whether it is absolute, long before there are addresses; the layout engine then derives from this class to supply
// them. A pass sees this pass's values for what is behind it, and the previous pass's for what is ahead.
class AssignmentEvaluator : public ExpressionContext {
 public:
  struct Assigned {
    ScriptValue value;
    Definition source;  // Of the one symbol that it is computed from, whose type it takes.
    std::string_view default_version;
  };

  AssignmentEvaluator(const Program& program, const LayoutScript& script);

  std::map<std::string_view, Assigned> symbols;
  std::vector<std::string> complaints;
  bool is_inside = false;  // Of an output section.

  void start_pass() { assigned_in_pass_.clear(); }
  // A whole pass over the symbols alone, for when nothing has to be placed between them.
  void assign_all();
  // Returns the value, which is for the caller to use if the assignment is to the location counter.
  ScriptValue assign(const ScriptAssignment& assignment);
  ScriptValue value_of(const Expression& expression, const std::string& where);

  ScriptValue ask(const Expression& question, const std::vector<ScriptValue>& operands) final;
  [[nodiscard]] bool inside_output_section() const final { return is_inside; }
  void complain(std::string message) final { complaints.push_back(concat(*where_, ": ", message)); }

 protected:
  // Without addresses, all that is not absolute lies at some unknown place.
  virtual ScriptValue locate(SymbolId id);
  virtual ScriptValue locate(const OpenInput& input, u32 section, u64 offset);
  virtual ScriptValue locate_in_current_section(u64 offset);
  [[nodiscard]] virtual ScriptValue as_of_now(const ScriptValue& relative) const { return relative; }
  virtual ScriptValue ask_layout(const Expression& question, const std::vector<ScriptValue>& operands);

  const Program& program_;
  const std::string* where_ = nullptr;

 private:
  ScriptValue ask_symbol(const std::string& name);

  const LayoutScript& script_;
  std::set<std::string_view> assigned_in_pass_;
  Definition last_read_;
};

// False for a PROVIDE that nothing needs.
bool takes_effect(const Program& program, const ScriptAssignment& assignment);

}  // namespace reweld

#pragma once

#include <map>
#include <set>

#include "plan.h"

namespace reweld {

struct RegionState {
  const MemoryRegion* rule = nullptr;  // Null for the address space outside all regions.
  u64 origin = 0;
  u64 length = UINT64_MAX;
  u64 next = 0;
  const OutputSection* last = nullptr;
};

// The addresses between DATA_SEGMENT_ALIGN and DATA_SEGMENT_END, as the last pass found them.
struct DataSegment {
  u64 start = 0;
  u64 end = 0;
  u64 page_size = 0;
  u64 common_page_size = 0;
  std::optional<u64> relro_end;  // Before it is rounded.
  u64 relro_overhang = 0;        // The part of the next section that is protected too.
  bool is_in_relro = false;
  std::optional<u64> adjusted_start;
};

// Evaluates a script's expressions. A pass sees this pass's values for what is behind it, and the previous pass's
// for what is ahead.
class ScriptMachine final : public ExpressionContext {
 public:
  ScriptMachine(const Program& program, const LayoutScript& script, const Plan& plan, const Placement& placement);

  u64 location = 0;
  SectionId section = SectionId::file_header;  // The current one, or else the last.
  bool is_inside = false;
  DataSegment data_segment;
  std::vector<RegionState> regions;  // The script's, and then the rest of the address space.
  std::map<std::string_view, ScriptValue> symbols;
  std::vector<std::string> complaints;  // Of this pass.
  bool reads_header_size = false;
  bool reads_other_symbols = false;

  void start_pass();
  ScriptValue value_of(const Expression& expression, const std::string& where);
  // Inside an output section a plain number counts from its start.
  ScriptValue place_of(const ScriptAssignment& assignment);
  void assign(std::string_view name, ScriptValue value);
  RegionState& region_named(std::string_view name, const std::string& where);

  ScriptValue ask(const Expression& question, const std::vector<ScriptValue>& operands) override;
  [[nodiscard]] bool inside_output_section() const override { return is_inside; }
  void complain(std::string message) override { complaints.push_back(concat(*where_, ": ", message)); }

 private:
  [[nodiscard]] ScriptValue relative(SectionId id, u64 address) const;
  ScriptValue ask_symbol(const std::string& name);
  ScriptValue ask_section(const Expression& question);
  ScriptValue ask_data_segment(Operator op, const std::vector<ScriptValue>& operands);

  const Program& program_;
  const Placement& placement_;
  const Layout& layout_;
  std::map<std::string_view, const PlannedSection*> sections_by_name_;
  std::set<std::string_view> assigned_in_pass_;
  const std::string* where_ = nullptr;
};

// One pass over the plan, which sets every address and size.
void run_pass(const Program& program, const Plan& plan, ScriptMachine& machine, Placement& placement);

// Groups the sections into segments, and gives them their places in the file.
void lay_out_file(const Program& program, const LayoutScript& script, const Plan& plan, ScriptMachine& machine,
                  Layout& layout);

}  // namespace reweld

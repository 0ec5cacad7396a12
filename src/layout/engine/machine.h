#pragma once

#include <map>

#include "plan.h"
#include "reweld/resolve/assignments.h"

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

// Answers what a script asks about the layout.
class ScriptMachine final : public AssignmentEvaluator {
 public:
  ScriptMachine(const Program& program, const LayoutScript& script, const Plan& plan, const Placement& placement);

  u64 location = 0;
  SectionId section = SectionId::file_header;  // The current one, or else the last.
  DataSegment data_segment;
  std::vector<RegionState> regions;  // The script's, and then the rest of the address space.
  bool reads_header_size = false;
  bool reads_other_symbols = false;

  void rewind();
  RegionState& region_named(std::string_view name, const std::string& where);
  [[nodiscard]] std::vector<std::pair<SymbolId, Location>> assigned_locations() const;

 private:
  ScriptValue locate(SymbolId id) override;
  ScriptValue locate(const OpenInput& input, u32 index, u64 offset) override {
    return value_at(placement_.locate(input, index, offset));
  }
  ScriptValue locate_in_current_section(u64 offset) override {
    return relative(section, raw(layout_[section].address) + offset);
  }
  [[nodiscard]] ScriptValue as_of_now(const ScriptValue& value) const override {
    return relative(SectionId{value.section}, value.value);
  }
  ScriptValue ask_layout(const Expression& question, const std::vector<ScriptValue>& operands) override;

  [[nodiscard]] ScriptValue relative(SectionId id, u64 address) const;
  [[nodiscard]] ScriptValue value_at(Location place) const;
  ScriptValue ask_section(const Expression& question);
  ScriptValue ask_data_segment(Operator op, const std::vector<ScriptValue>& operands);

  const Placement& placement_;
  const Layout& layout_;
  std::map<std::string_view, const PlannedSection*> sections_by_name_;
};

// One pass over the plan, which sets every address and size.
void run_pass(const Program& program, const Plan& plan, ScriptMachine& machine, Placement& placement);

// NOCROSSREFS.
void check_reference_bans(const Program& program, const LayoutScript& script, Placement& placement,
                          std::vector<std::string>& complaints);

// Groups the sections into segments, and gives them their places in the file.
void lay_out_file(const Program& program, const LayoutScript& script, const Plan& plan, ScriptMachine& machine,
                  Layout& layout);

}  // namespace reweld

#include "machine.h"

#include <algorithm>
#include <bit>

namespace reweld {
namespace {

constexpr u64 kCommonPageSize = 4 * kKiB;

}  // namespace

ScriptMachine::ScriptMachine(const Program& program, const LayoutScript& script, const Plan& plan,
                             const Placement& placement)
    : AssignmentEvaluator(program, script), placement_(placement), layout_(placement.layout) {
  for (const PlannedSection* planned : plan.sections()) sections_by_name_.emplace(planned->rule->name, planned);
  for (const MemoryRegion& region : script.regions) regions.push_back({&region});
  regions.emplace_back();
}

void ScriptMachine::rewind() {
  complaints.clear();
  location = 0;
  section = SectionId::file_header;
  data_segment = {.adjusted_start = data_segment.adjusted_start};
  // MEMORY is worked out before all else, so it sees the symbols as the previous pass left them.
  for (RegionState& region : regions) {
    if (region.rule != nullptr) {
      region.origin = value_of(region.rule->origin, region.rule->where).value;
      region.length = value_of(region.rule->length, region.rule->where).value;
    }
    region.next = region.origin;
    region.last = nullptr;
  }
  start_pass();
}

std::vector<std::pair<SymbolId, Location>> ScriptMachine::assigned_locations() const {
  std::vector<std::pair<SymbolId, Location>> found;
  for (const auto& [name, assigned] : symbols)
    found.push_back({*program_.symbols.find(name), {SectionId{assigned.value.section}, Address{assigned.value.value}}});
  return found;
}

RegionState& ScriptMachine::region_named(std::string_view name, const std::string& where) {
  for (RegionState& region : regions) {
    if (region.rule != nullptr && std::ranges::find(region.rule->names, name) != region.rule->names.end())
      return region;
  }
  fail(where, ": there is no memory region ", name);
}

ScriptValue ScriptMachine::relative(SectionId id, u64 address) const {
  return {ScriptValue::Kind::relative, address, static_cast<u32>(id), raw(layout_[id].address)};
}

ScriptValue ScriptMachine::value_at(Location place) const {
  return place.section == SectionId::none ? ScriptValue::of_number(raw(place.address))
                                          : relative(place.section, raw(place.address));
}

ScriptValue ScriptMachine::locate(SymbolId id) {
  reads_other_symbols = true;
  return value_at({layout_[id].section, layout_[id].value});
}

ScriptValue ScriptMachine::ask_section(const Expression& question) {
  const auto found = sections_by_name_.find(question.name);
  if (found == sections_by_name_.end()) {
    if (question.op != Operator::size_of) complain(concat("there is no output section ", question.name));
    return {};
  }
  const OutputSection& output = layout_[found->second->id];
  switch (question.op) {
    case Operator::address_of: return relative(found->second->id, raw(output.address));
    case Operator::load_address_of: return ScriptValue::of_address(raw(output.load_address));
    case Operator::size_of: return ScriptValue::of_number(output.size);
    default: return ScriptValue::of_number(output.alignment);
  }
}

ScriptValue ScriptMachine::ask_data_segment(Operator op, const std::vector<ScriptValue>& operands) {
  DataSegment& data = data_segment;
  if (op == Operator::data_segment_end) {
    data.end = operands[0].value;
    return operands[0];
  }
  if (op == Operator::data_segment_align) {
    if (!std::has_single_bit(operands[0].value) || !std::has_single_bit(operands[1].value)) {
      complain("the page sizes of DATA_SEGMENT_ALIGN must be powers of two");
      return relative(section, location);
    }
    data.page_size = operands[0].value;
    data.common_page_size = operands[1].value;
    data.is_in_relro = true;
    // The same place within the next page, so that the file needs no padding.
    data.start = data.adjusted_start.value_or(align_up(location, data.page_size) + location % data.page_size);
    return relative(section, data.start);
  }
  if (!std::exchange(data.is_in_relro, false) || !program_.options.relro) return operands[1];
  data.relro_overhang = operands[0].value;
  data.relro_end = operands[1].value;
  return relative(section, align_up(*data.relro_end + data.relro_overhang, data.page_size) - data.relro_overhang);
}

ScriptValue ScriptMachine::ask_layout(const Expression& question, const std::vector<ScriptValue>& operands) {
  const Options& options = program_.options;
  switch (question.op) {
    case Operator::location_counter: return relative(section, location);
    case Operator::size_of_headers:
      reads_header_size = true;
      return ScriptValue::of_number(layout_[SectionId::file_header].size);
    case Operator::max_page_size: return ScriptValue::of_number(options.page_size);
    case Operator::common_page_size:
      return ScriptValue::of_number(std::min(options.page_size, options.common_page_size.value_or(kCommonPageSize)));
    case Operator::length_of: return ScriptValue::of_number(region_named(question.name, *where_).length);
    case Operator::origin_of: {
      const u64 origin = region_named(question.name, *where_).origin;
      return is_inside ? relative(section, origin) : ScriptValue::of_address(origin);
    }
    case Operator::segment_start:
      if (const auto start = options.segment_starts.find(question.name); start != options.segment_starts.end())
        return relative(section, start->second);
      return relative(section, question.name == "text-segment" ? options.image_base.value_or(operands[0].value)
                                                               : operands[0].value);
    case Operator::data_segment_align:
    case Operator::data_segment_relro_end:
    case Operator::data_segment_end: return ask_data_segment(question.op, operands);
    default: return ask_section(question);
  }
}

std::vector<std::pair<SymbolId, Location>> evaluate_assignments(const Program& program, const Placement& placement) {
  ScriptMachine machine(program, *program.options.layout_script, {}, placement);
  machine.assign_all();
  return machine.assigned_locations();
}

}  // namespace reweld

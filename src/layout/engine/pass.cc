// Walks the plan with the location counter.
#include <algorithm>
#include <bit>

#include "machine.h"
#include "reweld/layout/segments.h"

namespace reweld {
namespace {

bool suits(const MemoryRegion& region, const OutputSection& section) {
  const auto has = [&](char attribute) {
    switch (attribute) {
      case 'r': return (section.flags & SHF_WRITE) == 0;
      case 'w': return (section.flags & (SHF_WRITE | SHF_EXECINSTR)) == SHF_WRITE;
      case 'x': return (section.flags & SHF_EXECINSTR) != 0;
      case 'a': return true;
      default: return section.is_in_file();
    }
  };
  bool negated = false;
  bool wanted = false;
  for (const char attribute : region.attributes) {
    if (attribute == '!') {
      negated = !negated;
    } else if (has(attribute)) {
      if (negated) return false;
      wanted = true;
    }
  }
  return wanted;
}

class Pass {
 public:
  Pass(const Program& program, ScriptMachine& machine, Placement& placement)
      : program_(program),
        options_(program.options),
        machine_(machine),
        placement_(placement),
        layout_(placement.layout),
        location_(machine.location),
        placed_pools_(layout_.pools.size()) {}

  void run(const Plan& plan) {
    machine_.rewind();
    layout_.scripted.fills.clear();
    layout_.scripted.warnings.clear();
    if (!options_.has_own_layout() && !options_.is_relocatable()) {
      const u64 base = options_.image_base.value_or(options_.is_position_independent() ? 0 : program_.arch.image_base);
      move_to(base + (plan.is_default ? 0 : layout_[SectionId::file_header].size));
    }
    for (const Step& step : plan.steps) std::visit([&](const auto* command) { carry_out(*command); }, step);
  }

 private:
  RegionState& open_space() { return machine_.regions.back(); }

  void move_to(u64 address) {
    if (!machine_.is_inside) {
      location_ = open_space().next = address;
    } else if (address >= location_) {
      if (address != location_ && !fill_.empty()) add_bytes(address - location_, fill_);
      location_ = address;
    } else {
      machine_.complain(
          concat("the location counter would move backwards, from ", hex(location_), " to ", hex(address)));
    }
  }

  [[nodiscard]] SectionOffset offset_of(Address address) const {
    return SectionOffset{address - layout_[machine_.section].address};
  }

  void add_bytes(u64 size, const std::string& pattern) {
    const OutputSection& output = layout_[machine_.section];
    if (output.is_in_file())
      layout_.scripted.fills.push_back({machine_.section, {offset_of(Address{location_}), size}, pattern});
  }

  void carry_out(const ScriptAssignment& assignment) {
    if (!takes_effect(program_, assignment)) return;
    const ScriptValue value = machine_.assign(assignment);
    if (assignment.name == ".") move_to(value.value);

    has_assignments_ = true;
  }

  void carry_out(const ScriptData& data) {
    const u64 value = machine_.value_of(data.value, data.where).value;
    add_bytes(data.size, std::string(as_text(bytes_of(value).first(data.size))));
    location_ += data.size;
  }

  void carry_out(const ScriptFill& fill) {
    fill_ = fill.bytes;
    if (!fill_.empty()) return;
    const u32 value = machine_.value_of(fill.value, fill.where).value;
    fill_.assign(as_text(bytes_of(value)).rbegin(), as_text(bytes_of(value)).rend());
  }

  void carry_out(const InputSectionRule& /*rule*/) {}

  Address take(u64 size, u64 alignment) {
    move_to(std::max(location_, align_up(location_, alignment)));
    return Address{std::exchange(location_, location_ + size)};
  }

  // Of the output sections that have a piece, the first with room gets it, or else the last. As in GNU ld, a small
  // piece does not overtake a large one.
  bool claims(const Piece& piece, u64 alignment, const RegionState& region) {
    if (claimed_.contains(piece.contribution)) return false;
    const u64 end = align_up(location_, alignment) + piece.contribution->size;
    is_full_ = is_full_ || (region.rule != nullptr && end - region.origin > region.length);
    if (piece.may_spill && is_full_) {
      if (options_.warn_of_spills && piece.holds(Content::section))
        layout_.scripted.warnings.push_back(concat(piece.input->object->name(), ": section ",
                                                   piece.input->object->section_name(piece.contribution->index),
                                                   " spills out of ", layout_[machine_.section].name));
      return false;
    }
    claimed_.insert(piece.contribution);
    piece.contribution->output = machine_.section;
    return true;
  }

  void place(const Piece& piece, std::optional<u64> forced_alignment, const RegionState& region) {
    const u64 alignment = piece.is_void ? 1 : forced_alignment.value_or(piece.alignment);
    if (options_.spill_sections && !piece.is_table() && !claims(piece, alignment, region)) return;
    if (piece.is_table()) {
      OutputSection& table = layout_[piece.usual_section];
      table.capacity = piece.is_void ? 0 : table.visible_size();
      table.address = take(table.capacity, alignment);
    } else if (!piece.holds(Content::pooled_section)) {
      piece.contribution->capacity = piece.contribution->size;
      piece.contribution->offset = offset_of(take(piece.contribution->size, alignment));
    } else if (const u32 index = placement_[piece.input->id].pooled[piece.contribution->pooled].pool;
               !placed_pools_[index]) {
      placed_pools_[index] = true;
      layout_.pools[index].extent.offset = offset_of(take(layout_.pools[index].extent.size, alignment));
    }
  }

  std::optional<u64> alignment_from(const std::optional<Expression>& expression, const std::string& where) {
    if (!expression) return std::nullopt;
    const u64 value = machine_.value_of(*expression, where).value;
    if (value > kMaxAlignment)
      machine_.complain(concat("an alignment is larger than the limit of ", hex(kMaxAlignment)));
    return std::bit_ceil(std::min(value, kMaxAlignment));
  }

  std::optional<u64> given_address(const PlannedSection& planned) {
    const OutputSectionRule& rule = *planned.rule;
    if (const auto start = options_.section_starts.find(rule.name); start != options_.section_starts.end())
      return start->second;
    if (planned.is_orphan && options_.is_relocatable()) return 0;
    return rule.address ? std::optional(machine_.value_of(*rule.address, rule.where).value) : std::nullopt;
  }

  RegionState& region_for(const PlannedSection& planned, bool has_address) {
    const OutputSectionRule& rule = *planned.rule;
    if (!rule.region.empty()) return machine_.region_named(rule.region, rule.where);
    if (has_address) return open_space();
    if (!rule.load_region.empty()) return machine_.region_named(rule.load_region, rule.where);
    if (planned.is_orphan && region_ != nullptr && region_->rule != nullptr) return *region_;
    for (RegionState& region : machine_.regions) {
      if (region.rule != nullptr && suits(*region.rule, layout_[planned.id])) return region;
    }
    return open_space();
  }

  // Without a script's word for it, each kind of access gets pages of its own, and so does what follows zeros.
  bool starts_page(const PlannedSection& planned) {
    const OutputSection& output = layout_[planned.id];
    if (planned.type == SHT_NULL || !takes_room(layout_, output) || options_.paging != Paging::paged) return false;
    const bool separates_code = options_.arrangement.separate_code || layout_.kind.padded;
    const u64 kept_apart = PF_R | PF_W | (separates_code ? PF_X : 0);
    const auto access = std::pair(output.permissions() & kept_apart, output.relro && options_.relro);
    const bool follows_zeros = std::exchange(is_in_zeros_, !output.is_in_file() && output.takes_addresses());
    return (std::exchange(access_, access) != access || (follows_zeros && output.is_in_file())) &&
           !options_.has_own_layout();
  }

  // Where pages may be large, a new segment goes on from the same offset within the next one, so that the file needs
  // no padding. A patch may raise the alignment of the thread-local block, which therefore starts its page.
  [[nodiscard]] u64 on_next_page(u64 end, const OutputSection& output, bool starts_segment) const {
    const u64 page = align_up(end, options_.page_size);
    if (!starts_segment || (layout_.kind.padded && output.is_thread_local())) return page;
    return page + align_up(end, kSmallestPageSize) % std::min(options_.page_size, program_.arch.page_size);
  }

  u64 start_alignment(const PlannedSection& planned, u64 alignment) {
    const OutputSection& output = layout_[planned.id];
    if (planned.is_packed && !output.present) return 1;
    if (output.is_thread_local() && (!std::exchange(has_thread_block_, true) || planned.is_packed))
      return std::max(alignment, layout_.thread_alignment());
    // A patch can then raise the section's alignment without moving it.
    const bool may_rise = layout_.kind.padded && output.packing != Packing::table && output.type != SHT_NOTE &&
                          output.filler != Filler::relocation;
    return may_rise ? std::max<u64>(alignment, 64) : alignment;
  }

  void fill_section(const PlannedSection& planned, std::optional<u64> forced_alignment, const RegionState& region) {
    const OutputSectionRule& rule = *planned.rule;
    OutputSection& output = layout_[planned.id];
    fill_ =
        (output.flags & SHF_EXECINSTR) != 0 ? program_.arch.nop : "";  // Code may run on through a gap, as in .init.
    if (rule.fill) carry_out(*rule.fill);
    machine_.is_inside = true;
    for (size_t i = 0; i < planned.pieces.size(); i++) {
      if (i < rule.commands.size()) std::visit([&](const auto& command) { carry_out(command); }, rule.commands[i]);
      for (const Piece& piece : planned.pieces[i]) place(piece, forced_alignment, region);
    }
    machine_.is_inside = false;
    output.size = output.capacity = location_ - raw(output.address);
    const bool is_kept_empty = options_.is_relocatable() && planned.type != SHT_NULL;
    output.present = (output.size != 0 || is_kept_empty) && planned.sole_table == SectionId::none;
  }

  void carry_out(const PlannedSection& planned) {
    const OutputSectionRule& rule = *planned.rule;
    OutputSection& output = layout_[planned.id];
    const std::optional<u64> address = given_address(planned);
    const std::optional<u64> forced_alignment = alignment_from(rule.input_alignment, rule.where);
    const u64 own_alignment = alignment_from(rule.alignment, rule.where).value_or(1);
    if (!planned.is_packed) {
      output.alignment = own_alignment;
    } else if (output.present) {
      output.capacity = layout_.kind.padded ? first_capacity_for(program_, layout_, planned.id) : output.visible_size();
    }
    planned.for_each_piece([&](const Piece& piece) {
      if (!piece.is_void) output.alignment = std::max(output.alignment, forced_alignment.value_or(piece.alignment));
    });

    RegionState& region = region_for(planned, address.has_value());
    const bool is_in_memory = output.is_allocated() || rule.type == OutputSectionRule::Type::not_allocated;
    u64 start = is_in_memory ? region.next : 0;
    const u64 access_before = access_.first;
    if (starts_page(planned)) start = on_next_page(start, output, access_.first != access_before);
    start = address.value_or(start);
    output.address = Address{align_up(start, start_alignment(planned, address ? own_alignment : output.alignment))};

    const u64 location_before = std::exchange(location_, raw(output.address));
    const SectionId section_before = std::exchange(machine_.section, planned.id);
    has_assignments_ = is_full_ = false;
    if (!planned.is_packed) fill_section(planned, forced_alignment, region);
    choose_load_address(planned, region, address.has_value(), own_alignment, raw(output.address) - start);
    if (!planned.is_usual) output.relro = planned.is_among_protected || machine_.data_segment.is_in_relro;
    // The header may claim no more than an address that the script gave.
    while (address && !is_aligned(output.address, output.alignment)) output.alignment /= 2;

    if (!output.is_allocated() || (!output.present && output.size == 0 && !has_assignments_)) {
      location_ = location_before;
      machine_.section = section_before;
      return;
    }
    if (options_.warn_of_alignment && options_.chooses_addresses() && raw(output.address) != start)
      layout_.scripted.warnings.push_back(
          concat("start of section ", output.name, " changed by ", raw(output.address) - start));
    const u64 size = output.takes_addresses() ? output.capacity : 0;
    const u64 end_of_others = rule.overlays_previous ? region.next : 0;
    occupy(region, planned, raw(output.address), size);
    location_ = region.next = std::max(region.next, end_of_others);
  }

  void choose_load_address(const PlannedSection& planned, RegionState& region, bool has_address, u64 own_alignment,
                           u64 padding) {
    const OutputSectionRule& rule = *planned.rule;
    OutputSection& output = layout_[planned.id];
    output.load_address = output.address;
    if (!output.is_allocated()) return;
    if (!rule.load_region.empty()) {
      load_region_ = &machine_.region_named(rule.load_region, rule.where);
    } else if (rule.load_address || has_address || &region != region_) {
      load_region_ = nullptr;
    }
    region_ = &region;

    if (rule.load_address) {
      output.load_address = Address{machine_.value_of(*rule.load_address, rule.where).value};
    } else if (load_region_ != nullptr && load_region_ != &region) {
      output.load_address =
          Address{rule.align_with_input ? load_region_->next + padding : align_up(load_region_->next, own_alignment)};
      if (output.is_in_file() && output.size != 0)
        occupy(*load_region_, planned, raw(output.load_address), output.size);
    } else if (region.last != nullptr && load_region_ == nullptr && output.address >= region.last->address) {
      // It keeps its distance from the section before it.
      const u64 distance = region.last->load_address - region.last->address;
      if (distance != 0)
        output.load_address = align_up(output.address + distance, has_address ? own_alignment : output.alignment);
    }
    if (output.size != 0 || output.load_address != output.address) region.last = &output;
  }

  void occupy(RegionState& region, const PlannedSection& planned, u64 start, u64 size) {
    const OutputSectionRule& rule = *planned.rule;
    const std::string section = concat(rule.where.empty() ? "" : rule.where + ": ", "section ", rule.name);
    region.next = start + size;
    if (size == 0) return;
    if (region.rule == nullptr) {
      const bool is_lost = machine_.regions.size() > 1 && !given_address(planned) && options_.check_section_overlap;
      if (is_lost) machine_.complaints.push_back(section + " is in no memory region; name one with >");
    } else if (start < region.origin) {
      machine_.complaints.push_back(concat(section, " starts below memory region ", region.rule->names[0]));
    } else if (region.next - region.origin > region.length) {
      machine_.complaints.push_back(concat(section, " overflows memory region ", region.rule->names[0], " by ",
                                           region.next - region.origin - region.length, " bytes"));
    }
  }

  const Program& program_;
  const Options& options_;
  ScriptMachine& machine_;
  Placement& placement_;
  Layout& layout_;
  u64& location_;
  std::vector<bool> placed_pools_;
  std::set<const Contribution*> claimed_;
  std::string fill_;
  bool has_assignments_ = false;  // In the current section.
  bool is_full_ = false;          // Likewise.
  bool has_thread_block_ = false;
  bool is_in_zeros_ = false;
  std::pair<u64, bool> access_{PF_R, false};
  // Those of the last allocated section.
  RegionState* region_ = nullptr;
  RegionState* load_region_ = nullptr;
};

}  // namespace

void run_pass(const Program& program, const Plan& plan, ScriptMachine& machine, Placement& placement) {
  Pass(program, machine, placement).run(plan);
}

}  // namespace reweld

#include "sections.h"

#include <bit>

#include "reweld/layout/steps.h"
#include "reweld/render/render.h"

namespace reweld {
namespace {

// What a final link ignores may still mean something to one, unless it lists symbols by their old numbers.
bool is_passed_on(const OpenInput& input, u32 index) {
  if (input.states[index] != SectionState::ignored) return input.states[index] != SectionState::discarded;
  const SectionHeader& header = input.object->sections()[index];
  return header.link == 0 &&
         ((header.flags & SHF_EXCLUDE) != 0 || has_section_prefix(input.object->section_name(index), ".gnu.warning"));
}

// Those of functions that are left out are left out too.
std::vector<u32> kept_frames(const OpenInput& input, u32 section) {
  std::vector<u32> kept;
  for (u32 i = std::ranges::lower_bound(input.frames, section, {}, &FrameRecord::section) - input.frames.begin();
       i < input.frames.size() && input.frames[i].section == section; i++) {
    if (input.frames[i].cie == i || is_passed_on(input, input.frames[i].function)) kept.push_back(i);
  }
  return kept;
}

}  // namespace

RelocatableSections::RelocatableSections(const Program& program, ObjectBuilder& output)
    : program_(program),
      output_(output),
      placement_(program, {}),
      numbers_(index_of(SectionId::first_named)),
      frame_offsets_(program.inputs.size()) {
  Layout& layout = placement_.layout;
  layout.sections.resize(numbers_.size());
  std::vector<const OpenInput*> objects = program.rendered();
  std::erase_if(objects, [](const OpenInput* input) { return !input->object; });
  for (const OpenInput* input : objects) list_sections(*input);
  pack_in_link_order(program, placement_);
  locate_symbols(program, placement_);
  for (const SectionId id : layout.ids()) {
    if (id < SectionId::first_named) continue;
    if (!program.arch.elf_class.is_wide() && layout[id].size > UINT32_MAX)
      fail("section ", layout[id].name, " is too large for 32 bits");
    ObjectBuilder::Section& section = output[number_of(id)];
    section.header.size = layout[id].size;
    section.header.alignment = layout[id].alignment;
    if (layout[id].is_in_file()) section.content.resize(layout[id].size);
  }
  for (const OpenInput* input : objects) copy_sections(*input);
}

void RelocatableSections::list_sections(const OpenInput& input) {
  const ObjectFile& object = *input.object;
  std::vector<u32> group_of(object.sections().size());
  for (const SectionGroup& group : object.groups()) {
    if (group.signature == 0) continue;  // A .gnu.linkonce section is its own group by its name.
    u32 kept = 0;
    object.for_each_member(group, [&](u32 member) {
      if (!is_passed_on(input, member)) return;
      if (kept == 0) groups_.push_back({&input, group.signature, kept = output_.add_group(group.comdat)});
      group_of[member] = kept;
    });
    group_sections_[{input.id, group.section}] = kept;
  }
  InputPlacement& placed = placement_[input.id];
  placed.by_section.resize(group_of.size());
  for (u32 i = 1; i < group_of.size(); i++) {
    if (!is_passed_on(input, i)) continue;
    const u64 alignment = std::max<u64>(u64{object.sections()[i].alignment}, 1);
    Contribution part{.size = object.sections()[i].size,
                      .index = i,
                      .output = choose_section(input, i, group_of[i]),
                      .alignment_log2 = static_cast<u8>(std::countr_zero(alignment))};
    if (input.states[i] == SectionState::frames) {
      // There can be no padding: a zero would end the list.
      OutputSection& frames = placement_.layout[part.output];
      frames.alignment = std::max(frames.alignment, alignment);
      part.size = part.alignment_log2 = 0;
      for (const u32 record : kept_frames(input, i)) part.size += input.frames[record].size;
    }
    placed.contributions.push_back(part);
    placed.by_section[i] = placed.contributions.size();
  }
}

SectionId RelocatableSections::choose_section(const OpenInput& input, u32 index, u32 group) {
  const SectionHeader& from = input.object->sections()[index];
  const std::string_view name = input.object->section_name(index);
  // Assemblers disagree on the type of .eh_frame.
  const u32 type = input.states[index] == SectionState::frames ? SHT_PROGBITS : from.type;
  const auto add = [&] {
    numbers_.push_back(
        output_.add_section(name, {.type = type, .flags = from.flags, .entry_size = from.entry_size}, group));
    OutputSection section = section_named_after(program_.arch, *input.object, index);
    section.packing = Packing::slots;
    return placement_.layout.add(std::move(section));
  };
  if (group != 0 || (from.flags & SHF_LINK_ORDER) != 0) return add();
  SectionId& id = shared_sections_[{name, type, u64{from.flags}, u64{from.entry_size}}];
  return id != SectionId::none ? id : id = add();
}

void RelocatableSections::copy_sections(const OpenInput& input) {
  std::vector<std::optional<u64>>& frame_offsets = frame_offsets_[index_of(input.id)];
  frame_offsets.resize(input.frames.size());
  for (const Contribution& part : placement_[input.id].contributions) {
    const SectionHeader& header = input.object->sections()[part.index];
    ObjectBuilder::Section& section = output_[number_of(part.output)];
    if ((header.flags & SHF_LINK_ORDER) != 0 && header.link < input.states.size())
      section.header.link = start_of(input, header.link).section;
    if (header.type == SHT_NOBITS) continue;
    const MutableBytes slot = MutableBytes(section.content).subspan(raw(part.offset), part.capacity);
    fill(program_, placement_.layout, placement_.layout[part.output], slot.subspan(part.size));
    if (input.states[part.index] != SectionState::frames) {
      copy_bytes(slot.data(), input.object->contents(part.index));
      continue;
    }
    copy_frames(input, kept_frames(input, part.index), slot.data(), [&](const FrameRecord& record, u32 offset) {
      frame_offsets[&record - input.frames.data()] = raw(part.offset + offset);
    });
  }
}

SectionPlace RelocatableSections::start_of(const OpenInput& input, u32 section) const {
  if (const Contribution* part = placement_[input.id].of_section(section))
    return {number_of(part->output), raw(part->offset)};
  const auto group = group_sections_.find({input.id, section});
  return {group == group_sections_.end() ? 0 : group->second, 0};
}

SectionPlace RelocatableSections::place_of(SymbolId id) const {
  return {number_of(placement_.layout[id].section), raw(placement_.layout[id].value)};
}

std::optional<SectionPlace> RelocatableSections::find(const OpenInput& input, SectionPlace place) const {
  const SectionPlace start = start_of(input, place.section);
  if (start.section == 0) return std::nullopt;
  if (input.states[place.section] != SectionState::frames) return {{start.section, start.offset + place.offset}};

  const auto after = std::ranges::upper_bound(input.frames, place, {}, [](const FrameRecord& record) {
    return SectionPlace{record.section, record.offset};
  });
  if (after == input.frames.begin()) return std::nullopt;
  const FrameRecord& record = *std::prev(after);
  const std::optional<u64> offset = frame_offsets_[index_of(input.id)][&record - input.frames.data()];
  if (!offset || record.section != place.section || place.offset - record.offset >= record.size) return std::nullopt;
  return {{start.section, *offset + place.offset - record.offset}};
}

}  // namespace reweld

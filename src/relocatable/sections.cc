#include "sections.h"

#include "reweld/render/render.h"

namespace reweld {

RelocatableSections::RelocatableSections(const Program& program, const Placement& placement, ObjectBuilder& output)
    : placement_(placement), layout_(placement.layout), output_(output), numbers_(layout_.sections.size()) {
  std::vector<u32> group_of(numbers_.size());
  for (const OpenInput* input : program.rendered()) {
    if (input->object && !program.options.dissolve_groups) add_groups(*input, group_of);
  }
  for (const SectionId id : layout_.ids()) {
    const OutputSection& section = layout_[id];
    if (!section.present || section.is_synthetic) continue;
    const SectionHeader header{.type = section.type,
                               .flags = section.flags,
                               .address = raw(section.address),
                               .size = section.size,
                               .alignment = section.alignment,
                               .entry_size = section.entry_size};
    numbers_[index_of(id)] = output.add_section(section.name, header, group_of[index_of(id)]);
    output[numbers_[index_of(id)]].content.resize(section.is_in_file() ? section.size : 0);
  }
  for (const auto& [id, extent, pattern] : layout_.scripted.fills)
    repeat_pattern({bytes_at(id, extent.offset), extent.size}, pattern);
  for (const auto& [id, bytes] : placement.tables) {
    if (u8* to = bytes_at(id, {})) copy_bytes(to, bytes);
  }
  for (const OpenInput* input : program.rendered()) copy_sections(*input);
}

void RelocatableSections::add_groups(const OpenInput& input, std::vector<u32>& group_of) {
  for (const SectionGroup& group : input.object->groups()) {
    if (group.signature == 0) continue;  // A .gnu.linkonce section is its own group by its name.
    u32& kept = group_sections_[{input.id, group.section}];
    input.object->for_each_member(group, [&](u32 member) {
      const Contribution* part = placement_[input.id].of_section(member);
      if (part == nullptr) return;
      if (kept == 0) groups_.push_back({&input, group.signature, kept = output_.add_group(group.comdat)});
      group_of[index_of(part->output)] = kept;
    });
  }
}

u8* RelocatableSections::bytes_at(SectionId id, SectionOffset offset) {
  const SectionPlace start = start_of(id);
  std::vector<u8>& content = output_[start.section].content;
  return content.empty() ? nullptr : content.data() + start.offset + raw(offset);
}

void RelocatableSections::copy_sections(const OpenInput& input) {
  for (const Contribution& part : placement_[input.id].contributions) {
    u8* const to = bytes_at(part.output, part.offset);
    if (part.content == Content::frames && to != nullptr) copy_frames(input, input.live_frames, to, [](auto&, u32) {});
    if (part.content != Content::section) continue;
    if (to != nullptr) copy_bytes(to, input.object->contents(part.index));
    const SectionHeader& from = input.object->sections()[part.index];
    SectionHeader& header = output_[start_of(part.output).section].header;
    if ((from.flags & SHF_LINK_ORDER) != 0 && from.link < input.states.size() && header.link == 0)
      header.link = start_of(input, from.link).section;
  }
}

SectionPlace RelocatableSections::place_of(Location location) const {
  const SectionId whole = layout_.whole_of(location.section);
  const u32 number = numbers_[index_of(whole)];
  return {number, number == 0 ? raw(location.address) : location.address - layout_[whole].address};
}

SectionPlace RelocatableSections::start_of(const OpenInput& input, u32 section) const {
  const auto group = group_sections_.find({input.id, section});
  return group != group_sections_.end() ? SectionPlace{group->second, 0}
                                        : place_of(placement_.locate(input, section, 0));
}

}  // namespace reweld

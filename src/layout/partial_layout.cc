#include "reweld/layout/partial_layout.h"

#include <algorithm>

namespace reweld {
namespace {

// What a final link ignores may still mean something to one, unless it lists symbols by their old numbers.
bool is_passed_on(const OpenInput& input, u32 index) {
  if (input.states[index] != SectionState::ignored) return input.states[index] != SectionState::discarded;
  const SectionHeader& header = input.object->sections()[index];
  return header.link == 0 &&
         ((header.flags & SHF_EXCLUDE) != 0 || has_section_prefix(input.object->section_name(index), ".gnu.warning"));
}

}  // namespace

PartialLayout::PartialLayout(const Program& program, ObjectBuilder& output)
    : program_(program), output_(output), placed_(program.inputs.size()) {
  for (const OpenInput* input : program.rendered()) {
    if (input->object) place(*input);
  }
}

void PartialLayout::place(const OpenInput& input) {
  const ObjectFile& object = *input.object;
  std::vector<SectionPlace>& sections = placed_[index_of(input.id)].sections;
  sections.resize(object.sections().size());
  placed_[index_of(input.id)].frames.resize(input.frames.size());

  std::vector<u32> group_of(sections.size());
  for (const SectionGroup& group : object.groups()) {
    if (group.signature == 0) continue;  // A .gnu.linkonce section is its own group by its name.
    u32& kept = sections[group.section].section;
    object.for_each_member(group, [&](u32 member) {
      if (!is_passed_on(input, member)) return;
      if (kept == 0) groups_.push_back({&input, group.signature, kept = output_.add_group(group.comdat)});
      group_of[member] = kept;
    });
  }
  for (u32 i = 1; i < sections.size(); i++) {
    if (!is_passed_on(input, i)) continue;
    const u32 section = choose_section(input, i, group_of[i]);
    SectionHeader& header = output_[section].header;
    header.alignment = std::max<u64>({header.alignment, object.sections()[i].alignment, 1});
    sections[i] =
        input.states[i] == SectionState::frames ? append_frames(input, i, section) : append(object, i, section);
  }
  for (u32 i = 1; i < sections.size(); i++) {
    const SectionHeader& header = object.sections()[i];
    if (sections[i].section == 0 || (header.flags & SHF_LINK_ORDER) == 0 || header.link >= sections.size()) continue;
    output_[sections[i].section].header.link = sections[header.link].section;
  }
}

u32 PartialLayout::choose_section(const OpenInput& input, u32 index, u32 group) {
  const SectionHeader& from = input.object->sections()[index];
  const std::string_view name = input.object->section_name(index);
  // Assemblers disagree on the type of .eh_frame.
  const u32 type = input.states[index] == SectionState::frames ? SHT_PROGBITS : from.type;
  const SectionHeader header{.type = type, .flags = from.flags, .entry_size = from.entry_size};
  if (group != 0 || (from.flags & SHF_LINK_ORDER) != 0) return output_.add_section(name, header, group);
  u32& section = shared_sections_[{name, type, u64{from.flags}, u64{from.entry_size}}];
  if (section == 0) section = output_.add_section(name, header);
  return section;
}

SectionPlace PartialLayout::append(const ObjectFile& object, u32 index, u32 section) {
  const SectionHeader& from = object.sections()[index];
  ObjectBuilder::Section& to = output_[section];
  const u64 offset = align_up(to.header.size, std::max<u64>(u64{from.alignment}, 1));
  to.header.size = offset + from.size;
  if (to.header.size > (object.elf_class().is_wide() ? kMaxSectionSize : UINT32_MAX)) {
    object.reject("makes the section ", to.name, " too large");
  }
  if (from.type != SHT_NOBITS) {
    // The parts of .init run into each other.
    to.content.resize(offset, (from.flags & SHF_EXECINSTR) != 0 ? program_.arch.nop : 0);
    const Bytes content = object.contents(index);
    to.content.insert(to.content.end(), content.begin(), content.end());
  }
  return {section, offset};
}

// Leaves out the records of functions that are left out. There is no padding: a zero would end the list.
SectionPlace PartialLayout::append_frames(const OpenInput& input, u32 index, u32 section) {
  std::vector<u8>& content = output_[section].content;
  std::vector<std::optional<u64>>& offsets = placed_[index_of(input.id)].frames;
  const SectionPlace start{section, content.size()};
  for (size_t number = std::ranges::lower_bound(input.frames, index, {}, &FrameRecord::section) - input.frames.begin();
       number < input.frames.size() && input.frames[number].section == index; number++) {
    const FrameRecord& record = input.frames[number];
    const bool is_cie = record.cie == number;
    if (!is_cie && !is_passed_on(input, record.function)) continue;
    const u64 offset = offsets[number].emplace(content.size());
    const Bytes bytes = input.object->contents(index).subspan(record.offset, record.size);
    content.insert(content.end(), bytes.begin(), bytes.end());
    if (!is_cie) store<u32>(&content[offset + 4], offset + 4 - *offsets[record.cie]);
  }
  output_[section].header.size = content.size();
  return start;
}

std::optional<SectionPlace> PartialLayout::find(const OpenInput& input, SectionPlace place) const {
  const SectionPlace start = start_of(input, place.section);
  if (start.section == 0) return std::nullopt;
  if (input.states[place.section] != SectionState::frames) return {{start.section, start.offset + place.offset}};

  const auto after = std::ranges::upper_bound(input.frames, place, {}, [](const FrameRecord& record) {
    return SectionPlace{record.section, record.offset};
  });
  if (after == input.frames.begin()) return std::nullopt;
  const FrameRecord& record = *std::prev(after);
  const std::optional<u64> offset = placed_[index_of(input.id)].frames[&record - input.frames.data()];
  if (!offset || record.section != place.section || place.offset - record.offset >= record.size) return std::nullopt;
  return {{start.section, *offset + place.offset - record.offset}};
}

}  // namespace reweld

#pragma once

#include "reweld/elf/object_builder.h"
#include "reweld/layout/placement.h"

namespace reweld {

// Where -r puts each input section. Sections of one name and kind are joined, except those that a later link must be
// able to drop by themselves: the members of groups, and sections that follow another (SHF_LINK_ORDER). They are packed
// as in any other link, and all have the address 0.
class RelocatableSections {
 public:
  struct Group {
    const OpenInput* input;
    u32 signature;  // The input's symbol.
    u32 section;    // The output's SHT_GROUP section.
  };

  // Adds the sections to `output`, with their contents as they are before relocation.
  RelocatableSections(const Program& program, ObjectBuilder& output);

  // Empty if the place is left out.
  [[nodiscard]] std::optional<SectionPlace> find(const OpenInput& input, SectionPlace place) const;
  // In section 0 if it is left out.
  [[nodiscard]] SectionPlace start_of(const OpenInput& input, u32 section) const;
  [[nodiscard]] SectionPlace place_of(SymbolId id) const;
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

 private:
  void list_sections(const OpenInput& input);
  SectionId choose_section(const OpenInput& input, u32 index, u32 group);
  void copy_sections(const OpenInput& input);
  [[nodiscard]] u32 number_of(SectionId id) const { return numbers_[index_of(id)]; }

  const Program& program_;
  ObjectBuilder& output_;
  Placement placement_;
  std::vector<u32> numbers_;                                    // In `output_`, by id.
  std::vector<std::vector<std::optional<u64>>> frame_offsets_;  // By input and record.
  std::vector<Group> groups_;
  std::map<std::pair<InputId, u32>, u32> group_sections_;  // A group's signature may be a symbol of its own section.
  std::map<std::tuple<std::string_view, u32, u64, u64>, SectionId> shared_sections_;
};

}  // namespace reweld

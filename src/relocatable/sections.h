#pragma once

#include "reweld/elf/object_builder.h"
#include "reweld/layout/placement.h"

namespace reweld {

// The output sections of -r, as the layout engine has formed them, and the groups that hold some of them.
class RelocatableSections {
 public:
  struct Group {
    const OpenInput* input;
    u32 signature;  // The input's symbol.
    u32 section;    // The output's SHT_GROUP section.
  };

  // Adds the sections to `output`, with their contents as they are before relocation.
  RelocatableSections(const Program& program, const Placement& placement, ObjectBuilder& output);

  // These give section 0 for what is left out.
  [[nodiscard]] SectionPlace place_of(Location location) const;
  [[nodiscard]] SectionPlace start_of(SectionId id) const { return place_of({id, layout_[id].address}); }
  [[nodiscard]] SectionPlace start_of(const OpenInput& input, u32 section) const;
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

 private:
  void add_groups(const OpenInput& input, std::vector<u32>& group_of);
  void copy_sections(const OpenInput& input);
  // Null if it has no bytes in the file.
  u8* bytes_at(SectionId id, SectionOffset offset);

  const Placement& placement_;
  const Layout& layout_;
  ObjectBuilder& output_;
  std::vector<u32> numbers_;  // In `output_`, by id.
  std::vector<Group> groups_;
  std::map<std::pair<InputId, u32>, u32> group_sections_;  // A group's signature may be a symbol of its own section.
};

}  // namespace reweld

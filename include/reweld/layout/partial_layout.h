#pragma once

#include <optional>

#include "reweld/elf/object_builder.h"
#include "reweld/resolve/program.h"

namespace reweld {

// Where -r puts each input section. Sections of one name and kind are strung together, except those that a later link
// must be able to drop by themselves: the members of groups, and sections that follow another (SHF_LINK_ORDER).
class PartialLayout {
 public:
  struct Group {
    const OpenInput* input;
    u32 signature;  // The input's symbol.
    u32 section;    // The output's SHT_GROUP section.
  };

  // Adds the sections to `output`, with their contents as they are before relocation.
  PartialLayout(const Program& program, ObjectBuilder& output);

  // Empty if the place is left out.
  [[nodiscard]] std::optional<SectionPlace> find(const OpenInput& input, SectionPlace place) const;
  [[nodiscard]] SectionPlace start_of(const OpenInput& input, u32 section) const {
    return placed_[index_of(input.id)].sections[section];
  }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

 private:
  struct Placed {
    std::vector<SectionPlace> sections;  // In section 0 if left out.
    std::vector<std::optional<u64>> frames;
  };
  using Kind = std::tuple<std::string_view, u32, u64, u64>;

  void place(const OpenInput& input);
  u32 choose_section(const OpenInput& input, u32 index, u32 group);
  SectionPlace append(const ObjectFile& object, u32 index, u32 section);
  SectionPlace append_frames(const OpenInput& input, u32 index, u32 section);

  const Program& program_;
  ObjectBuilder& output_;
  std::vector<Placed> placed_;  // By input.
  std::vector<Group> groups_;
  std::map<Kind, u32> shared_sections_;
};

}  // namespace reweld

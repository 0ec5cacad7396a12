#pragma once

#include <map>
#include <optional>
#include <set>

#include "reweld/layout/output_section.h"

namespace reweld {

// Hands out and takes back the space of a section of slots. The section's list of holes is brought up to date when this
// object ends.
class FreeSpace {
 public:
  explicit FreeSpace(OutputSection& section) : section_(section) {}
  FreeSpace(const FreeSpace&) = delete;
  ~FreeSpace();

  // The smallest hole that fits, or else the end. The result may be larger than asked, so as to leave no hole too small
  // for its filler.
  SectionExtent allocate(u64 size, u64 alignment, GapRule rule);
  SectionExtent append(u64 size, u64 alignment);
  void release(SectionExtent extent);

 private:
  void index_holes();
  void add(SectionExtent hole);
  void remove(SectionExtent hole);
  [[nodiscard]] SectionOffset aligned(SectionOffset offset, u64 alignment) const;
  [[nodiscard]] std::optional<SectionExtent> find_hole(u64 size, u64 alignment) const;

  OutputSection& section_;
  bool is_indexed_ = false;
  std::map<SectionOffset, u64> by_offset_;
  std::set<std::pair<u64, SectionOffset>> by_size_;
};

}  // namespace reweld

#pragma once

#include <array>
#include <vector>

#include "reweld/elf/format.h"

namespace reweld {

// The content of .note.gnu.property: sets of bits that tell the loader what the code needs and what it is ready for.
class GnuProperties {
 public:
  // From the description of an NT_GNU_PROPERTY_TYPE_0 note. Unknown types are left out, as their merging is unknown.
  void read(Bytes description, ElfClass elf_class);
  [[nodiscard]] std::vector<u32> encode(ElfClass elf_class) const;

  u32 operator[](u32 type) const;
  void add(u32 type, u32 bits);
  // Makes these the properties of an output that also holds an object with the `other` ones.
  void merge(const GnuProperties& other);
  bool operator==(const GnuProperties&) const = default;

 private:
  static constexpr size_t kKnownTypes = 6;
  std::array<u32, kKnownTypes> values_{};
  u32 present_ = 0;  // A bit for each.
};

}  // namespace reweld

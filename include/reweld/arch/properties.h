#pragma once

#include <array>
#include <span>
#include <vector>

#include "reweld/elf/object_file.h"

namespace reweld {

struct PropertyType {
  enum class Merging : u8 { common_bits, any_bits, any_bits_if_all_have_it };
  u32 type;
  Merging merging;
};
// Those that a target knows, in the order in which a note lists them.
using PropertyTypes = std::span<const PropertyType>;
inline constexpr PropertyType kNeededFeatures{0xb0008000, PropertyType::Merging::any_bits};  // GNU_PROPERTY_1_NEEDED

// The content of .note.gnu.property: sets of bits that tell the loader what the code needs and what it is ready for.
struct GnuProperties {
  std::array<u32, 6> values{};  // By the position of their type.
  u32 present = 0;              // A bit for each.

  // Unknown types are left out, as their merging is unknown.
  static GnuProperties of(const ObjectFile& object, PropertyTypes types);
  [[nodiscard]] std::vector<u32> encode(PropertyTypes types, ElfClass elf_class) const;
  void add(size_t position, u32 bits);
  // Makes these the properties of an output that also holds an object with the `other` ones.
  void merge(PropertyTypes types, const GnuProperties& other);
  bool operator==(const GnuProperties&) const = default;
};

}  // namespace reweld

#include "reweld/elf/properties.h"

#include <algorithm>

namespace reweld {
namespace {

enum class Merging : u8 { common_bits, any_bits, any_bits_if_all_have_it };

struct PropertyType {
  u32 type;
  Merging merging;
};

// In the order in which a note lists them.
constexpr std::array<PropertyType, 6> kPropertyTypes{{
    {0xb0008000, Merging::any_bits},  // GNU_PROPERTY_1_NEEDED
    {GNU_PROPERTY_X86_FEATURE_1_AND, Merging::common_bits},
    {0xc0008001, Merging::any_bits},                 // GNU_PROPERTY_X86_FEATURE_2_NEEDED
    {0xc0008002, Merging::any_bits},                 // GNU_PROPERTY_X86_ISA_1_NEEDED
    {0xc0010001, Merging::any_bits_if_all_have_it},  // GNU_PROPERTY_X86_FEATURE_2_USED
    {0xc0010002, Merging::any_bits_if_all_have_it},  // GNU_PROPERTY_X86_ISA_1_USED
}};

size_t position_of_property(u32 type) {
  return std::ranges::find(kPropertyTypes, type, &PropertyType::type) - kPropertyTypes.begin();
}

}  // namespace

void GnuProperties::read(Bytes description, ElfClass elf_class) {
  for (u64 at = 0; at + 12 <= description.size();
       at += 8 + align_up(load<u32>(&description[at + 4]), elf_class.word_size()))
    add(load<u32>(&description[at]), load<u32>(&description[at + 8]));
}

std::vector<u32> GnuProperties::encode(ElfClass elf_class) const {
  std::vector<u32> words;
  for (size_t i = 0; i < kKnownTypes; i++) {
    const bool zero_counts = kPropertyTypes[i].merging == Merging::any_bits_if_all_have_it;
    if (zero_counts ? (present_ >> i & 1) == 0 : values_[i] == 0) continue;
    words.insert(words.end(), {kPropertyTypes[i].type, sizeof(u32), values_[i]});
    if (elf_class.is_wide()) words.push_back(0);
  }
  return words;
}

u32 GnuProperties::operator[](u32 type) const { return values_.at(position_of_property(type)); }

void GnuProperties::add(u32 type, u32 bits) {
  const size_t i = position_of_property(type);
  if (i == kKnownTypes) return;
  values_[i] |= bits;
  present_ |= 1U << i;
}

void GnuProperties::merge(const GnuProperties& other) {
  present_ &= other.present_;
  for (size_t i = 0; i < kKnownTypes; i++)
    values_[i] = kPropertyTypes[i].merging == Merging::common_bits ? values_[i] & other.values_[i]
                                                                   : values_[i] | other.values_[i];
}

}  // namespace reweld

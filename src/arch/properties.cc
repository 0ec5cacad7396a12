#include "reweld/arch/properties.h"

#include <algorithm>

namespace reweld {

GnuProperties GnuProperties::of(const ObjectFile& object, PropertyTypes types) {
  GnuProperties properties;
  for (const Bytes note : object.property_notes()) {
    for (u64 at = 0; at + 12 <= note.size();
         at += 8 + align_up(load<u32>(&note[at + 4]), object.elf_class().word_size())) {
      const auto type = std::ranges::find(types, load<u32>(&note[at]), &PropertyType::type);
      if (type != types.end()) properties.add(type - types.begin(), load<u32>(&note[at + 8]));
    }
  }
  return properties;
}

std::vector<u32> GnuProperties::encode(PropertyTypes types, ElfClass elf_class) const {
  std::vector<u32> words;
  for (size_t i = 0; i < types.size(); i++) {
    const bool zero_counts = types[i].merging == PropertyType::Merging::any_bits_if_all_have_it;
    if (zero_counts ? (present >> i & 1) == 0 : values[i] == 0) continue;
    words.insert(words.end(), {types[i].type, sizeof(u32), values[i]});
    if (elf_class.is_wide()) words.push_back(0);
  }
  return words;
}

void GnuProperties::add(size_t position, u32 bits) {
  values.at(position) |= bits;
  present |= 1U << position;
}

void GnuProperties::merge(PropertyTypes types, const GnuProperties& other) {
  present &= other.present;
  for (size_t i = 0; i < types.size(); i++)
    values[i] = types[i].merging == PropertyType::Merging::common_bits ? values[i] & other.values[i]
                                                                       : values[i] | other.values[i];
}

}  // namespace reweld

// .note.gnu.property says what the code needs of the machine, and .note.package which package it is from.

#include "sections.h"

namespace reweld {

std::vector<u8> make_note(u32 type, std::string_view owner, Bytes description) {
  const Elf32_Nhdr header{static_cast<u32>(owner.size() + 1), static_cast<u32>(description.size()), type};
  const u64 description_offset = sizeof header + align_up(header.n_namesz, 4);
  std::vector<u8> bytes(description_offset + align_up(description.size(), 4));
  store(bytes.data(), header);
  copy_bytes(&bytes[sizeof header], as_bytes(owner));
  copy_bytes(bytes.data() + description_offset, description);
  return bytes;
}

const SyntheticSection kPropertyNote{
    .id = SectionId::property_note,
    .header = {".note.gnu.property", SHT_NOTE, SHF_ALLOC, kWordSize},
    .is_in_objects = true,
    .build =
        [](const Program& program, Placement& placement) {
          constexpr u32 kMemorySeal = 3;  // It has no value.
          std::vector<u32> words =
              program.demands.properties.encode(program.arch.property_types, program.arch.elf_class);
          if (program.options.sealed && !program.options.is_relocatable())
            words.insert(words.begin(), {kMemorySeal, 0});
          placement.tables[SectionId::property_note] =
              words.empty() ? std::vector<u8>{} : make_note(NT_GNU_PROPERTY_TYPE_0, "GNU", bytes_of_all(words));
        },
};

const SyntheticSection kPackageNote{
    .id = SectionId::package_note,
    .header = {".note.package", SHT_NOTE, SHF_ALLOC, {4}},
    .is_in_objects = true,
    .is_needed = never_when_empty,
    .build =
        [](const Program& program, Placement& placement) {
          constexpr u32 kPackagingMetadata = 0xcafe1a7e;
          const std::string& metadata = program.options.package_metadata;
          if (metadata.empty()) return;
          placement.tables[SectionId::package_note] =
              make_note(kPackagingMetadata, "FDO", as_bytes(concat(metadata, '\0')));
        },
};

}  // namespace reweld

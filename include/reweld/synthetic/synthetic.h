#pragma once

#include "reweld/render/render.h"

// The sections that the linker makes itself. Each has a file in this folder, and a line in `synthetic.cc`.
namespace reweld {

// A size that may depend on the ELF class.
struct ClassSize {
  u64 narrow = 0;
  u64 wide = narrow;
};
inline constexpr ClassSize kWordSize{4, 8};
inline constexpr ClassSize kSymbolSize{sizeof(Elf32_Sym), sizeof(Elf64_Sym)};
inline constexpr ClassSize kRelocationSize{sizeof(Elf32_Rel), sizeof(Elf64_Rela)};

// Everything about one of them. Only `id` and `header` are required.
struct SyntheticSection {
  struct Header {
    std::string_view name;  // Empty if it has no section header.
    u32 type;               // Where addends are implicit, SHT_RELA becomes SHT_REL and .rela becomes .rel.
    u64 flags;
    ClassSize alignment{1};
    ClassSize entry_size;
    SectionId link = SectionId::none;
  };

  SectionId id;
  Header header;
  SectionId part_of = SectionId::none;
  std::optional<Filler> slots;  // If inputs and symbols get slots in it: what stands between those.
  bool is_in_objects = false;   // -r makes it too.
  // Sets whatever else depends on the link, while it is still empty.
  void (*prepare)(const Program& program, const LayoutKind& kind, OutputSection& section) = nullptr;
  // Whether it is there even when it is empty. The default is only in a padded output, since a patch cannot add it.
  bool (*is_needed)(const Program& program, const Layout& layout) = nullptr;

  // Called once, before there are addresses. Bytes that it leaves in `Placement::tables` are the section's content.
  void (*build)(const Program& program, Placement& placement) = nullptr;
  bool follows_dynamic_symbols = false;  // `build` is called only if the set of those has changed.
  // Asked again after each pass over the addresses. Without it the size is that of its table, or of its slots.
  u64 (*size)(const Program& program, const Layout& layout) = nullptr;

  void (*finish_header)(const Layout& layout, SectionHeader& header) = nullptr;
  void (*write)(const Output& output) = nullptr;
  // What a patch does instead of `write`, if it can do less.
  void (*update)(const Output& output) = nullptr;
};

// All sections with fixed ids, and nothing in them.
Layout empty_layout(const Program& program, const LayoutKind& kind);
// Builds and sizes them.
void build_synthetic_sections(const Program& program, Placement& placement);
void size_synthetic_sections(const Program& program, Layout& layout);
void choose_synthetic_sections(const Program& program, Layout& layout);
void write_synthetic_sections(const Output& output);

// For -r, whose id is a hash of the finished object.
std::vector<u8> build_id_note(const BuildIdStyle& style, Hash digest);
// The digest itself, unless the style asks for a random id.
Hash with_chance(const BuildIdStyle& style, Hash digest);

}  // namespace reweld

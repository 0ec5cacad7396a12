#pragma once

#include "reweld/render/render.h"

// The sections that the linker makes itself. Each has a file in this folder, and a line in `synthetic.cc`.
namespace reweld {

// Everything about one of them. Only `id` and `describe` are required.
struct SyntheticSection {
  SectionId id;
  // Its name, type and so on, while it is empty.
  OutputSection (*describe)(const Program& program, const LayoutKind& kind);
  // Whether it is there even if it is empty. A patch cannot add it, so by default that is so in a padded output.
  bool (*is_needed)(const Program& program, const Layout& layout) = nullptr;

  // Called once, before there are addresses. Bytes that it leaves in `Placement::tables` are the section's content.
  void (*build)(const Program& program, Placement& placement) = nullptr;
  bool follows_dynamic_symbols = false;  // `build` is called only if the set of those has changed.
  // Asked again after each pass over the addresses. Without it the size is that of its table, or of its slots.
  u64 (*size)(const Program& program, const Layout& layout) = nullptr;

  void (*finish_header)(const Layout& layout, SectionHeader& header) = nullptr;
  void (*write)(const Output& output, const Rendering& rendering) = nullptr;
  // What a patch does instead of `write`, if it can do less.
  void (*update)(const Output& output, const Rendering& rendering) = nullptr;
};

// All sections with fixed ids, and nothing in them.
Layout empty_layout(const Program& program, const LayoutKind& kind);
// Builds and sizes them.
void build_synthetic_sections(const Program& program, Placement& placement);
void size_synthetic_sections(const Program& program, Layout& layout);
void choose_synthetic_sections(const Program& program, Layout& layout);
void write_synthetic_sections(const Output& output, const Rendering& rendering);

// These go into the output of -r too.
std::vector<u8> property_note(const Program& program);
std::vector<u8> build_id_note(const BuildIdStyle& style, Hash digest);
// The digest itself, unless the style asks for a random id.
Hash with_chance(const BuildIdStyle& style, Hash digest);

}  // namespace reweld

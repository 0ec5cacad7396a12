#pragma once

#include "reweld/layout/placement.h"
#include "reweld/render/image.h"
#include "reweld/render/sites.h"

namespace reweld {

// An entry of .eh_frame_hdr. Both addresses count from that section.
struct FrameEntry {
  i32 function;
  i32 frame;
  auto operator<=>(const FrameEntry&) const = default;
};

// What rendering an input leaves for later patches.
struct RenderedInput {
  std::vector<Site> sites;         // By symbol.
  std::vector<FrameEntry> frames;  // Sorted.
  bool uses_sizes = false;         // Some site holds a symbol's size.
};

struct Rendering {
  struct Record {
    Key key;
    std::vector<u8> bytes;
  };

  std::vector<RenderedInput> inputs;  // By id.
  std::vector<InputId> size_users;    // All that use sizes, closed ones too. Sorted.
  std::vector<Record> index_records;  // What the debuggers' indexes leave for the next patch.
};

// What rendering works from and into. A whole image is rendered as a patch of an empty one.
struct Output {
  const Program& program;
  const Placement& placement;
  const Layout& old_layout;
  Bytes old_image;
  Image& image;
  const Rendering& rendering;  // Once `render_inputs` has made it.
  const Layout& layout = placement.layout;
  const Evaluator evaluator{program, layout};

  // All blank, if the old image did not have it.
  [[nodiscard]] const OutputSection& old_section(SectionId id) const;
  // Zeroed, to be filled in.
  [[nodiscard]] MutableBytes region(SectionId id, SectionExtent extent) const {
    return image.region(layout[id].offset + extent.offset, extent.size);
  }
  [[nodiscard]] MutableBytes all_of(SectionId id) const { return region(id, {{}, layout[id].size}); }
  [[nodiscard]] u8* entry(SectionId table, u64 index) const {
    return region(table, {SectionOffset{index * layout[table].entry_size}, layout[table].entry_size}).data();
  }
};

// The steps, in order. Of two writes to one place the later counts.

// Copies what has moved from the old image, and mends the dynamic relocations of closed inputs.
void carry_over(const Output& output);
void fill_unused_space(const Output& output);
Rendering render_inputs(const Output& output, Problems& problems);
// --branch-to-branch and --optimize-bb-jumps, in a one-shot link.
void shorten_branches(const Output& output);
// Stores again the sites in closed inputs whose symbols moved or changed their size, and adds those to `size_users`.
void rewrite_stored_sites(const Output& output, Rendering& rendering);
void cover_chain_gaps(const Output& output);

// What the steps above are made of.

// Calls `render(part, i)` on all threads. What it writes into `part` counts as written in the order of `i`.
void render_in_parallel(const Output& output, size_t count, const std::function<void(const Output&, size_t)>& render);
RenderedInput render_object(const Output& output, const OpenInput& input, Problems& problems);
// As both symbol tables have it, but for its name.
ElfSymbol symbol_table_entry(const Output& output, SymbolId id);
void render_local_symbols(const Output& output, const OpenInput& input);
// The zeroed bytes for a contribution's content, with its slack filled. Null if it has none in the file.
u8* claim_slot(const Output& output, const Contribution& contribution);
void repeat_pattern(MutableBytes bytes, std::string_view pattern);
// Fills zeroed bytes with the section's filler.
void fill(const Program& program, const Layout& layout, const OutputSection& section, MutableBytes bytes);
void fill(const Output& output, SectionId id, SectionExtent extent);
// Copies some of an input's .eh_frame records end to end, each FDE pointing to its CIE's new place. Calls
// `copied(record, offset)` after each.
void copy_frames(const OpenInput& input, std::span<const u32> records, u8* to,
                 const std::function<void(const FrameRecord&, u32)>& copied);

}  // namespace reweld

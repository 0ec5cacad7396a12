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
  std::vector<RenderedInput> inputs;  // By id.
  std::vector<InputId> size_users;    // All that use sizes, closed ones too. Sorted.
};

// Renders a whole image. Relocations that overflow are reported, and ErrorsReported is thrown.
Rendering render(const Program& program, const Placement& placement, Image& image, Diagnostics& diagnostics,
                 TimeTrace& trace);

// The parts, which a patch applies to what changed.

Rendering render_inputs(const Program& program, const Placement& placement, Image& image, Problems& problems);
RenderedInput render_object(const Program& program, const Placement& placement, const OpenInput& input, Image& image,
                            Problems& problems);
void render_local_symbols(const Program& program, const Placement& placement, const OpenInput& input, Image& image);
void render_symbol_entries(const Program& program, const Layout& layout, const Evaluator& evaluator, SymbolId id,
                           Image& image);
// The tables in `dynamic_tables`, with all of .dynsym.
void render_dynamic_tables(const Program& program, const Placement& placement, Image& image);
// The file's headers, and the small tables that are written whole every time.
void render_headers(const Program& program, const Layout& layout, Image& image, u64 relative_count);
void render_frame_index_header(const Layout& layout, Image& image);
// With only the fields that the header and all entries share.
PltEntry plt_header_of(const Program& program, const Layout& layout);

// The zeroed bytes for a contribution's content, with its slack filled. Null if it has none in the file.
u8* claim_slot(const Program& program, const Layout& layout, const Contribution& contribution, Image& image);
// Fills zeroed bytes with the section's filler.
void fill(const Program& program, const Layout& layout, const OutputSection& section, MutableBytes bytes);
void fill(const Program& program, const Layout& layout, const OutputSection& section, Extent extent, Image& image);

}  // namespace reweld

#include "reweld/render/render.h"

#include <algorithm>

#include "reweld/errors/errors.h"
#include "reweld/layout/contents.h"
#include "reweld/render/chain_gaps.h"

namespace reweld {
namespace {

void render_copies(const Program& program, const Placement& placement, const OpenInput& input, Image& image) {
  if (input.copies.empty()) return;
  const Layout& layout = placement.layout;
  u8* next = claim_slot(program, layout, *placement[input.id].find(Content::dynamic_relocations), image);
  for (const Contribution& contribution : placement[input.id].contributions) {
    if (contribution.content != Content::copy) continue;
    claim_slot(program, layout, contribution, image);
    const SymbolId leader = input.uses[input.copies[contribution.index].leader].symbol;
    program.arch.elf_class.write(
        next, Relocation{placement.address_of(contribution), program.arch.dynamic.copy, layout[leader].dynamic});
    next += program.arch.elf_class.relocation_size();
  }
}

void render_resolving_got_relocations(const Program& program, const Placement& placement, const OpenInput& input,
                                      Image& image) {
  const Contribution* contribution = placement[input.id].find(Content::resolving_got_relocations);
  if (contribution == nullptr) return;
  const Layout& layout = placement.layout;
  u8* next = claim_slot(program, layout, *contribution, image);
  for (const SymbolId id : resolved_got_entries(program, input)) {
    program.arch.elf_class.write(next, Relocation{layout[SectionId::got].address + layout[id].got,
                                                  program.arch.dynamic.got_entry, layout[id].dynamic});
    next += program.arch.elf_class.relocation_size();
  }
}

void render_linker_parts(const Program& program, const Placement& placement, Image& image) {
  const std::string signature = linker_signature(placement.layout);
  for (const auto& [content, bytes] : {std::pair(Content::signature, as_bytes(signature)),
                                       std::pair(Content::filler_abbreviation, Bytes(kFillerAbbreviation))}) {
    const Contribution* contribution = placement[InputId::linker].find(content);
    if (u8* to = contribution != nullptr ? claim_slot(program, placement.layout, *contribution, image) : nullptr)
      copy_bytes(to, bytes);
  }
}

void fill_unused_space(const Program& program, const Layout& layout, Image& image) {
  for (const OutputSection& section : layout.sections) {
    if (!section.present) continue;
    if (section.packing == Packing::dense) fill(program, layout, section, {0, section.size}, image);
    for (const Extent hole : section.holes) fill(program, layout, section, hole, image);
    if (section.padded) fill(program, layout, section, {section.size, section.capacity - section.size}, image);
  }
}

void render_scripted_bytes(const Layout& layout, Image& image) {
  if (!layout.scripted) return;
  for (const auto& [section, extent, pattern] : layout.scripted->fills) {
    const MutableBytes bytes = image.region(layout[section].offset + extent.offset, extent.size);
    for (u64 at = 0; at < bytes.size(); at++) bytes[at] = pattern[at % pattern.size()];
  }
}

void cover_chains(const Program& program, const Layout& layout, Image& image) {
  for (const SectionId id : layout.ids()) {
    if (layout[id].packing != Packing::chain || !layout.kind.padded) continue;
    const RunList& run_list = layout.runs(id);
    const std::vector<ChainGap> gaps = gaps_of(layout, id);
    for (size_t i = 0; i < run_list.size(); i++) {
      if (gaps[i].size != 0) cover_gap(program, layout, layout[id], run_list[i], gaps[i], image);
    }
  }
}

void render_frame_index(const Program& program, const Layout& layout, const Rendering& rendering, Image& image) {
  std::vector<FrameEntry> entries;
  for (const InputId id : program.inputs.in_order()) {
    const std::vector<FrameEntry>& frames = rendering.inputs[index_of(id)].frames;
    entries.insert(entries.end(), frames.begin(), frames.end());
  }
  // They are nearly in order, which a merge sort profits from.
  std::ranges::stable_sort(entries);
  if (!entries.empty()) image.put(layout[SectionId::frame_index].offset + kFrameIndexHeaderSize, bytes_of_all(entries));
}

// The loader takes a fast path for leading relative relocations, and remembers the symbol that it looked up last.
// Those that run a resolver come last, and stay in link order as they do in a padded table.
u64 sort_dynamic_relocations(const Program& program, const Layout& layout, Image& image) {
  const ElfClass elf_class = program.arch.elf_class;
  const OutputSection& section = layout[SectionId::dynamic_relocations];
  const MutableBytes bytes = image.region(section.offset, section.size);
  std::vector<Relocation> others;
  u64 count = 0;
  for (u64 at = 0; at < bytes.size(); at += section.entry_size) {
    const Relocation relocation = elf_class.read_relocation(&bytes[at]);
    relocation.type == program.arch.dynamic.relative ? elf_class.write(&bytes[count++ * section.entry_size], relocation)
                                                     : others.push_back(relocation);
  }
  std::ranges::stable_sort(others, {}, [&](const Relocation& relocation) -> u32 {
    const bool resolves = relocation.symbol != 0 &&
                          is_resolved_by_name(program.symbols[layout.dynamic_symbols[relocation.symbol - 1]].traits);
    return resolves ? UINT32_MAX : relocation.symbol;
  });
  for (u64 i = 0; i < others.size(); i++) elf_class.write(&bytes[(count + i) * section.entry_size], others[i]);
  return count;
}

// A compact output's build id comes from its bytes, so that it is the same wherever they are.
void derive_build_id(const Program& program, const Layout& layout, Image& image) {
  constexpr u64 kChunk = kMiB;
  const OutputSection& note = layout[SectionId::build_id_note];
  if (!note.present || program.options.build_id.kind != BuildIdStyle::Kind::digest) return;
  image.put(note.offset, build_id_note(program.options.build_id, {}));
  const Bytes bytes = image.bytes();
  std::vector<Hash> hashes((bytes.size() + kChunk - 1) / kChunk);
  program.workers.for_each(hashes.size(), [&](size_t i) {
    hashes[i] = hash_bytes(bytes.subspan(i * kChunk, std::min(kChunk, bytes.size() - i * kChunk)));
  });
  image.put(note.offset, build_id_note(program.options.build_id, hash_bytes(bytes_of_all(hashes))));
}

}  // namespace

Rendering render_inputs(const Program& program, const Placement& placement, Image& image, Problems& problems) {
  Rendering rendering{std::vector<RenderedInput>(program.inputs.size())};
  const std::vector<const OpenInput*> inputs = program.rendered();
  program.workers.for_each(inputs.size(), [&](size_t i) {
    const OpenInput& input = *inputs[i];
    if (input.object) rendering.inputs[index_of(input.id)] = render_object(program, placement, input, image, problems);
    render_copies(program, placement, input, image);
    render_resolving_got_relocations(program, placement, input, image);
    render_local_symbols(program, placement, input, image);
    if (input.object && image.is_whole()) program.inputs.let_go(input.id);
  });
  render_linker_parts(program, placement, image);
  for (u32 index = 0; index < rendering.inputs.size(); index++) {
    if (rendering.inputs[index].uses_sizes) rendering.size_users.push_back(InputId{index});
  }
  return rendering;
}

Rendering render(const Program& program, const Placement& placement, Image& image, Diagnostics& diagnostics,
                 TimeTrace& trace) {
  const Layout& layout = placement.layout;
  Rendering rendering;
  {
    const auto span = trace.span("render inputs");
    fill_unused_space(program, layout, image);
    render_scripted_bytes(layout, image);
    Problems problems;
    rendering = render_inputs(program, placement, image, problems);
    stop_if_any(problems, program, diagnostics);
    cover_chains(program, layout, image);
  }
  const auto span = trace.span("render tables");
  const Evaluator evaluator(program, layout);
  program.symbols.for_each_touched(program.workers,
                                   [&](SymbolId id) { render_symbol_entries(program, layout, evaluator, id, image); });
  render_dynamic_tables(program, placement, image);
  render_frame_index(program, layout, rendering, image);
  render_headers(program, layout, image, layout.kind.padded ? 0 : sort_dynamic_relocations(program, layout, image));
  if (!layout.kind.padded) derive_build_id(program, layout, image);
  return rendering;
}

}  // namespace reweld

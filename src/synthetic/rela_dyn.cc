// .rela.dyn. Inputs and GOT entries write their own relocations into it. The loader takes a fast path through leading
// relative ones, and those that run an IFUNC's resolver must come last, since that may read whatever the others
// relocate. A compact table is sorted to that end. A padded one has three parts instead, of which only a full link
// fills the first.

#include "sections.h"

namespace reweld {
namespace {

// Moves the relative relocations to the table's start, and returns the others.
std::vector<Relocation> keep_relative(const Arch& arch, MutableBytes table) {
  const u64 each = arch.elf_class.relocation_size();
  std::vector<Relocation> others;
  for (u64 at = 0; at < table.size(); at += each) {
    const Relocation relocation = arch.elf_class.read_relocation(&table[at]);
    relocation.type == arch.dynamic.relative ? arch.elf_class.write(&table[at - others.size() * each], relocation)
                                             : others.push_back(relocation);
  }
  return others;
}

// The loader also remembers the symbol that it looked up last. Those that run a resolver stay in link order.
void sort_dynamic_relocations(const Output& output) {
  if (output.layout.kind.padded) return;
  const Program& program = output.program;
  const ElfClass elf_class = program.arch.elf_class;
  const u64 each = elf_class.relocation_size();
  const MutableBytes bytes = output.all_of(SectionId::dynamic_relocations);
  constexpr u64 kBatch = 8192;
  const u64 total = bytes.size() / each;
  std::vector<std::vector<Relocation>> others_by_batch((total + kBatch - 1) / kBatch);
  const auto batch = [&](size_t i) {
    return bytes.subspan(i * kBatch * each, std::min(kBatch, total - i * kBatch) * each);
  };
  program.workers.for_each(others_by_batch.size(),
                           [&](size_t i) { others_by_batch[i] = keep_relative(program.arch, batch(i)); });
  std::vector<Relocation> others;
  u64 count = 0;
  for (size_t i = 0; i < others_by_batch.size(); i++) {
    const u64 kept = batch(i).size() / each - others_by_batch[i].size();
    std::memmove(&bytes[count * each], batch(i).data(), kept * each);
    count += kept;
    others.insert(others.end(), others_by_batch[i].begin(), others_by_batch[i].end());
  }
  std::ranges::stable_sort(others, {}, [&](const Relocation& relocation) -> u32 {
    const bool resolves =
        relocation.symbol != 0 &&
        is_resolved_by_name(
            program.symbols[output.placement.new_dynamic_symbols[relocation.symbol - 1].facts.symbol].traits);
    return resolves ? UINT32_MAX : relocation.symbol;
  });
  for (const Relocation& relocation : others) elf_class.write(&bytes[count++ * each], relocation);
}

}  // namespace

AddressRange dynamic_relocation_table(const Layout& layout) {
  const OutputSection& middle = layout[SectionId::dynamic_relocations];
  // A fresh layout has no capacities yet, and after a patch the size may be less.
  const u64 leading =
      std::max(layout[SectionId::relative_relocations].size, layout[SectionId::relative_relocations].capacity);
  return {middle.address - leading,
          leading + std::max(middle.size, middle.visible_size()) + layout[SectionId::resolving_relocations].size};
}

u64 leading_relative_relocations(const Output& output) {
  const Arch& arch = output.program.arch;
  const u64 each = arch.elf_class.relocation_size();
  if (output.layout.kind.padded) return output.layout[SectionId::relative_relocations].capacity / each;
  const MutableBytes bytes = output.all_of(SectionId::dynamic_relocations);
  u64 count = bytes.size() / each;
  while (count != 0 && arch.elf_class.read_relocation(&bytes[(count - 1) * each]).type != arch.dynamic.relative)
    count--;
  return count;
}

const SyntheticSection kRelativeRelocations{
    .id = SectionId::relative_relocations,
    .header = {"", SHT_PROGBITS, SHF_ALLOC, kWordSize, kRelocationSize},
    .part_of = SectionId::dynamic_relocations,
    .slots = Filler::relocation,
    .prepare = [](const Program&, const LayoutKind& kind, OutputSection& section) { section.padded = kind.padded; },
    .is_needed = if_padded_and_dynamic,
};

const SyntheticSection kDynamicRelocations{
    .id = SectionId::dynamic_relocations,
    .header = {".rela.dyn", SHT_RELA, SHF_ALLOC, kWordSize, kRelocationSize, SectionId::dynamic_symbols},
    .slots = Filler::relocation,
    .is_needed = if_padded_and_dynamic,
    // The loader walks over the reserve to reach the last part.
    .build =
        [](const Program&, Placement& placement) {
          placement.layout[SectionId::dynamic_relocations].padded =
              placement.layout[SectionId::resolving_relocations].size != 0;
        },
    .finish_header =
        [](const Layout& layout, SectionHeader& header) {
          const AddressRange table = dynamic_relocation_table(layout);
          header.offset -= header.address - raw(table.start);
          header.address = raw(table.start);
          header.size = table.size;
        },
    .write = sort_dynamic_relocations,
};

const SyntheticSection kResolvingRelocations{
    .id = SectionId::resolving_relocations,
    .header = {"", SHT_PROGBITS, SHF_ALLOC, kWordSize, kRelocationSize},
    .part_of = SectionId::dynamic_relocations,
    .slots = Filler::relocation,
    .prepare = [](const Program&, const LayoutKind&, OutputSection& section) { section.packing = Packing::dense; },
    .is_needed = [](const Program& program,
                    const Layout& layout) { return layout.kind.padded && program.options.is_shared_library(); },
};

}  // namespace reweld

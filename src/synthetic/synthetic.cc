#include "reweld/layout/default_layout.h"
#include "sections.h"

namespace reweld {
namespace {

std::vector<const SyntheticSection*> sections_made_for(const Program& program) {
  std::vector<const SyntheticSection*> made;
  std::ranges::copy_if(synthetic_sections(), std::back_inserter(made), [&](const SyntheticSection* synthetic) {
    return synthetic->is_in_objects || !program.options.is_relocatable();
  });
  return made;
}

}  // namespace

std::span<const SyntheticSection* const> synthetic_sections() {
  static constexpr std::array kAll{
      &kInterpreter, &kPropertyNote, &kPackageNote,
      // Each of these builds on those before it.
      &kDynamicStrings, &kDynamicSymbols, &kGnuHash, &kSysvHash, &kVersionDefinitions, &kVersionNeeds, &kSymbolVersions,
      &kGot, &kPlt, &kPltCalls, &kPltGot, &kPltRelocations, &kFrames, &kFrameIndex, &kStackFrames, &kLocalSymbols,
      &kGlobalSymbols, &kSymbolStrings, &kDebugNames, &kGdbIndex,
      // Behind all that add dynamic relocations.
      &kRelativeRelocations, &kDynamicRelocations, &kResolvingRelocations, &kPackedRelocations,
      // These describe the others, and the build id may be a hash of them all.
      &kDynamicSection, &kFileHeader, &kSectionNames, &kSectionHeaders, &kBuildIdNote};
  return kAll;
}

Layout empty_layout(const Program& program, const LayoutKind& kind) {
  Layout layout;
  layout.kind = kind;
  layout.sections = default_sections(program, kind.padded);
  for (const SyntheticSection* synthetic : synthetic_sections()) {
    const SyntheticSection::Header& header = synthetic->header;
    const auto in_class = [&](ClassSize size) { return program.arch.elf_class.is_wide() ? size.wide : size.narrow; };
    OutputSection& section = layout[synthetic->id];
    section = {{.type = header.type,
                .flags = header.flags,
                .alignment = in_class(header.alignment),
                .entry_size = in_class(header.entry_size),
                .packing = synthetic->slots ? Packing::slots : Packing::table,
                .filler = synthetic->slots.value_or(Filler::zeros),
                .has_header = !header.name.empty(),
                .is_synthetic = true,
                .relro = section.relro,
                .part_of = synthetic->part_of},
               std::string(header.name)};
    if (header.type == SHT_RELA && !program.arch.elf_class.has_addends()) {
      section.type = SHT_REL;
      section.name.erase(std::string_view(".rel").size(), 1);
    }
  }
  for (const SyntheticSection* synthetic : sections_made_for(program)) {
    if (synthetic->prepare != nullptr) synthetic->prepare(program, kind, layout[synthetic->id]);
  }
  return layout;
}

void build_synthetic_sections(const Program& program, Placement& placement) {
  placement.has_new_dynamic_symbols = program.is_dynamic && dynamic_symbols_changed(program, placement.layout);
  for (const SyntheticSection* synthetic : sections_made_for(program)) {
    if (synthetic->build != nullptr && (placement.has_new_dynamic_symbols || !synthetic->follows_dynamic_symbols))
      synthetic->build(program, placement);
  }
  for (const auto& [id, bytes] : placement.tables) placement.layout[id].size = bytes.size();
  size_synthetic_sections(program, placement.layout);
}

void size_synthetic_sections(const Program& program, Layout& layout) {
  for (const SyntheticSection* synthetic : sections_made_for(program)) {
    if (synthetic->size != nullptr) layout[synthetic->id].size = synthetic->size(program, layout);
  }
}

void choose_synthetic_sections(const Program& program, Layout& layout) {
  for (const SyntheticSection* synthetic : sections_made_for(program)) {
    const bool is_needed = synthetic->is_needed != nullptr ? synthetic->is_needed(program, layout) : layout.kind.padded;
    layout[synthetic->id].present = is_needed;
  }
  for (OutputSection& section : layout.sections) section.present = section.present || section.size != 0;
}

void write_synthetic_sections(const Output& output) {
  for (const auto& [id, bytes] : output.placement.tables) {
    if (output.layout[id].present) output.image.put(output.layout[id].offset, bytes);
  }
  for (const SyntheticSection* synthetic : synthetic_sections()) {
    const auto write = !output.image.is_whole() && synthetic->update != nullptr ? synthetic->update : synthetic->write;
    if (write != nullptr && output.layout[synthetic->id].present) write(output);
  }
}

}  // namespace reweld

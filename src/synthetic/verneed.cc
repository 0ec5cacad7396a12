// .gnu.version_r: for each library, the versions that the imports come from.

#include "sections.h"

namespace reweld {
namespace {

struct NeededLibrary {
  InputId id;
  u32 name;
  std::map<std::string_view, u16> versions;
};

// glibc has a version for each feature that its older loaders lack or get wrong, so that those refuse the program.
void need_loader_features(const Program& program, std::span<const DynamicSymbol> symbols, NeededLibrary& libc) {
  const Options& options = program.options;
  const LoaderVersions& target = program.arch.loader_versions;
  const std::vector<std::string>& offered = program.inputs.file_of(libc.id).dynamic().versions;
  auto need = [&](std::string_view version, bool is_used, std::optional<bool> is_asked_for) {
    if (is_used && !version.empty() && is_asked_for.value_or(std::ranges::find(offered, version) != offered.end()))
      libc.versions[version];
  };
  need("GLIBC_ABI_DT_RELR", options.pack_relative_relocations, true);
  need(target.marked_plt, options.protections.marked_plt, true);
  need(target.descriptors, program.demands.thread_descriptors, options.tag_thread_descriptors);
  need(target.thread_calls, std::ranges::count(symbols, target.thread_call, &DynamicSymbol::name) != 0,
       options.tag_thread_calls);
}

void need_versions(const Program& program, Placement& placement) {
  Layout& layout = placement.layout;
  std::vector<NeededLibrary> needed;
  for (const InputId id : needed_libraries(program))
    needed.push_back({id, static_cast<u32>(layout.library_names[needed.size()].value)});
  std::vector<std::pair<DynamicSymbol*, const u16*>> imports;
  for (DynamicSymbol& entry : placement.new_dynamic_symbols) {
    if (entry.facts.library == InputId::none) continue;
    const InputFile& file = program.inputs.file_of(entry.facts.library);
    if (entry.facts.version == 0 && !(program.options.version_imports && file.dynamic().versions.empty())) continue;
    NeededLibrary& library = *std::ranges::find(needed, entry.facts.library, &NeededLibrary::id);
    const std::string_view version =
        entry.facts.version != 0 ? file.dynamic().versions[entry.facts.version] : file.needed_name();
    imports.emplace_back(&entry, &library.versions[version]);
  }
  for (NeededLibrary& library : needed) {
    if (program.inputs.file_of(library.id).dynamic().soname.starts_with("libc.so."))
      need_loader_features(program, placement.new_dynamic_symbols, library);
  }
  std::erase_if(needed, [](const NeededLibrary& library) { return library.versions.empty(); });
  layout.version_need_count = needed.size();

  std::vector<u8>& table = placement.tables[SectionId::version_needs];
  u16 next_index = std::max<u32>(layout.version_definition_count, VER_NDX_GLOBAL) + 1;
  for (NeededLibrary& library : needed) {
    const u32 size = sizeof(Elf64_Verneed) + library.versions.size() * sizeof(Elf64_Vernaux);
    append_bytes(table,
                 bytes_of(Elf64_Verneed{VER_NEED_CURRENT, static_cast<u16>(library.versions.size()), library.name,
                                        sizeof(Elf64_Verneed), &library == &needed.back() ? 0 : size}));
    for (auto& [name, index] : library.versions) {
      index = next_index++;
      const u32 next = name == library.versions.rbegin()->first ? 0 : sizeof(Elf64_Vernaux);
      append_bytes(table,
                   bytes_of(Elf64_Vernaux{sysv_hash(name), 0, index, add_dynamic_string(placement, name), next}));
    }
  }
  for (const auto& [entry, index] : imports) entry->version = *index;
}

}  // namespace

const SyntheticSection kVersionNeeds{
    .id = SectionId::version_needs,
    .header = {".gnu.version_r", SHT_GNU_verneed, SHF_ALLOC, kWordSize, {}, SectionId::dynamic_strings},
    .is_needed = if_padded_and_dynamic,
    .build = need_versions,
    .follows_dynamic_symbols = true,
    .finish_header = [](const Layout& layout, SectionHeader& header) { header.info = layout.version_need_count; },
};

}  // namespace reweld

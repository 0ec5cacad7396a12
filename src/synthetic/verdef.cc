// .gnu.version_d: the output's own name, the versions of its script, and those that only `name@VERSION` symbols bring.

#include "reweld/base/files.h"
#include "reweld/resolve/steps.h"
#include "sections.h"

namespace reweld {
namespace {

// Tools know a version's own symbol by its sharing the string.
u32 string_for_version(const Program& program, Placement& placement, std::string_view name) {
  const std::optional<SymbolId> id = program.symbols.find(concat(name, "@@", name));
  const u32 dynamic = id ? placement.layout[*id].dynamic : 0;
  return dynamic != 0 ? placement.layout.dynamic_places[dynamic - 1].name : add_dynamic_string(placement, name);
}

std::vector<VersionDefinition> number_versions(const Program& program, std::span<DynamicSymbol> symbols) {
  std::vector<VersionDefinition> versions = program.options.version_script.versions();
  std::map<std::string_view, u16> implicit;
  for (const DynamicSymbol& entry : symbols) {
    if (entry.facts.implicit_version != 0) implicit[implicit_version_of(program, entry.facts.symbol)];
  }
  for (auto& [name, index] : implicit) {
    index = versions.size() + 2;
    versions.push_back({std::string(name)});
  }
  for (DynamicSymbol& entry : symbols) {
    if (entry.facts.is_defined) entry.version = entry.facts.version;
    if (entry.facts.implicit_version != 0)
      entry.version = (entry.version & kHiddenVersion) | implicit[implicit_version_of(program, entry.facts.symbol)];
  }
  return versions;
}

void define_versions(const Program& program, Placement& placement) {
  const Options& options = program.options;
  std::vector<VersionDefinition> versions = number_versions(program, placement.new_dynamic_symbols);
  if (!versions.empty())
    versions.insert(versions.begin(),
                    {options.soname.empty() ? std::string(file_name_of(options.output)) : options.soname});
  placement.layout.version_definition_count = versions.size();
  std::vector<u8>& table = placement.tables[SectionId::version_definitions];
  for (size_t i = 0; i < versions.size(); i++) {
    std::vector<std::string> names = versions[i].parents;
    names.insert(names.begin(), versions[i].name);
    const u32 size = sizeof(Elf64_Verdef) + names.size() * sizeof(Elf64_Verdaux);
    append_bytes(table,
                 bytes_of(Elf64_Verdef{VER_DEF_CURRENT, static_cast<u16>(i == 0 ? VER_FLG_BASE : 0),
                                       static_cast<u16>(i + 1), static_cast<u16>(names.size()), sysv_hash(names[0]),
                                       sizeof(Elf64_Verdef), i + 1 == versions.size() ? 0 : size}));
    for (const std::string& name : names) {
      append_bytes(table, bytes_of(Elf64_Verdaux{string_for_version(program, placement, name),
                                                 &name == &names.back() ? 0 : u32{sizeof(Elf64_Verdaux)}}));
    }
  }
}

}  // namespace

const SyntheticSection kVersionDefinitions{
    .id = SectionId::version_definitions,
    .header = {".gnu.version_d", SHT_GNU_verdef, SHF_ALLOC, kWordSize, {}, SectionId::dynamic_strings},
    .is_needed = if_padded_and_dynamic,
    .build = define_versions,
    .follows_dynamic_symbols = true,
    .finish_header = [](const Layout& layout, SectionHeader& header) { header.info = layout.version_definition_count; },
};

}  // namespace reweld

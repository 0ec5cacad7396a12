// .gnu.version: the index of each dynamic symbol's version.

#include "sections.h"

namespace reweld {
namespace {

void list_symbol_versions(const Program& /*program*/, Placement& placement) {
  std::vector<u8>& table = placement.tables[SectionId::symbol_versions];
  if (placement.layout.version_need_count + placement.layout.version_definition_count == 0) return;
  append_bytes(table, bytes_of(u16{VER_NDX_LOCAL}));
  for (const DynamicSymbol& symbol : placement.new_dynamic_symbols) append_bytes(table, bytes_of(symbol.version));
}

}  // namespace

const SyntheticSection kSymbolVersions{
    .id = SectionId::symbol_versions,
    .header = {".gnu.version", SHT_GNU_versym, SHF_ALLOC, {2}, {2}, SectionId::dynamic_symbols},
    .is_needed = if_padded_and_dynamic,
    .build = list_symbol_versions,
    .follows_dynamic_symbols = true,
};

}  // namespace reweld

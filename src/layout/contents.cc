#include "reweld/layout/contents.h"

#include "reweld/scan/relocation_rule.h"

namespace reweld {
namespace {

bool is_listed(const Options& options, const OpenInput& input, u32 index) {
  const ElfSymbol& symbol = input.object->symbols()[index];
  const u32 section = input.object->section_of(index);
  if (symbol.type() == STT_SECTION || !(symbol.is_absolute() || input.is_live(section) || input.is_folded(section)))
    return false;
  const std::string_view name = input.object->symbol_name(index);
  if (!name.starts_with(".L") || options.discard_locals == DiscardLocals::none) return !name.empty();
  // An assembler keeps the labels of merged pieces for the linker's sake, and others only on request.
  return options.discard_locals == DiscardLocals::merged && (input.object->sections()[section].flags & SHF_MERGE) == 0;
}

}  // namespace

bool is_needless_marker(const Program& program, const ObjectFile& object, u32 symbol) {
  const std::string_view marker = program.arch.data_marker;
  // A script may put data among the code.
  return !marker.empty() && !program.options.chooses_addresses() && symbol < object.first_global() &&
         (object.sections()[object.section_of(symbol)].flags & SHF_EXECINSTR) == 0 &&
         has_section_prefix(object.symbol_name(symbol), marker);
}

void for_each_local_symbol(const Program& program, const OpenInput& input,
                           const std::function<void(const LocalSymbol&)>& visit) {
  const Options& options = program.options;
  if (options.strip == Strip::all || input.library != nullptr) return;
  const auto offer = [&](const LocalSymbol& symbol) {
    if (!options.retained_symbols || options.retained_symbols->matches(symbol.name)) visit(symbol);
  };
  if (input.object && options.discard_locals != DiscardLocals::all) {
    for (u32 i = 1; i < input.object->first_global(); i++) {
      if (is_listed(options, input, i) && !is_needless_marker(program, *input.object, i))
        offer({input.local_name(i), i, kNoUse});
    }
  }
  for (u32 use = 0; use < input.uses.size(); use++) {
    if (!program.wins(input, use)) continue;
    const SymbolId id = input.uses[use].symbol;
    const Symbol& symbol = program.symbols[id];
    if (!symbol.is(Trait::local) || !symbol.live || symbol.is(Trait::alias) || symbol.definition.use != use) continue;
    // A section's boundary moves without this object being open, so it cannot be listed here.
    if (symbol.is(Trait::provided) && (input.object || !symbol.is(Trait::referenced))) continue;
    offer({program.symbols.name(id), 0, use});
  }
}

void encode_packed_relocations(std::span<const SectionPlace> sorted, u64 word_size,
                               const std::function<void(u32, u64)>& emit) {
  const u64 bitmap_span = (8 * word_size - 1) * word_size;
  for (size_t i = 0; i < sorted.size();) {
    const u32 section = sorted[i].section;
    emit(section, sorted[i].offset);
    for (u64 base = sorted[i++].offset + word_size;; base += bitmap_span) {
      u64 bitmap = 0;
      for (; i < sorted.size() && sorted[i].section == section && sorted[i].offset - base < bitmap_span; i++) {
        bitmap |= u64{2} << ((sorted[i].offset - base) / word_size);
      }
      if (bitmap == 0) break;
      emit(section, bitmap | 1);
    }
  }
}

std::vector<SymbolId> resolved_got_entries(const Program& program, const OpenInput& input) {
  std::vector<SymbolId> ids;
  if (!program.options.is_shared_library() || (input.object && !program.inputs[input.id].demands.gnu_abi)) return ids;
  for (u32 use = 0; use < input.uses.size(); use++) {
    const Symbol& symbol = program.symbols[input.uses[use].symbol];
    if (is_resolved_by_name(symbol.traits) && symbol.needs.has(Role::got_address) && program.wins(input, use))
      ids.push_back(input.uses[use].symbol);
  }
  return ids;
}

std::string linker_signature(const Layout& layout) {
  return concat("Linker: reweld " REWELD_VERSION,
                layout.kind.padded ? " (incremental: padded for patches; link one-shot for a release)" : "");
}

}  // namespace reweld

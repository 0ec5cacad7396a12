#include <utility>

#include "reweld/elf/llvm_tables.h"

namespace reweld {
namespace {

constexpr u32 kSectionAddressSignificance = 0x6fff4c03;
constexpr u32 kSectionCallGraph = 0x6fff4c09;

u32 checked_symbol(const ObjectFile& object, u32 section, u64 symbol) {
  if (symbol >= object.symbols().size())
    object.reject(object.section_name(section), " names a symbol that does not exist");
  return symbol;
}

// These have no addends on any target, so the object may have passed over them.
std::vector<Relocation> call_graph_relocations(const ObjectFile& object, u32 section) {
  std::vector<Relocation> found(object.relocations(section).begin(), object.relocations(section).end());
  for (u32 i = 1; i < object.sections().size() && found.empty() && object.elf_class().is_wide(); i++) {
    if (object.sections()[i].type != SHT_REL || object.sections()[i].info != section) continue;
    for (Bytes rest = object.stored_bytes(i); rest.size() >= sizeof(Elf64_Rel); rest = rest.subspan(sizeof(Elf64_Rel)))
      found.push_back({.symbol = static_cast<u32>(ELF64_R_SYM(load<Elf64_Rel>(rest.data()).r_info))});
  }
  return found;
}

}  // namespace

// The section lists indices in LEB128. A tool that does not know it renumbers the symbols, and clears its link.
std::optional<std::vector<u32>> symbols_with_significant_addresses(const ObjectFile& object) {
  const u32 section = object.find_section(kSectionAddressSignificance);
  if (section == 0 || object.sections()[section].link == 0) return std::nullopt;
  std::vector<u32> symbols;
  u64 symbol = 0;
  u32 shift = 0;
  for (const u8 byte : object.contents(section)) {
    symbol |= u64{byte & 0x7fU} << shift;
    shift = byte < 0x80 ? 0 : shift + 7;
    if (shift == 0) symbols.push_back(checked_symbol(object, section, std::exchange(symbol, 0)));
    if (shift > 32) break;
  }
  if (shift != 0) object.reject(object.section_name(section), " is malformed");
  return symbols;
}

// The section holds the counts, and each has two relocations that name the functions.
std::vector<ProfiledCall> profiled_calls(const ObjectFile& object) {
  const u32 section = object.find_section(kSectionCallGraph);
  if (section == 0) return {};
  const Bytes counts = object.contents(section);
  const std::vector<Relocation> names = call_graph_relocations(object, section);
  if (names.empty()) return {};  // `strip` may have removed them.
  if (names.size() % 2 != 0 || names.size() / 2 * sizeof(u64) != counts.size())
    object.reject(object.section_name(section), " does not match its relocations");
  std::vector<ProfiledCall> calls;
  for (size_t i = 0; i < names.size() / 2; i++) {
    calls.push_back({checked_symbol(object, section, names[2 * i].symbol),
                     checked_symbol(object, section, names[2 * i + 1].symbol), load<u64>(&counts[i * sizeof(u64)])});
  }
  return calls;
}

}  // namespace reweld

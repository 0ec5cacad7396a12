#include "reweld/resolve/linker_symbols.h"

#include <algorithm>
#include <cstdlib>

namespace reweld {

std::vector<LinkerSymbol> linker_symbols(const Arch& arch) {
  std::vector symbols(kLinkerSymbols.begin(), kLinkerSymbols.end());
  for (const SymbolAlias& alias : arch.symbol_aliases) {
    symbols.push_back(*std::ranges::find(kLinkerSymbols, alias.original, &LinkerSymbol::name));
    symbols.back().name = alias.name;
  }
  return symbols;
}

bool is_c_identifier(std::string_view name) {
  auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  auto is_allowed = [&](char c) { return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_allowed);
}

std::string_view entry_name(const Options& options) {
  return options.entry ? std::string_view(*options.entry) : "_start";
}

std::optional<u64> entry_address(const Options& options) {
  if (!options.entry || options.entry->empty()) return std::nullopt;
  char* end = nullptr;
  const u64 address = std::strtoull(options.entry->c_str(), &end, 0);
  return *end == '\0' ? std::optional(address) : std::nullopt;
}

}  // namespace reweld

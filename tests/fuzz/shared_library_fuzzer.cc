#include "reweld/elf/shared_library.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  const SharedLibrary library("input", input);
  for (const LibrarySymbol& symbol : library.symbols()) {
    touch(symbol.name);
    if (symbol.defined && symbol.version != 0) touch(library.versions().at(symbol.version));
    if (symbol.defined) touch(library.symbols().at(symbol.first_alias).name);
  }
  for (const ElfFile::SymbolWarning& warning : library.symbol_warnings()) touch(warning.text);
  std::ignore = library.interface_hash();
}

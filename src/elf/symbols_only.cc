#include "reweld/elf/symbols_only.h"
#include "reweld/elf/elf_file.h"

namespace reweld {
namespace {

class SymbolSource : public ElfFile {
 public:
  using ElfFile::ElfFile;

  void copy_symbols(ObjectBuilder& object) {
    const u32 table = find_section(SHT_SYMTAB);
    if (table == 0) reject("has no symbol table to take symbols from");
    const StringTable names = string_table(sections()[table].link);
    for (ElfSymbol symbol : read_symbols(table)) {
      if (!has_usable_address(symbol) || marks_image(names[symbol.name])) continue;
      symbol.section = SHN_ABS;
      object.add_symbol(names[symbol.name], symbol);
    }
  }

 private:
  static bool has_usable_address(const ElfSymbol& symbol) {
    return symbol.binding() != STB_LOCAL && !symbol.is_undefined() && !symbol.is_common() && symbol.type() <= STT_FUNC;
  }

  // Every program gets its own.
  static bool marks_image(std::string_view name) { return name == "_edata" || name == "__bss_start" || name == "_end"; }
};

}  // namespace

std::vector<u8> wrap_symbols_of(std::string path, Bytes content, ObjectBuilder object) {
  SymbolSource(std::move(path), content).copy_symbols(object);
  object.add_stack_note(false);
  return std::move(object).finish();
}

}  // namespace reweld

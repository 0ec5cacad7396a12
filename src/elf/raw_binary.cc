#include "reweld/elf/raw_binary.h"

#include <cctype>

namespace reweld {

std::vector<u8> wrap_raw_binary(std::string_view path, Bytes content, ObjectBuilder object) {
  std::string name = "_binary_";
  for (const char letter : path) name += std::isalnum(static_cast<u8>(letter)) != 0 ? letter : '_';

  const u32 data = object.add_section(".data", {.type = SHT_PROGBITS, .flags = SHF_ALLOC | SHF_WRITE, .alignment = 1});
  object[data].content.assign(content.begin(), content.end());
  object.add_stack_note(false);
  constexpr u8 kInfo = symbol_info(STB_GLOBAL, STT_NOTYPE);
  object.add_symbol(name + "_start", {.info = kInfo}, data);
  object.add_symbol(name + "_end", {.info = kInfo, .value = content.size()}, data);
  object.add_symbol(name + "_size", {.info = kInfo, .section = SHN_ABS, .value = content.size()});
  return std::move(object).finish();
}

}  // namespace reweld

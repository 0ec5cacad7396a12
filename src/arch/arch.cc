#include "reweld/arch/arch.h"

#include <algorithm>
#include <array>

#include "reweld/base/error.h"

namespace reweld {
namespace {

const Arch* find_by(auto field, auto value) {
  const auto found = std::ranges::find(all_archs(), value, field);
  return found == all_archs().end() ? nullptr : *found;
}

}  // namespace

std::span<const Arch* const> all_archs() {
#ifdef __aarch64__
  static const std::array all{&aarch64_arch(), &x86_64_arch(), &i386_arch()};
#else
  static const std::array all{&x86_64_arch(), &i386_arch(), &aarch64_arch()};
#endif
  return all;
}

const Arch* find_arch(std::string_view Arch::*name, std::string_view value) { return find_by(name, value); }
const Arch* find_arch(u16 elf_machine) { return find_by(&Arch::elf_machine, elf_machine); }

u16 elf_machine_of(Bytes content) {
  if (content.size() < sizeof(Elf32_Ehdr) || !as_text(content).starts_with(ELFMAG)) return 0;
  const Arch* arch = find_arch(load<u16>(&content[offsetof(Elf32_Ehdr, e_machine)]));
  if (arch == nullptr || content[EI_DATA] != ELFDATA2LSB) return 0;
  return content[EI_CLASS] == (arch->elf_class.is_wide() ? ELFCLASS64 : ELFCLASS32) ? arch->elf_machine : 0;
}

std::string list_archs(std::string_view Arch::*name, std::string_view separator) {
  std::string text;
  for (const Arch* arch : all_archs()) text += concat(text.empty() ? "" : separator, arch->*name);
  return text;
}

}  // namespace reweld

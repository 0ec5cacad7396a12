#include "reweld/arch/arch.h"

#include <array>

namespace reweld {
namespace {

template <class Value>
const Arch* find_by(Value Arch::*field, Value value) {
  for (const Arch* arch : std::array{&x86_64_arch(), &i386_arch()}) {
    if (arch->*field == value) return arch;
  }
  return nullptr;
}

}  // namespace

const Arch* find_arch(Machine machine) { return find_by(&Arch::machine, machine); }
const Arch* find_arch(u16 elf_machine) { return find_by(&Arch::elf_machine, elf_machine); }

}  // namespace reweld

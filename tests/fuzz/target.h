#pragma once

#include <unistd.h>

#include <memory>

#include "reweld/arch/arch.h"
#include "reweld/base/diagnostics.h"
#include "reweld/base/files.h"

namespace reweld {

// Each target defines this. It may refuse its input with an error, and must not fail in any other way.
void fuzz(Bytes input);

// Reads every byte, so that AddressSanitizer sees a view that reaches too far.
inline void touch(std::string_view text) {
  volatile char last = 0;
  for (const char letter : text) last = letter;
  std::ignore = last;
}

// For code that wants a path.
inline std::string path_holding(Bytes content) {
  static const File file = File::in_memory("the input");
  if (ftruncate(file.descriptor(), 0) != 0) std::abort();
  file.write_at(0, content);
  return concat("/proc/self/fd/", file.descriptor());
}

inline std::unique_ptr<ObjectFile> loaded_object(Bytes content) {
  const Arch* arch = find_arch(elf_machine_of(content));
  if (arch == nullptr) fail("unknown machine");
  auto object = std::make_unique<ObjectFile>("input", content);
  object->load_contents(arch->read_addend);
  return object;
}

}  // namespace reweld

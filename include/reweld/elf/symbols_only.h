#pragma once

#include <string>
#include <vector>

#include "reweld/elf/object_builder.h"

namespace reweld {

// For --just-symbols: an object that gives each global symbol of an ELF file its address there, and has nothing else.
std::vector<u8> wrap_symbols_of(std::string path, Bytes content, ObjectBuilder object);

}  // namespace reweld

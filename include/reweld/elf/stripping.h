#pragma once

#include <string>
#include <vector>

#include "reweld/base/types.h"

// Takes parts out of a finished program or library.
namespace reweld {

// Only what the loader reads.
std::vector<u8> without_section_headers(Bytes image);

// The file for a debugger, in which the loaded sections are empty, apart from the notes.
std::vector<u8> debug_file_of(Bytes image);

// The loaded sections, and a .gnu_debuglink that leads debuggers to the rest.
std::vector<u8> with_link_to_debug_file(Bytes image, std::string_view name, Bytes debug_file);

}  // namespace reweld

#pragma once

#include "reweld/layout/placement.h"

// Outputs that keep their relocations.
namespace reweld {

// -r: the object that a link writes instead of rendering an image.
std::vector<u8> write_object(const Program& program, const Placement& placement, Diagnostics& diagnostics);

// --emit-relocs: a copy of the rendered image that has them too.
std::vector<u8> emit_relocations(const Program& program, const Placement& placement, Bytes image);

}  // namespace reweld

#pragma once

#include <vector>

#include "reweld/elf/object_file.h"

// .eh_frame is a list of records. An FDE says how to unwind one function, and points back to a CIE that holds what
// several FDEs share. Records are kept or dropped one by one, with the functions that they describe.
namespace reweld {

struct FrameRecord {
  u32 section;  // The .eh_frame section that holds it.
  u32 offset;
  u32 size;
  u32 first_relocation;
  u32 relocation_count;
  u32 cie;       // The index of its CIE among the records; a CIE's own.
  u32 function;  // The section that an FDE describes; 0 for a CIE, or if the function is gone.
};

// Where an FDE keeps its function's address.
inline constexpr u32 kFrameFunctionOffset = 8;

// Appends the records of one section, whose relocations it sorts by offset if need be.
void read_frame_records(ObjectFile& object, u32 section, std::vector<FrameRecord>& records);

}  // namespace reweld

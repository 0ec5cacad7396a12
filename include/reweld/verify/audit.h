#pragma once

#include "reweld/render/render.h"
#include "reweld/verify/recorded_mode.h"

// What rendering again cannot show: faults that a fresh link would share, and records that only the next patch reads.
// Both throw Mismatch.
namespace reweld {

// Reads the file as a loader would, and takes nothing from the placement.
void audit_image(const Arch& arch, const std::string& name, Bytes image);

// Compares the database with what a fresh read of the inputs gives.
void audit_records(const Replay& replay, const Rendering& rendering);

}  // namespace reweld

#pragma once

#include "patch_object.h"

namespace reweld {

struct Write {
  u64 address = 0;
  std::vector<u8> bytes;
};

// The new code and data of one update. Loading it does nothing: only the writes lead to it.
struct Patch {
  std::shared_ptr<const Image> image;  // Null if nothing needs to be added to the process.
  u64 journal = 0;                     // Where it has room for the writes.
  std::vector<Write> writes;
};

struct PatchFiles {
  std::string linker;
  std::string path;
};

// One for each replacement that has something to add to the process.
std::vector<PatchObject> make_patch_objects(Plan& plan, Imports& imports, Neighbours& neighbours);
// Notes in the plan where each piece has gone.
Patch link_patch(Plan& plan, std::vector<PatchObject> objects, Neighbours& neighbours, const Loader& loader,
                 const PatchFiles& files);

}  // namespace reweld

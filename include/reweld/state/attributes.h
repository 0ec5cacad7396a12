#pragma once

#include <map>
#include <string>

#include "reweld/base/files.h"

// An image outlives many links, but each link's output must look like a file that was just created.
namespace reweld {

struct FileAttributes {
  u32 permissions = 0;
  u32 owner = 0;
  u32 group = 0;
  u32 flags = 0;                                // Those of chattr that an owner may set.
  std::map<std::string, std::string> extended;  // Access control lists and capabilities are among these.
  bool operator==(const FileAttributes&) const = default;
};

FileAttributes attributes_of(const File& file);
// Found by making one, since the umask, the directory, mount options and security modules all have a say.
FileAttributes attributes_of_new_program(const std::string& output);
// Fails unless the file ends up with exactly these.
void set_attributes(const File& file, const FileAttributes& wanted);

}  // namespace reweld

#pragma once

#include <string>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

struct ArchiveMember {
  std::string_view name;
  u64 offset;  // Meaningless in a thin archive, where the name is a path.
  u64 size;
};

// The members, without the symbol index, which may be stale or missing and is never used.
std::vector<ArchiveMember> read_archive(const std::string& path, Bytes content);

}  // namespace reweld

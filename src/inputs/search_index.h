#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

// Narrows down where a library may be. Asking every directory for every library takes their product in system calls, so
// once a link has made many, the directories are listed instead.
class SearchIndex {
 public:
  // The positions in `directories` that may have one of `names`, in order. Directories may be added between calls.
  std::vector<size_t> candidates(const std::vector<std::string>& directories, std::span<const std::string> names,
                                 size_t paths_tried);

 private:
  size_t listed_count_ = 0;
  std::unordered_multimap<std::string, size_t> by_file_name_;
  std::vector<size_t> unlistable_;
};

}  // namespace reweld

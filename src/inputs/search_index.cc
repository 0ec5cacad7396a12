#include "search_index.h"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "reweld/base/directories.h"
#include "reweld/base/sorted.h"

namespace reweld {

std::vector<size_t> SearchIndex::candidates(const std::vector<std::string>& directories,
                                            std::span<const std::string> names, size_t paths_tried) {
  constexpr size_t kWorthListing = 4096;
  std::vector<size_t> found;
  if (paths_tried < kWorthListing || names.front().find('/') != std::string::npos) {
    found.resize(directories.size());
    std::iota(found.begin(), found.end(), 0);
    return found;
  }
  for (; listed_count_ < directories.size(); listed_count_++) {
    const std::string& directory = directories[listed_count_];
    for (DirectoryEntry& entry : list_directory(directory)) by_file_name_.emplace(std::move(entry.name), listed_count_);
    if (access(directory.c_str(), R_OK) != 0 && access(directory.c_str(), X_OK) == 0)
      unlistable_.push_back(listed_count_);
  }
  found = unlistable_;
  for (const std::string& name : names) {
    for (auto [at, end] = by_file_name_.equal_range(name); at != end; ++at) found.push_back(at->second);
  }
  sort_unique(found);
  return found;
}

}  // namespace reweld

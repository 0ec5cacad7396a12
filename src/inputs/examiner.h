#pragma once

#include <unordered_map>

#include "reweld/inputs/catalog.h"

namespace reweld {

// Finds out what a file is and which members it has. One that is as the previous link recorded it is not opened.
class Examiner {
 public:
  explicit Examiner(CatalogRequest request);

  // Any thread may call it.
  [[nodiscard]] InputFile examine(std::string path, const FileStatus& status) const;
  [[nodiscard]] bool has_records() const { return !request_.known.empty(); }

 private:
  CatalogRequest request_;
  std::unordered_map<u64, const FileRecord*> known_;  // By inode, since libtool names one archive by several paths.
};

void add_member(FileRecord& file, std::string_view name, u64 offset, u64 size);

}  // namespace reweld

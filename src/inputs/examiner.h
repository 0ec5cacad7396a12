#pragma once

#include "reweld/inputs/catalog.h"

namespace reweld {

// Finds out what a file is and which members it has. One that is as the previous link recorded it is not opened.
class Examiner {
 public:
  explicit Examiner(CatalogRequest request);

  // Any thread may call it.
  [[nodiscard]] InputFile examine(std::string path, const FileStatus& status) const;

 private:
  [[nodiscard]] size_t probe(const FileStamp& stamp) const;

  CatalogRequest request_;
  // A hash table of the records' places. It goes by the stamp, since libtool names one archive by several paths.
  std::vector<u32> known_;
};

void add_member(FileRecord& file, std::string_view name, u64 offset, u64 size);

}  // namespace reweld

#pragma once

#include "reweld/inputs/catalog.h"

namespace reweld {

// Finds out what a file is and which members it has. One that is as the previous link recorded it is not opened.
class Examiner {
 public:
  explicit Examiner(CatalogRequest request);

  // Any thread may call these.
  [[nodiscard]] InputFile examine(std::string path, const FileStatus& status) const;
  // The record that still holds, or kNotRecorded. It is most likely behind that of the previous argument.
  [[nodiscard]] u32 find_record(const FileStamp& stamp, u32 previous = kNotRecorded) const;
  [[nodiscard]] InputFile recall(std::string path, u32 record) const;

 private:
  [[nodiscard]] bool describes(u32 record, const FileStamp& stamp) const;
  [[nodiscard]] size_t probe(const FileStamp& stamp) const;

  CatalogRequest request_;
  // A hash table of the records' places. It goes by the stamp, since libtool names one archive by several paths.
  std::vector<u32> known_;
};

void add_member(FileRecord& file, std::string_view name, u64 offset, u64 size);

}  // namespace reweld

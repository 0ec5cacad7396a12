#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reweld/base/faults.h"
#include "reweld/base/files.h"

namespace boost::interprocess {
class mapped_region;
}

namespace reweld {

// A whole file in memory. The mapping outlives the File that it was made from.
class MappedFile {
 public:
  enum class Access : u8 { read, write };

  explicit MappedFile(const std::string& path);
  MappedFile(const File& file, Access access);
  MappedFile(MappedFile&&) noexcept;
  MappedFile& operator=(MappedFile&&) noexcept;
  ~MappedFile();

  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] MutableBytes writable_bytes() const { return bytes_; }
  // Gives back the pages within `part`. Reading them again is only slower.
  void let_go(Bytes part) const;
  // As it was before anything was read.
  [[nodiscard]] const FileStamp& stamp() const { return stamp_; }

 private:
  void read_copy(const File& file);

  std::unique_ptr<boost::interprocess::mapped_region> region_;
  std::unique_ptr<SuspectFile> suspect_;
  std::vector<u8> copy_;  // Instead, of a file that is only read, if it is small or cannot be mapped.
  MutableBytes bytes_;
  FileStamp stamp_;
};

// Zeroed memory that costs nothing until it is touched, in huge pages if it is large.
class ZeroedMemory {
 public:
  ZeroedMemory() = default;
  explicit ZeroedMemory(size_t size);
  ZeroedMemory(ZeroedMemory&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ZeroedMemory& operator=(ZeroedMemory&& other) noexcept;
  ~ZeroedMemory();

  [[nodiscard]] MutableBytes bytes() const { return bytes_; }

 private:
  MutableBytes bytes_;
};

}  // namespace reweld

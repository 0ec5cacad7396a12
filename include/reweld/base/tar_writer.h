#pragma once

#include <string>

#include "reweld/base/files.h"

namespace reweld {

// Writes a POSIX tar file, the same for the same members.
class TarWriter {
 public:
  explicit TarWriter(std::string path);

  void add_file(std::string_view name, Bytes content) const { add(name, '0', content); }
  void add_directory(std::string_view name) const { add(name, '5', {}); }
  void finish();

 private:
  void add(std::string_view name, char type, Bytes content) const;
  void add_record(std::string_view name, char type, Bytes content) const;

  File file_;
};

}  // namespace reweld

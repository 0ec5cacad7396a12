#pragma once

#include <optional>
#include <string>
#include <utility>

#include "reweld/base/types.h"

namespace reweld {

// What `stat` says of a file's identity and last change. Times are nanoseconds since the epoch.
struct FileStamp {
  u64 device = 0;
  u64 inode = 0;
  u64 size = 0;
  i64 modified = 0;
  i64 changed = 0;
  bool operator==(const FileStamp&) const = default;
};

struct FileStatus {
  FileStamp stamp;
  u64 links = 0;
  bool regular = false;
  bool directory = false;
  u32 permissions = 0;
  u32 owner = 0;
  u32 group = 0;
};

// Follows symbolic links. Empty if there is no such file.
std::optional<FileStatus> status_of(const std::string& path);

i64 now_in_nanoseconds();

// An open file. Every operation fails with an Error that names it.
class File {
 public:
  File() = default;
  File(std::string path, int flags, unsigned mode = 0666);
  // Empty, with errno set, if the file cannot be opened.
  static std::optional<File> try_open(std::string path, int flags, unsigned mode = 0666);
  // Takes over an open descriptor. `path` is what messages call it.
  static File adopt(std::string path, int descriptor);

  // Empty and nameless, and shared with child processes. `description` stands for its path in messages.
  static File in_memory(std::string description);

  File(File&& other) noexcept : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  // Changes what messages call it.
  void call(std::string path) { path_ = std::move(path); }
  [[nodiscard]] FileStatus status() const;
  [[nodiscard]] std::string read_all() const;
  void write(Bytes bytes) const;
  void write_at(u64 offset, Bytes bytes) const;
  // Over a network, this is when a full disk or quota shows.
  void close();

 private:
  std::string path_;
  int descriptor_ = -1;
};

// Leads to the open file even once that has no name.
std::string path_of_descriptor(const File& file);

std::string read_file(const std::string& path);
// Empty if it cannot be opened.
std::string read_file_if_any(const std::string& path);
void write_file(const std::string& path, std::string_view content);
// It need not exist.
void remove_file(const std::string& path);
void move_file(const std::string& from, const std::string& to);

// "." for a bare name.
std::string directory_of(std::string_view path);
std::string_view file_name_of(std::string_view path);

}  // namespace reweld

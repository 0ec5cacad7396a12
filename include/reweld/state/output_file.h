#pragma once

#include <functional>

#include "reweld/base/files.h"
#include "reweld/base/parallel.h"

// Writes whole files, such that a write that fails leaves the previous output.
namespace reweld {

inline constexpr unsigned kProgramMode = 0777;  // Before the umask.

// Fills a whole file, which starts as zeros.
using Renderer = std::function<void(MutableBytes)>;

// A name that is free when this is made, and is freed again unless the file has moved on.
class Draft {
 public:
  explicit Draft(std::string path);
  Draft(const Draft&) = delete;
  ~Draft();
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string temporary_beside(const std::string& output);

// Takes the disk space for a file of this size, so that running out of it is an error now and never a signal later.
void reserve_space(const File& file, u64 size);
void fill_new_file(File file, u64 size, const Renderer& render, const Workers& workers);

// A device or a pipe; or a symbolic link to an empty file, which is what /dev/stdout is when it is redirected.
bool must_be_written_through(const std::string& output);

// Without state. `render` may throw, and the old output then stays.
void write_output(const std::string& output, u64 size, bool executable, const Renderer& render, const Workers& workers);

}  // namespace reweld

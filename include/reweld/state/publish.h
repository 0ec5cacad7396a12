#pragma once

#include <functional>

#include "reweld/base/parallel.h"
#include "reweld/render/image.h"
#include "reweld/state/database.h"
#include "reweld/state/seal.h"

// How a result gets the output's name. Whenever the process is killed, the name leads to the old program, the new
// one or nothing; and no file that anyone else holds is ever written to.
namespace reweld {

struct Destination {
  const StateDirectory& directory;
  const std::string& output;
  std::optional<i64> time;  // The output's modification time, if it is not to be now.
};

// Fills a whole file, which starts as zeros.
using Renderer = std::function<void(MutableBytes)>;

// The files of a full link, under names that mean nothing until `publish`. They go again if that is never reached.
class NewState {
 public:
  explicit NewState(const StateDirectory& directory);
  NewState(const NewState&) = delete;
  ~NewState();

  void make_image(u64 size, const Renderer& render) const;
  [[nodiscard]] const std::string& database_path() const { return database_; }
  // False if the file system has no hard links. The output is then in place, without state.
  [[nodiscard]] bool publish(const Destination& destination, std::optional<u64> checksum) const;

 private:
  std::string image_;
  std::string database_;
};

bool is_current_image(const std::string& output, const Seal& seal);

// Applies the staged writes, and commits the database. Returns the number of bytes written.
u64 publish_patch(const Destination& destination, Seal seal, const Image& image, u64 file_size, Database& database);
// For a link that changed nothing, when the output is the current image.
void refresh_output(const Destination& destination, Seal seal, Database& database);

// A device or a pipe; or a symbolic link to an empty file, which is what /dev/stdout is when it is redirected.
bool must_be_written_through(const std::string& output);

// Without state. `render` may throw, and the old output then stays.
void write_output(const std::string& output, u64 size, bool executable, const Renderer& render, const Workers& workers);

}  // namespace reweld

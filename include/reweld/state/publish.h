#pragma once

#include "reweld/render/image.h"
#include "reweld/state/database.h"
#include "reweld/state/output_file.h"
#include "reweld/state/seal.h"

// How an image gets the output's name. Whenever the process is killed, the name leads to the old program, the new
// one or nothing; and no file that anyone else holds is ever written to. Once the output is in place nothing fails:
// state that cannot be saved only costs the next link its speed.
namespace reweld {

struct Destination {
  const StateDirectory& directory;
  const std::string& output;
  std::optional<i64> time;  // The output's modification time, if it is not to be now.
};

struct Published {
  u64 bytes_written = 0;
  std::string why_unsaved;  // Empty if the state is sealed.
};

// The files of a full link, under names that mean nothing until `publish`. They go again if that is never reached.
class NewState {
 public:
  explicit NewState(Destination destination);

  void make_image(u64 size, const Renderer& render, const Workers& workers) const;
  [[nodiscard]] const std::string& database_path() const { return database_.path(); }
  [[nodiscard]] Published publish(const ImageChecksum& checksum) const;

 private:
  Destination destination_;
  Draft image_;
  Draft database_;
};

// `seal` has just been checked.
bool is_current_image(const std::string& output, const Seal& seal);
// Whether it has the mode, owner and attributes that a new file would get.
bool looks_new(const std::string& output);

// Applies the staged writes, and commits the database.
Published publish_patch(const Destination& destination, Seal seal, const Image& patch, u64 file_size,
                        Database& database, const Workers& workers);
// For a link that changed nothing, when the output is the current image.
Published refresh_output(const Destination& destination, Seal seal, Database& database);

}  // namespace reweld

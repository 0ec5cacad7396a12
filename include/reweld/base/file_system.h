#pragma once

#include <string>

namespace reweld {

// What can be relied on where a file lies. Of a file system that is not known here, next to nothing.
struct FileSystem {
  // `stat` never answers from a cache, and a write through a mapping cannot fail unnoticed.
  bool is_local = false;
  // A write lease is refused while anyone maps the file. Under overlayfs and FUSE a mapping may belong to the file
  // beneath, and over a network to another machine.
  bool shows_all_users = false;
  // Overwriting needs no new space.
  bool overwrites_in_place = false;
  // The time of the last change of status may be a mere copy of the modification time, which anyone can set back.
  bool may_fake_change_times = false;
};

FileSystem file_system_of(const std::string& path);

}  // namespace reweld

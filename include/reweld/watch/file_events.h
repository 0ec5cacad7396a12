#pragma once

#include <map>
#include <string>
#include <vector>

#include "reweld/base/files.h"

namespace reweld {

// Something at `path` was made, written, moved or removed. For a directory that goes for everything below it too, and
// the watches there have ended. Lost events are told as an event for the directory "/".
struct FileEvent {
  std::string path;
  bool directory = false;
  bool ends_write = false;  // The file was closed after writing, or was moved here.
};

// inotify on directories, by path. Paths are absolute and free of symbolic links.
class FileEvents {
 public:
  enum class Interest : u8 { names, names_and_contents };

  FileEvents();

  // Readable when there are events.
  [[nodiscard]] int descriptor() const { return file_.descriptor(); }

  // Watches the directory and those above it, as far as they exist, since any of them may be replaced. A directory's
  // own watch is no help there: it says nothing while some shell still sits in the removed directory.
  void watch(const std::string& directory, Interest interest);

  // Does not wait.
  std::vector<FileEvent> read();

 private:
  struct Watch {
    int number = 0;
    Interest interest = Interest::names;
  };

  void forget_below(const std::string& directory);

  File file_;
  std::map<std::string, Watch> watches_;
  std::map<int, std::string> paths_;
};

}  // namespace reweld

#pragma once

#include <chrono>

#include "image.h"

namespace reweld {

class Process;

// The files that processes have mapped. Many have lost their names.
class ImageCache {
 public:
  void add(const std::shared_ptr<const Image>& image) { added_[image->inode()] = image; }
  // Null if there is no such file, or it is not ELF.
  std::shared_ptr<const Image> find(const Process& process, const Mapping& mapping);

 private:
  std::map<u64, std::weak_ptr<const Image>> added_;                  // By inode.
  std::map<std::pair<u64, u64>, std::weak_ptr<const Image>> found_;  // By device and inode.
  // Kept open, so that no other file gets their inodes.
  std::vector<std::pair<File, std::shared_ptr<const Image>>> opened_;
};

// A process that the command has started. It may be running.
class Process {
 public:
  Process(pid_t id, std::vector<Mapping> mappings, ImageCache& images);

  [[nodiscard]] pid_t id() const { return id_; }

  [[nodiscard]] const std::vector<Mapping>& mappings() const { return mappings_; }
  void read_mappings() { mappings_ = mappings_of(id_); }
  // Null if nothing is mapped there.
  [[nodiscard]] const Mapping* mapping_at(u64 address) const;
  // Whether a mapping with the image's inode number is of the image. Another file system may have that number too.
  [[nodiscard]] bool has_loaded(const Image& image, const Mapping& mapping) const;
  // No image if the code there has no file.
  [[nodiscard]] LoadedImage image_at(u64 address) const;

  // Fewer where its memory ends.
  [[nodiscard]] std::vector<u8> read(u64 address, u64 size) const;
  [[nodiscard]] u64 read_word(u64 address) const;
  // Read-only pages too.
  void write(u64 address, Bytes bytes) const;

  std::chrono::steady_clock::duration time_stopped{};

 private:
  pid_t id_;
  std::vector<Mapping> mappings_;
  ImageCache& images_;
  File memory_;
};

// A line of /proc/PROCESS/status, such as "TracerPid". 0 if there is none.
u64 process_status(pid_t process, std::string_view name);
[[noreturn]] void refuse_for_lack_of_access(pid_t process);

}  // namespace reweld

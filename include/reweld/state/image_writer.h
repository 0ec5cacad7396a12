#pragma once

#include "reweld/base/file_system.h"
#include "reweld/render/image.h"
#include "reweld/state/attributes.h"
#include "reweld/state/seal.h"

namespace reweld {

// Applies a patch to an image that nobody else holds, and keeps the seal in step. All that can fail for want of space
// comes before the first byte changes.
class ImageWriter {
 public:
  ImageWriter(const StateDirectory& directory, Seal& seal, const Image& patch, u64 file_size);

  // If not, every patch goes to a new copy.
  [[nodiscard]] bool can_reuse_images() const { return file_system_.shows_all_users; }

  // Finds or makes an image that may be written to. If this fails, the current one has its old content.
  void prepare(const FileAttributes& attributes, const Workers& workers);
  // Makes that image the current one, and closes it: a program cannot be run while anyone has it open for writing.
  // Returns the number of bytes written.
  u64 apply(const Workers& workers);

  [[nodiscard]] std::string path_of(u32 image) const { return directory_.path_of(kImageFileNames[image]); }

 private:
  bool open_if_ours_alone(u32 image);
  bool bring_spare_up_to_date(Bytes current, const Workers& workers);
  void claim_pages() const;
  // Returns what it has written.
  Extent edit_pages(Extent pages, std::span<const Image::Write> pieces);
  void write(u64 offset, Bytes bytes);

  const StateDirectory& directory_;
  Seal& seal_;
  std::vector<Image::Write> pieces_;
  FileSystem file_system_;
  u64 old_size_;
  u64 new_size_;
  u32 target_;
  File file_;
  std::optional<MappedFile> mapping_;

  u64 bytes_written_ = 0;
};

}  // namespace reweld

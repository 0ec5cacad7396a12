#pragma once

#include <array>

#include "reweld/layout/output_section.h"
#include "reweld/state/state_directory.h"

namespace reweld {

inline constexpr std::string_view kDatabaseFileName = "database";
inline constexpr std::array<std::string_view, 2> kImageFileNames{"image0", "image1"};

// Says that the database and the image belong together and are as the last link left them. It is removed before
// either is touched and written after both are done, so neither needs an fsync and a damaged one is never opened.
struct Seal {
  FileStamp database;
  std::array<FileStamp, 2> images;  // The current image, and a spare if the current one was ever busy.
  u32 current = 0;
  u32 permissions = 0;  // Those that a new file gets.
  // Tells an image that was only touched from one that was changed. Kept for shared libraries, which CMake touches.
  std::optional<u64> checksum;
  std::vector<Extent> missed;  // Where the spare differs from the current image.

  [[nodiscard]] u32 spare() const { return 1 - current; }
  static void fields(auto& self, auto& visit) {
    visit(self.database, self.images, self.current, self.permissions, self.checksum, self.missed);
  }
};

// Without the time of the last change of status, which making or removing a hard link changes. Zero if there is no
// such file.
FileStamp sealed_stamp_of(const std::string& path);
// Sets a modification time that no later write can leave as it is, and returns the stamp. By default it is now.
FileStamp stamp_for_seal(const std::string& path, std::optional<i64> time = std::nullopt);

struct SealCheck {
  std::optional<Seal> seal;  // If the database can be opened.
  std::string objection;     // Why the image cannot be patched, if so.
};

SealCheck check_seal(const StateDirectory& directory);
void write_seal(const StateDirectory& directory, const Seal& seal);
void remove_seal(const StateDirectory& directory);

}  // namespace reweld

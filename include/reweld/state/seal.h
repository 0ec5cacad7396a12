#pragma once

#include <array>

#include "reweld/state/image_checksum.h"
#include "reweld/state/state_directory.h"

namespace reweld {

inline constexpr std::string_view kDatabaseFileName = "database";
inline constexpr std::array<std::string_view, 2> kImageFileNames{"image0", "image1"};

// Says that the database and the image belong together and are as the last link left them. It is removed before
// either is touched and written after both are done, so neither needs an fsync.
struct Seal {
  FileStamp database;
  Hash database_header;
  std::array<FileStamp, 2> images;  // The current image, and a spare if the current one was ever busy.
  u32 current = 0;
  std::array<u64, 2> links{};  // How many names each had.
  ImageChecksum checksum;      // Of the current image.
  std::vector<Extent> missed;  // Where the spare differs from the current image.

  [[nodiscard]] u32 spare() const { return 1 - current; }
  static void fields(auto& self, auto& visit) {
    visit(self.database, self.database_header, self.images, self.current, self.links, self.checksum, self.missed);
  }
};

// Zero if there is no such file.
FileStamp stamp_of(const std::string& path);
// How much of an image has to be read to trust it, given what has become of its stamp.
Coverage coverage_needed(const StateDirectory& directory, const Seal& seal, u32 image);
// Records its stamp and its number of names.
void seal_image(const StateDirectory& directory, Seal& seal, u32 image);
// Sets a modification time that no later write can leave as it is. By default it is now.
void date_for_seal(const std::string& path, std::optional<i64> time = std::nullopt);
// Once the database is committed.
void seal_database(const StateDirectory& directory, Seal& seal);

struct SealCheck {
  std::optional<Seal> seal;  // If the database can be opened.
  std::string objection;     // Why the image cannot be patched, if so.
};

SealCheck check_seal(const StateDirectory& directory, const Workers& workers = Workers(1));
void write_seal(const StateDirectory& directory, const Seal& seal);
void remove_seal(const StateDirectory& directory);

}  // namespace reweld

// An output and its image in the state directory are two hard links to one file. A patch writes that file in place,
// which cannot be atomic, so the order of the steps has to make a kill at any point harmless:
//
// 1. Remove the seal. State without a seal is not trusted, so from here on a kill costs the next link its speed.
// 2. Remove the output's name, so that nobody starts a half-written program.
// 3. Make sure that nobody else holds the image, or else turn to a spare one, and take the disk space. If that fails,
//    the old program gets its name back.
// 4. Write, and give the image the output's name.
// 5. Commit the database, and write the seal.
//
// A full link makes its files under other names, and then needs only 1, 4 and 5. Nothing is synced: the seal names the
// boot, so no state is trusted after a crash of the machine.
#include "reweld/state/publish.h"

#include <fcntl.h>

#include <boost/filesystem/operations.hpp>

#include "reweld/base/error.h"
#include "reweld/state/image_writer.h"

namespace reweld {
namespace {

void add_name(const std::string& file, const std::string& name) {
  remove_file(name);
  boost::system::error_code error;
  boost::filesystem::create_hard_link(file, name, error);
  if (error) fail("cannot create the hard link ", name, ": ", error.message());
}

std::string current_image_of(const StateDirectory& directory, const Seal& seal) {
  return directory.path_of(kImageFileNames[seal.current]);
}

// What was checked at the start of the link must still hold.
void require_untouched(const StateDirectory& directory, const Seal& seal) {
  directory.require_in_place();
  const std::string image = current_image_of(directory, seal);
  // On a network file system the stamp may change without a write, when a cached one is refreshed.
  if (stamp_of(image) != seal.images[seal.current] && file_system_of(image).is_local)
    fail(image, " changed during the link");
}

// Returns what went wrong, if anything. `database` is null if it needs no commit.
std::string commit_and_seal(const StateDirectory& directory, Seal& seal, Database* database) try {
  seal_image(directory, seal, seal.current);
  if (database != nullptr && database->has_changes()) {
    database->commit();
    seal_database(directory, seal);
  }
  directory.require_in_place();
  write_seal(directory, seal);
  return "";
} catch (const Error& error) {
  return error.what();
}

}  // namespace

NewState::NewState(Destination destination)
    : destination_(destination),
      image_(destination.directory.path_of("new-image")),
      database_(destination.directory.path_of("new-database")) {}

void NewState::make_image(u64 size, const Renderer& render, const Workers& workers) const {
  File file(image_.path(), O_RDWR | O_CREAT | O_EXCL, kProgramMode);
  set_attributes(file, attributes_of_new_program(destination_.output));
  fill_new_file(std::move(file), size, render, workers);
}

Published NewState::publish(const ImageChecksum& checksum) const {
  const StateDirectory& directory = destination_.directory;
  Seal seal{.checksum = checksum};
  const std::string image = current_image_of(directory, seal);
  directory.require_in_place();
  remove_seal(directory);
  remove_file(directory.path_of(kImageFileNames[seal.spare()]));
  // Where there are no hard links this fails, while the previous output is still there.
  add_name(image_.path(), image);
  remove_file(image_.path());
  move_file(database_.path(), directory.path_of(kDatabaseFileName));
  seal_database(directory, seal);
  date_for_seal(image, destination_.time);
  add_name(image, destination_.output);
  return {.why_unsaved = commit_and_seal(directory, seal, nullptr)};
}

bool is_current_image(const std::string& output, const Seal& seal) {
  return seal.images[seal.current] != FileStamp{} && stamp_of(output) == seal.images[seal.current];
}

bool looks_new(const std::string& output) {
  const std::optional<File> file = File::try_open(output, O_RDONLY | O_NOFOLLOW);
  return file && attributes_of(*file) == attributes_of_new_program(output);
}

Published publish_patch(const Destination& destination, Seal seal, const Image& patch, u64 file_size,
                        Database& database, const Workers& workers) {
  const StateDirectory& directory = destination.directory;
  const FileAttributes attributes = attributes_of_new_program(destination.output);
  require_untouched(directory, seal);
  ImageWriter writer(directory, seal, patch, file_size);
  const bool takes_name_away = writer.can_reuse_images() && is_current_image(destination.output, seal);
  remove_seal(directory);
  if (takes_name_away) remove_file(destination.output);
  try {
    writer.prepare(attributes, workers);
  } catch (const Error&) {
    const std::string previous = current_image_of(directory, seal);
    if (takes_name_away) add_name(previous, destination.output);
    // With a new time, a build tool would take the previous output for up to date.
    date_for_seal(previous, seal.images[seal.current].modified);
    commit_and_seal(directory, seal, nullptr);
    throw;
  }
  const u64 bytes_written = writer.apply(workers);
  const std::string image = current_image_of(directory, seal);
  date_for_seal(image, destination.time);
  add_name(image, destination.output);
  return {bytes_written, commit_and_seal(directory, seal, &database)};
}

Published refresh_output(const Destination& destination, Seal seal, Database& database) {
  require_untouched(destination.directory, seal);
  remove_seal(destination.directory);
  date_for_seal(destination.output, destination.time);
  return {.why_unsaved = commit_and_seal(destination.directory, seal, &database)};
}

}  // namespace reweld

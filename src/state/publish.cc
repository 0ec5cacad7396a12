#include "reweld/state/publish.h"

#include <fcntl.h>
#include <unistd.h>

#include <sys/stat.h>
#include <algorithm>
#include <boost/filesystem/operations.hpp>
#include <cstdio>

#include "reweld/base/error.h"
#include "reweld/state/image_checksum.h"

namespace reweld {
namespace {

void remove_file(const std::string& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_with_errno("remove", path);
}

// Renaming over an existing name would make ext4 flush the file first.
void move_file(const std::string& from, const std::string& to) {
  remove_file(to);
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_with_errno("create", to);
}

[[nodiscard]] bool try_to_name(const std::string& image, const std::string& output) {
  remove_file(output);
  return ::link(image.c_str(), output.c_str()) == 0;
}

// Disk space is taken first, so that running out of it is an error now and never a signal later.
void reserve_space(const File& file, u64 size) {
  const u64 old_size = file.status().stamp.size;
  if (size <= old_size) return;
  const int error =
      posix_fallocate(file.descriptor(), static_cast<off_t>(old_size), static_cast<off_t>(size - old_size));
  if (error == 0) return;
  std::ignore = ftruncate(file.descriptor(), static_cast<off_t>(old_size));
  errno = error;
  fail_with_errno("write", file.path());
}

MappedFile map_new_file(const File& file, u64 size) {
  reserve_space(file, size);
  return {file, MappedFile::Access::write};
}

std::string path_of_descriptor(const File& file) { return concat("/proc/self/fd/", file.descriptor()); }

// A device is written to, not replaced; and so is a file in a directory that takes no new ones.
void copy_to_output(const std::string& output, Bytes image, unsigned mode, bool is_device) {
  const std::string temporary = concat(directory_of(output), "/.reweld-", getpid(), ".tmp");
  std::optional<File> file = is_device ? std::nullopt : File::try_open(temporary, O_WRONLY | O_CREAT | O_TRUNC, mode);
  if (!file) return File(output, O_WRONLY | O_CREAT | O_TRUNC, mode).write(image);
  try {
    reserve_space(*file, image.size());
    file->write(image);
    file.reset();
    move_file(temporary, output);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

// A write lease is granted only if nobody else runs, maps or has open the file. With no other name, nobody can start.
std::optional<File> open_if_ours_alone(const std::string& path) {
  std::optional<File> file = File::try_open(path, O_RDWR);
  if (!file || file->status().links != 1 || fcntl(file->descriptor(), F_SETLEASE, F_WRLCK) != 0) return std::nullopt;
  fcntl(file->descriptor(), F_SETLEASE, F_UNLCK);
  return file;
}

std::vector<Extent> merged(std::vector<Extent> extents) {
  std::ranges::sort(extents);
  std::vector<Extent> result;
  for (const Extent extent : extents) {
    if (result.empty() || extent.offset > result.back().end()) result.push_back({extent.offset, 0});
    result.back().size = std::max(result.back().end(), extent.end()) - result.back().offset;
  }
  return result;
}

// The pages that a patch writes to, and those by which it lengthens the file.
std::vector<Extent> changed_pages(const Image& image, u64 old_size, u64 new_size) {
  std::vector<Extent> pages;
  auto add = [&](u64 start, u64 end) {
    start -= start % kImagePageSize;
    pages.push_back({start, align_up(end, kImagePageSize) - start});
  };
  for (const Image::Write& staged : image.writes()) add(staged.offset, staged.offset + staged.bytes.size());
  if (new_size > old_size) add(old_size, new_size);
  return merged(std::move(pages));
}

// As any linker's output, whatever was done to the previous one.
FileStamp renew(const std::string& image, const Seal& seal, std::optional<i64> time) {
  chmod(image.c_str(), seal.permissions);
  return stamp_for_seal(image, time);
}

class ImageWriter {
 public:
  ImageWriter(const StateDirectory& directory, Seal& seal)
      : directory_(directory), seal_(seal), old_size_(seal.images[seal.current].size) {}

  // Finds an image that may be written to, and makes it the current one. If this fails, the current one is untouched.
  void acquire(u64 file_size) {
    if (std::optional<File> current = open_if_ours_alone(path_of(seal_.current))) {
      file_ = std::move(*current);
      return reserve_space(file_, file_size);
    }
    const std::string spare_path = path_of(seal_.spare());
    const MappedFile current(path_of(seal_.current));
    const bool is_known = std::exchange(seal_.images[seal_.spare()], {}) == sealed_stamp_of(spare_path);
    std::optional<File> spare = is_known ? open_if_ours_alone(spare_path) : std::nullopt;
    if (!spare) {
      remove_file(spare_path);
      spare.emplace(spare_path, O_RDWR | O_CREAT | O_EXCL, 0777);
      seal_.missed = {{0, current.bytes().size()}};
    }
    file_ = std::move(*spare);
    reserve_space(file_, file_size);
    for (const Extent extent : seal_.missed) {
      write(extent.offset,
            current.bytes().subspan(extent.offset, std::min(extent.size, current.bytes().size() - extent.offset)));
    }
    seal_.missed.clear();
    seal_.current = seal_.spare();
  }

  // Closes the file too: a program cannot be run while anyone has it open for writing.
  u64 apply(const Image& image) {
    // A system call for each small write would cost more than the page faults of a mapping.
    const MappedFile mapping(file_, MappedFile::Access::write);
    const bool has_spare = seal_.images[seal_.spare()] != FileStamp{};
    std::vector<Extent> pages;
    if (has_spare || seal_.checksum) pages = changed_pages(image, old_size_, mapping.bytes().size());
    if (seal_.checksum) *seal_.checksum -= checksum_of(mapping.bytes().first(old_size_), pages);
    for (const Image::Write& staged : image.writes()) {
      if (staged.bytes.size() >= 2 * kImagePageSize) {
        write(staged.offset, staged.bytes);
      } else {
        copy_bytes(&mapping.writable_bytes()[staged.offset], staged.bytes);
        bytes_written_ += staged.bytes.size();
      }
    }
    file_ = {};
    if (seal_.checksum) *seal_.checksum += checksum_of(mapping.bytes(), pages);
    if (has_spare) {
      pages.insert(pages.end(), seal_.missed.begin(), seal_.missed.end());
      seal_.missed = merged(std::move(pages));
    }
    return bytes_written_;
  }

  [[nodiscard]] std::string path_of(u32 image) const { return directory_.path_of(kImageFileNames[image]); }

 private:
  void write(u64 offset, Bytes bytes) {
    file_.write_at(offset, bytes);
    bytes_written_ += bytes.size();
  }

  const StateDirectory& directory_;
  Seal& seal_;
  u64 old_size_;
  File file_;
  u64 bytes_written_ = 0;
};

// The output is right by now. State that cannot be kept only costs the next link its speed.
void commit_and_seal(const StateDirectory& directory, Seal& seal, Database& database) {
  try {
    if (database.has_changes()) {
      database.commit();
      seal.database = stamp_for_seal(directory.path_of(kDatabaseFileName));
    }
    write_seal(directory, seal);
  } catch (const Error&) {
    remove_seal(directory);
  }
}

}  // namespace

NewState::NewState(const StateDirectory& directory)
    : image_(directory.path_of("new-image")), database_(directory.path_of("new-database")) {
  remove_file(image_);
  remove_file(database_);
}

NewState::~NewState() {
  unlink(image_.c_str());
  unlink(database_.c_str());
}

void NewState::make_image(u64 size, const Renderer& render) const {
  render(map_new_file(File(image_, O_RDWR | O_CREAT | O_EXCL, 0777), size).writable_bytes());
}

bool NewState::publish(const Destination& destination, std::optional<u64> checksum) const {
  const StateDirectory& directory = destination.directory;
  const std::string image = directory.path_of(kImageFileNames[0]);
  const std::string database = directory.path_of(kDatabaseFileName);
  remove_seal(directory);
  remove_file(directory.path_of(kImageFileNames[1]));
  move_file(image_, image);
  move_file(database_, database);
  const Seal seal{.database = stamp_for_seal(database),
                  .images = {stamp_for_seal(image, destination.time)},
                  .permissions = status_of(image).value_or(FileStatus{}).permissions,
                  .checksum = checksum};
  if (!try_to_name(image, destination.output)) {
    move_file(image, destination.output);
    return false;
  }
  write_seal(directory, seal);
  return true;
}

bool is_current_image(const std::string& output, const Seal& seal) {
  return sealed_stamp_of(output) == seal.images[seal.current];
}

u64 publish_patch(const Destination& destination, Seal seal, const Image& image, u64 file_size, Database& database) {
  const StateDirectory& directory = destination.directory;
  const bool was_named = is_current_image(destination.output, seal);
  ImageWriter writer(directory, seal);
  remove_seal(directory);
  if (was_named) remove_file(destination.output);
  try {
    writer.acquire(file_size);
  } catch (const Error&) {
    const std::string current = writer.path_of(seal.current);
    remove_file(writer.path_of(seal.spare()));
    seal.images[seal.current] = stamp_for_seal(current, seal.images[seal.current].modified);
    if (was_named) std::ignore = try_to_name(current, destination.output);
    write_seal(directory, seal);
    throw;
  }
  const u64 bytes_written = writer.apply(image);
  const std::string current = writer.path_of(seal.current);
  seal.images[seal.current] = renew(current, seal, destination.time);
  if (!try_to_name(current, destination.output)) fail_with_errno("create", destination.output);
  commit_and_seal(directory, seal, database);
  return bytes_written;
}

void refresh_output(const Destination& destination, Seal seal, Database& database) {
  remove_seal(destination.directory);
  seal.images[seal.current] = renew(destination.output, seal, destination.time);
  commit_and_seal(destination.directory, seal, database);
}

bool must_be_written_through(const std::string& output) {
  const std::optional<FileStatus> status = status_of(output);
  return status && (!status->regular || (status->stamp.size == 0 && boost::filesystem::is_symlink(output)));
}

void write_output(const std::string& output, u64 size, bool executable, const Renderer& render,
                  const Workers& workers) {
  const bool is_device = must_be_written_through(output);
  const unsigned mode = executable ? 0777 : 0666;
  // A file without a name leaves nothing behind if the link is killed.
  std::optional<File> file = is_device ? std::nullopt : File::try_open(directory_of(output), O_TMPFILE | O_RDWR, mode);
  const std::optional<File> handle = file ? File::try_open(path_of_descriptor(*file), O_PATH) : std::nullopt;
  if (!handle) {
    const ZeroedMemory memory(size);
    render(memory.bytes());
    return copy_to_output(output, memory.bytes(), mode, is_device);
  }
  file->call(output);
  std::optional<MappedFile> mapping = map_new_file(*file, size);
  file.reset();
  render(mapping->writable_bytes());
  workers.side_by_side({[&] { remove_file(output); }, [&] { mapping.reset(); }});
  // Another link of the same output may get there first.
  while (linkat(AT_FDCWD, path_of_descriptor(*handle).c_str(), AT_FDCWD, output.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    if (errno != EEXIST) fail_with_errno("create", output);
    remove_file(output);
  }
}

}  // namespace reweld

#include "reweld/base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <boost/filesystem/operations.hpp>
#include <ctime>

#include "reweld/base/error.h"

namespace reweld {
namespace {

i64 nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

FileStatus status_from(const struct stat& facts) {
  const FileStamp stamp{facts.st_dev, facts.st_ino, static_cast<u64>(facts.st_size), nanoseconds(facts.st_mtim),
                        nanoseconds(facts.st_ctim)};
  return {stamp,        facts.st_nlink, S_ISREG(facts.st_mode), S_ISDIR(facts.st_mode), facts.st_mode & ALLPERMS,
          facts.st_uid, facts.st_gid};
}

}  // namespace

std::optional<FileStatus> status_of(const std::string& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return std::nullopt;
  return status_from(facts);
}

i64 now_in_nanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return nanoseconds(time);
}

File::File(std::string path, int flags, unsigned mode)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) fail_with_errno((flags & O_CREAT) != 0 ? "create" : "open", path_);
}

std::optional<File> File::try_open(std::string path, int flags, unsigned mode) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) return std::nullopt;
  return adopt(std::move(path), descriptor);
}

File File::adopt(std::string path, int descriptor) {
  File file;
  file.path_ = std::move(path);
  file.descriptor_ = descriptor;
  return file;
}

File File::in_memory(std::string description) {
  const int descriptor = memfd_create("reweld", MFD_CLOEXEC);
  if (descriptor < 0) fail_with_errno("create", description);
  return adopt(std::move(description), descriptor);
}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_with_errno("write", path_);
}

FileStatus File::status() const {
  struct stat facts {};
  if (fstat(descriptor_, &facts) != 0) fail_with_errno("examine", path_);
  return status_from(facts);
}

std::string File::read_all() const {
  std::string content;
  std::array<char, 16 * kKiB> buffer;
  while (const ssize_t count = read(descriptor_, buffer.data(), buffer.size())) {
    if (count < 0) fail_with_errno("read", path_);
    content.append(buffer.data(), count);
  }
  return content;
}

void File::write(Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) fail_with_errno("write", path_);
    bytes = bytes.subspan(count);
  }
}

void File::write_at(u64 offset, Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) fail_with_errno("write", path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string path_of_descriptor(const File& file) { return concat("/proc/self/fd/", file.descriptor()); }

std::string read_file(const std::string& path) { return File(path, O_RDONLY).read_all(); }

std::string read_file_if_any(const std::string& path) {
  const std::optional<File> file = File::try_open(path, O_RDONLY);
  return file ? file->read_all() : "";
}

void write_file(const std::string& path, std::string_view content) {
  File file(path, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(as_bytes(content));
  file.close();
}

void remove_file(const std::string& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_with_errno("remove", path);
}

// Renaming over an existing name would make ext4 flush the file first.
void move_file(const std::string& from, const std::string& to) {
  remove_file(to);
  boost::system::error_code error;
  boost::filesystem::rename(from, to, error);
  if (error) fail("cannot create ", to, ": ", error.message());
}

std::string directory_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace reweld

#include "reweld/state/output_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <boost/filesystem/operations.hpp>

#include "reweld/base/error.h"
#include "reweld/base/file_system.h"
#include "reweld/base/mapped_file.h"

namespace reweld {
namespace {

constexpr std::string_view kStandardOutput = "-";

// Empty where the file has to be written with system calls.
std::optional<MappedFile> try_to_map_new_file(const File& file, u64 size) {
  if (!file_system_of(path_of_descriptor(file)).is_local) return std::nullopt;
  reserve_space(file, size);
  try {
    return MappedFile(file, MappedFile::Access::write);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The kernel would mark all its pages as dirty on one thread.
void unmap(std::optional<MappedFile>& mapping, const Workers& workers) {
  constexpr u64 kShare = 8 * kMiB;
  workers.for_each(mapping->bytes().size() / kShare,
                   [&](size_t i) { mapping->let_go(mapping->bytes().subspan(i * kShare, kShare)); });
  mapping.reset();
}

ZeroedMemory render_in_memory(u64 size, const Renderer& render) {
  ZeroedMemory memory(size);
  render(memory.bytes());
  return memory;
}

void overwrite(const std::string& output, Bytes image, unsigned mode) {
  File file(output, O_WRONLY | O_CREAT, mode);
  const bool is_regular = file.status().regular;
  if (is_regular) reserve_space(file, image.size());
  file.write(image);
  if (is_regular && ftruncate(file.descriptor(), static_cast<off_t>(image.size())) != 0)
    fail_with_errno("write", output);
  file.close();
}

void replace_by_copy(const std::string& output, Bytes image, unsigned mode) {
  const Draft draft(temporary_beside(output));
  std::optional<File> file = File::try_open(draft.path(), O_WRONLY | O_CREAT | O_EXCL, mode);
  // A directory that takes no new files may still hold one that can be written to.
  if (!file && (errno == EACCES || errno == EPERM || errno == EROFS)) return overwrite(output, image, mode);
  if (!file) fail_with_errno("create", output);
  file->call(output);
  file->write(image);
  file->close();
  move_file(draft.path(), output);
}

}  // namespace

Draft::Draft(std::string path) : path_(std::move(path)) { unlink(path_.c_str()); }
Draft::~Draft() { unlink(path_.c_str()); }

// A process id is not enough where containers or machines share a directory.
std::string temporary_beside(const std::string& output) {
  return concat(directory_of(output), "/.reweld-", getpid(), '-', now_in_nanoseconds(), ".tmp");
}

void reserve_space(const File& file, u64 size) {
  const u64 old_size = file.status().stamp.size;
  // RLIMIT_FSIZE also refuses writes past the limit in a file that is already longer, so it is checked first.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  int error = size > limit.rlim_cur ? EFBIG : 0;
  if (error == 0 && size > old_size) {
    error = posix_fallocate(file.descriptor(), static_cast<off_t>(old_size), static_cast<off_t>(size - old_size));
    if (error != 0) std::ignore = ftruncate(file.descriptor(), static_cast<off_t>(old_size));
  }
  errno = error;
  if (error != 0) fail_with_errno("write", file.path());
}

void fill_new_file(File file, u64 size, const Renderer& render, const Workers& workers) {
  if (std::optional<MappedFile> mapping = try_to_map_new_file(file, size)) {
    render(mapping->writable_bytes());
    unmap(mapping, workers);
  } else {
    file.write(render_in_memory(size, render).bytes());
  }
  file.close();
}

bool must_be_written_through(const std::string& output) {
  if (output == kStandardOutput) return true;
  const std::optional<FileStatus> status = status_of(output);
  if (status && !status->regular) return true;
  boost::system::error_code unreachable;
  return (!status || status->stamp.size == 0) && boost::filesystem::is_symlink(output, unreachable);
}

void write_output(const std::string& output, u64 size, bool executable, const Renderer& render,
                  const Workers& workers) {
  const unsigned mode = executable ? kProgramMode : 0666;
  if (output == kStandardOutput)
    return File::adopt("standard output", dup(STDOUT_FILENO)).write(render_in_memory(size, render).bytes());
  if (must_be_written_through(output)) return overwrite(output, render_in_memory(size, render).bytes(), mode);
  // A file without a name leaves nothing behind if the link is killed.
  std::optional<File> file = File::try_open(directory_of(output), O_TMPFILE | O_RDWR, mode);
  std::optional<File> handle = file ? File::try_open(path_of_descriptor(*file), O_PATH) : std::nullopt;
  if (handle) file->call(output);
  std::optional<MappedFile> mapping = handle ? try_to_map_new_file(*file, size) : std::nullopt;
  file.reset();
  if (!mapping) {
    handle.reset();
    return replace_by_copy(output, render_in_memory(size, render).bytes(), mode);
  }
  render(mapping->writable_bytes());
  workers.side_by_side({[&] { remove_file(output); }, [&] { unmap(mapping, workers); }});
  // Another link of the same output may get there first.
  while (linkat(AT_FDCWD, path_of_descriptor(*handle).c_str(), AT_FDCWD, output.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    if (errno != EEXIST) fail_with_errno("create", output);
    remove_file(output);
  }
}

}  // namespace reweld

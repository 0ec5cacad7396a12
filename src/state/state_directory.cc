#include "reweld/state/state_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"

// A lock is an flock on the directory itself: there is no lock file to leave behind, and the kernel releases it when
// its holder dies. The root has one too, held only while it or a directory in it is made or removed.

namespace reweld {
namespace {

constexpr i64 kOrphanLifetime = 7LL * 24 * 60 * 60 * 1'000'000'000;

struct Marker {
  std::string_view name;
  std::string_view content;
};
constexpr std::array kMarkers{
    Marker{".gitignore", "*\n"},
    Marker{kCacheTagName,
           "Signature: 8a477f597d28d172789f06886806bc55\n"
           "# reweld keeps what it needs for incremental links here. Deleting it costs one full link.\n"},
};

bool is_marker(std::string_view name) { return std::ranges::find(kMarkers, name, &Marker::name) != kMarkers.end(); }

bool can_have_state(std::string_view output) {
  const std::string_view name = file_name_of(output);
  return !name.empty() && name != "." && name != ".." && name != kStateRootName && !is_marker(name);
}

bool is_still_named(const File& directory) {
  const std::optional<FileStatus> named = status_of(directory.path());
  return named && named->stamp.inode == directory.status().stamp.inode;
}

// Empty, with errno set, on failure.
std::optional<File> lock_directory(const std::string& path, int flags = 0) {
  while (std::optional<File> directory = File::try_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)) {
    if (flock(directory->descriptor(), LOCK_EX | flags) != 0) {
      if (errno == EINTR) continue;
      break;
    }
    // The previous holder may have removed the directory, and someone else made another.
    if (is_still_named(*directory)) return directory;
  }
  return std::nullopt;
}

void write_markers(const std::string& root) {
  for (const Marker& marker : kMarkers) {
    const std::string path = join_path(root, marker.name);
    const std::optional<FileStatus> status = status_of(path);
    if (status && status->stamp.size == marker.content.size()) continue;
    remove_tree(path);
    write_file(path, marker.content);
  }
}

// Opening a FIFO would wait for ever, and writing through a symbolic link would spoil some other file.
void remove_all_but_files(const std::string& directory) {
  for (const DirectoryEntry& entry : list_directory(directory)) {
    if (!entry.regular) remove_tree(join_path(directory, entry.name));
  }
}

bool make_directory(const std::string& path) { return mkdir(path.c_str(), 0777) == 0 || errno == EEXIST; }

bool make_state_directory(const std::string& path) {
  const std::string root = directory_of(path);
  while (make_directory(root)) {
    if (const std::optional<File> lock = lock_directory(root)) {
      write_markers(root);
      return make_directory(path);
    }
    if (errno != ENOENT) break;
  }
  return false;
}

}  // namespace

std::string state_directory_of(std::string_view output) {
  const std::string_view name = file_name_of(output);
  return concat(output.substr(0, output.size() - name.size()), kStateRootName, '/', name);
}

std::optional<std::string> output_of_state_directory(std::string_view directory) {
  const std::string root = directory_of(directory);
  if (file_name_of(root) != kStateRootName) return std::nullopt;
  return join_path(directory_of(root), file_name_of(directory));
}

void remove_root_if_unused(const std::string& root) {
  const std::optional<File> lock = lock_directory(root);
  if (!lock || !std::ranges::all_of(list_directory(root), is_marker, &DirectoryEntry::name)) return;
  for (const Marker& marker : kMarkers) unlink(join_path(root, marker.name).c_str());
  rmdir(root.c_str());
}

std::optional<StateDirectory> StateDirectory::open(const std::string& output) {
  if (!can_have_state(output)) return std::nullopt;
  std::optional<File> lock = lock_directory(state_directory_of(output));
  if (!lock) return std::nullopt;
  return StateDirectory(std::move(*lock));
}

std::optional<StateDirectory> StateDirectory::create(const std::string& output) {
  errno = EINVAL;
  if (!can_have_state(output)) return std::nullopt;
  const std::string path = state_directory_of(output);
  try {
    do {
      if (std::optional<File> lock = lock_directory(path)) {
        if (access(path.c_str(), W_OK | X_OK) != 0) return std::nullopt;
        remove_all_but_files(path);
        return StateDirectory(std::move(*lock));
      }
    } while (errno == ENOENT && make_state_directory(path));
  } catch (const Error&) {
    // The directory cannot be put in order, so the state could not be written either.
  }
  const int cause = errno;
  remove_root_if_unused(directory_of(path));
  rmdir(directory_of(path).c_str());  // Where locks are not supported, it was made but never filled.
  errno = cause;
  return std::nullopt;
}

std::string StateDirectory::path_of(std::string_view file) const { return concat(path(), '/', file); }

void StateDirectory::require_in_place() const {
  if (!is_still_named(lock_)) fail(path(), " was removed during the link");
}

void StateDirectory::remove() const {
  remove_tree(path());
  remove_root_if_unused(directory_of(path()));
}

void StateDirectory::remove_if_empty() const {
  if (rmdir(path().c_str()) == 0) remove_root_if_unused(directory_of(path()));
}

void StateDirectory::prune_neighbours() const {
  const std::string root = directory_of(path());
  const i64 oldest_kept = now_in_nanoseconds() - kOrphanLifetime;
  try {
    write_markers(root);
    for (const DirectoryEntry& entry : list_directory(root)) {
      if (!entry.directory || status_of(join_path(directory_of(root), entry.name))) continue;
      // Not waiting skips a link in progress, this one included. Every link touches its directory.
      const std::optional<File> lock = lock_directory(join_path(root, entry.name), LOCK_NB);
      if (lock && lock->status().stamp.modified < oldest_kept) remove_tree(lock->path());
    }
  } catch (const Error&) {
    // Another user's leftovers are no reason to fail this link.
  }
}

}  // namespace reweld

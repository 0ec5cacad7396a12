#include "reweld/watch/file_events.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"

namespace reweld {
namespace {

constexpr u32 kNameEvents = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO;
constexpr u32 kContentEvents = IN_MODIFY | IN_CLOSE_WRITE;
constexpr u32 kWatchFlags = IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK | IN_MASK_ADD;

[[noreturn]] void fail_at_limit(std::string_view what, std::string_view setting, std::string_view value) {
  fail("cannot watch ", what, ": the inotify limit is reached\n>>> raise it with: sudo sysctl fs.inotify.", setting,
       '=', value);
}

}  // namespace

FileEvents::FileEvents() : file_(File::adopt("inotify", inotify_init1(IN_NONBLOCK | IN_CLOEXEC))) {
  if (descriptor() >= 0) return;
  if (errno == EMFILE) fail_at_limit("files", "max_user_instances", "8192");
  fail_with_errno("watch", "files");
}

void FileEvents::watch(const std::string& directory, Interest interest) {
  if (const auto known = watches_.find(directory); known != watches_.end() && known->second.interest >= interest)
    return;
  if (directory != "/") watch(directory_of(directory), Interest::names);

  const u32 events = interest == Interest::names ? kNameEvents : kNameEvents | kContentEvents;
  const int number = inotify_add_watch(descriptor(), directory.c_str(), events | kWatchFlags);
  if (number < 0) {
    if (errno == ENOSPC) fail_at_limit(directory, "max_user_watches", "2097152");
    if (errno == ENOMEM) fail_with_errno("watch", directory);
    return;  // It is absent or private. Its parent tells when it appears.
  }
  // A directory that was moved a moment ago still has a watch under its old name.
  std::string& path = paths_[number];
  if (path != directory) watches_.erase(path);
  path = directory;
  watches_[directory] = {number, interest};
}

void FileEvents::forget_below(const std::string& directory) {
  for (auto watch = watches_.lower_bound(directory); watch != watches_.end() && watch->first.starts_with(directory);) {
    if (!is_within(watch->first, directory)) {
      ++watch;
      continue;
    }
    inotify_rm_watch(descriptor(), watch->second.number);
    paths_.erase(watch->second.number);
    watch = watches_.erase(watch);
  }
}

std::vector<FileEvent> FileEvents::read() {
  std::vector<FileEvent> events;
  std::array<u8, 64 * kKiB> buffer;
  const ssize_t size = ::read(descriptor(), buffer.data(), buffer.size());
  for (const u8* next = buffer.data(); next - buffer.data() < size;) {
    const auto header = load<inotify_event>(next);
    const auto* name = reinterpret_cast<const char*>(next + sizeof header);
    next += sizeof header + header.len;

    const auto watched = paths_.find(header.wd);
    if ((header.mask & IN_Q_OVERFLOW) != 0) {
      events.push_back({"/", true});
    } else if (watched == paths_.end()) {
      continue;
    } else if ((header.mask & IN_IGNORED) != 0) {
      events.push_back({watched->second, true});
      paths_.erase(watched);
    } else if ((header.mask & kNameEvents) != 0 || (header.mask & ~kContentEvents) == 0) {
      events.push_back({join_path(watched->second, name), (header.mask & IN_ISDIR) != 0,
                        (header.mask & (IN_CLOSE_WRITE | IN_MOVED_TO)) != 0});
    } else {
      continue;
    }
    if (events.back().directory) forget_below(events.back().path);
  }
  return events;
}

}  // namespace reweld

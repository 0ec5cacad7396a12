// The watcher preloads this into its own build, to learn which files the build writes. inotify does not say who wrote
// a file, and a generated header looks just like one that someone saves during every build.
#include <dlfcn.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>

#include "reweld/preload/protocol.h"

namespace reweld::preload {
namespace {

// Before the write, so that the watcher can know of it when the event comes.
void note_write(int directory, const char* name) {
  const char* const log = environ == nullptr ? nullptr : find_variable(environ, kWritesVariable);
  if (log == nullptr || name == nullptr) return;
  const int cause = errno;
  std::array<char, PATH_MAX> path;
  ssize_t length = 0;
  if (name[0] != '/') {
    std::array<char, 32> link{"/proc/self/cwd"};
    if (directory != AT_FDCWD) std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", directory);
    length = readlink(link.data(), path.data(), path.size() - 1);
    if (length > 0) path[length++] = '/';
  }
  const size_t size = std::strlen(name) + 1;
  if (length >= 0 && length + size <= path.size()) {
    std::memcpy(path.data() + length, name, size);
    if (const long file = syscall(SYS_openat, AT_FDCWD, log, O_WRONLY | O_APPEND | O_CLOEXEC); file >= 0) {
      syscall(SYS_write, file, path.data(), length + size);
      syscall(SYS_close, file);
    }
  }
  errno = cause;
}

// Not through dlsym, which allocates: an allocator may open a file while it sets itself up.
int open_file(int directory, const char* name, int flags, mode_t mode) {
  if ((flags & O_ACCMODE) != O_RDONLY) note_write(directory, name);
  return static_cast<int>(syscall(SYS_openat, directory, name, flags, mode));
}

mode_t mode_for(int flags, va_list rest) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

bool is_for_writing(const char* mode) { return mode[0] != 'r' || std::strchr(mode, '+') != nullptr; }

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// Labels give these the C library's names without colliding with its declarations.
#pragma GCC visibility push(default)
int traced_open(const char* name, int flags, ...) __asm__("open");
int traced_openat(int directory, const char* name, int flags, ...) __asm__("openat");
int traced_creat(const char* name, mode_t mode) __asm__("creat");
std::FILE* traced_fopen(const char* name, const char* mode) __asm__("fopen");
std::FILE* traced_freopen(const char* name, const char* mode, std::FILE* stream) __asm__("freopen");
int traced_rename(const char* from, const char* to) __asm__("rename");
int traced_renameat(int from_directory, const char* from, int directory, const char* to) __asm__("renameat");
int traced_renameat2(int from_directory, const char* from, int directory, const char* to,
                     unsigned flags) __asm__("renameat2");
[[gnu::alias("open")]] int traced_open64(const char* name, int flags, ...) __asm__("open64");
[[gnu::alias("openat")]] int traced_openat64(int directory, const char* name, int flags, ...) __asm__("openat64");
[[gnu::alias("creat")]] int traced_creat64(const char* name, mode_t mode) __asm__("creat64");
[[gnu::alias("fopen")]] std::FILE* traced_fopen64(const char* name, const char* mode) __asm__("fopen64");
[[gnu::alias("freopen")]] std::FILE* traced_freopen64(const char* name, const char* mode,
                                                      std::FILE* stream) __asm__("freopen64");
// What _FORTIFY_SOURCE makes of a call without a mode.
[[gnu::alias("open")]] int checked_open(const char* name, int flags, ...) __asm__("__open_2");
[[gnu::alias("open")]] int checked_open64(const char* name, int flags, ...) __asm__("__open64_2");
[[gnu::alias("openat")]] int checked_openat(int directory, const char* name, int flags, ...) __asm__("__openat_2");
[[gnu::alias("openat")]] int checked_openat64(int directory, const char* name, int flags, ...) __asm__("__openat64_2");
#pragma GCC visibility pop

int traced_open(const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = mode_for(flags, rest);
  va_end(rest);
  return open_file(AT_FDCWD, name, flags, mode);
}

int traced_openat(int directory, const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = mode_for(flags, rest);
  va_end(rest);
  return open_file(directory, name, flags, mode);
}

int traced_creat(const char* name, mode_t mode) {
  return open_file(AT_FDCWD, name, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

std::FILE* traced_fopen(const char* name, const char* mode) {
  if (is_for_writing(mode)) note_write(AT_FDCWD, name);
  return next<decltype(traced_fopen)>("fopen")(name, mode);
}

std::FILE* traced_freopen(const char* name, const char* mode, std::FILE* stream) {
  if (is_for_writing(mode)) note_write(AT_FDCWD, name);
  return next<decltype(traced_freopen)>("freopen")(name, mode, stream);
}

int traced_rename(const char* from, const char* to) {
  note_write(AT_FDCWD, from);
  note_write(AT_FDCWD, to);
  return next<decltype(traced_rename)>("rename")(from, to);
}

int traced_renameat(int from_directory, const char* from, int directory, const char* to) {
  note_write(from_directory, from);
  note_write(directory, to);
  return next<decltype(traced_renameat)>("renameat")(from_directory, from, directory, to);
}

int traced_renameat2(int from_directory, const char* from, int directory, const char* to, unsigned flags) {
  note_write(from_directory, from);
  note_write(directory, to);
  return next<decltype(traced_renameat2)>("renameat2")(from_directory, from, directory, to, flags);
}

}  // namespace reweld::preload

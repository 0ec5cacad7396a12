#pragma once

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>

// What reweld shares with the libraries that it preloads into a build. They run inside every kind of program, so this
// uses no C++ library. Nor does it use getenv and unsetenv, of which bash has versions of its own.
namespace reweld::preload {

// The executable that takes a linker's place, and the first argument that it then gets.
inline constexpr const char* kExecutableVariable = "REWELD_RUN_EXECUTABLE";
inline constexpr const char* kStandInArgument = "--stand-in-for";
// The journals of the builds that a process is part of: the innermost first, with colons between them.
inline constexpr const char* kJournalsVariable = "REWELD_RUN_TALLY";
// The file that takes the paths which the watcher's build writes to, each with a zero byte behind it.
inline constexpr const char* kWritesVariable = "REWELD_RUN_WRITES";

// How the preloaded libraries are told from the user's own.
inline constexpr const char* kLibraryPattern = "*/libreweld-*";

inline const char* base_name(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash == nullptr ? path : slash + 1;
}

inline bool is_named(const char* path, const char* pattern) {
  return fnmatch(pattern, base_name(path), FNM_EXTMATCH) == 0;
}

// With or without a target before the name and a version behind it.
inline bool is_linker(const char* path) {
  return is_named(path, "?(*-)@(ld|ld.bfd|ld.gold|ld.lld|ld.mold|ld.wild|ld64.lld|rust-lld|lld-link)?(-+([0-9.]))");
}

inline bool chooses_linker(const char* argument) {
  return fnmatch("-fuse-ld=*", argument, 0) == 0 || fnmatch("--ld-path=*", argument, 0) == 0;
}

// Null if the NAME=VALUE pair is that of another variable.
inline char* value_in(char* setting, const char* name) {
  const size_t length = std::strlen(name);
  return std::strncmp(setting, name, length) == 0 && setting[length] == '=' ? setting + length + 1 : nullptr;
}

inline char* find_variable(char** environment, const char* name) {
  for (; *environment != nullptr; environment++) {
    if (char* value = value_in(*environment, name)) return value;
  }
  return nullptr;
}

inline void remove_variable(char** environment, const char* name) {
  char** kept = environment;
  for (; *environment != nullptr; environment++) {
    if (value_in(*environment, name) == nullptr) *kept++ = *environment;
  }
  *kept = nullptr;
}

template <class Visit>
void for_each_path(const char* list, const char* separators, Visit visit) {
  std::array<char, PATH_MAX> path;
  while (list != nullptr && *(list += std::strspn(list, separators)) != '\0') {
    const size_t length = std::strcspn(list, separators);
    if (length < path.size()) {
      std::memcpy(path.data(), list, length);
      path[length] = '\0';
      visit(path.data());
    }
    list += length;
  }
}

// Programs that start with this environment are left to themselves.
inline void remove_libraries(char** environment) {
  char* const list = find_variable(environment, "LD_PRELOAD");
  if (list == nullptr) return;
  char* end = list;
  for_each_path(list, ": ", [&](const char* library) {
    if (fnmatch(kLibraryPattern, library, 0) == 0) return;
    if (end != list) *end++ = ':';
    end = static_cast<char*>(mempcpy(end, library, std::strlen(library)));
  });
  std::memset(end, 0, std::strlen(end));
  if (end == list) remove_variable(environment, "LD_PRELOAD");
}

// Takes out all that `reweld run` has put in.
inline void restore_environment(char** environment) {
  remove_libraries(environment);
  for (const char* name : {kExecutableVariable, kJournalsVariable, kWritesVariable}) remove_variable(environment, name);
}

// One write to a file that is open for appending keeps the lines of parallel processes apart. A journal that cannot be
// written is no reason to disturb the build.
inline void append_to_journals(const char* journals, const char* line) {
  for_each_path(journals, ":", [&](const char* path) {
    const int journal = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (journal < 0) return;
    [[maybe_unused]] const ssize_t written = write(journal, line, std::strlen(line));
    close(journal);
  });
}

}  // namespace reweld::preload

// `reweld run` preloads this into every program of a build. A program that turns out to be a linker becomes reweld
// before its main() starts.
//
// The compilers' own ways of choosing a linker all show in a compile: ccache hashes COMPILER_PATH, sccache hashes
// CCC_OVERRIDE_OPTIONS, and cargo and Bazel rebuild for a new PATH. This library exports no symbol and replaces no
// function.
#include <alloca.h>
#include <sys/auxv.h>

#include "reweld/preload/protocol.h"

namespace reweld::preload {
namespace {

constexpr const char* kCompilers =
    "?(*-)@(cc|c++|gcc|g++|gfortran|clang|clang++|nvcc|ccache|sccache|distcc|icecc)?(-*)";
// They act on -fuse-ld=, and the linker that it names need not even be installed.
constexpr const char* kLinkDrivers = "@(collect2|?(*-)clang?(++)?(-+([0-9.])))";
// They would list this library as a program's own, or start programs that cannot load it.
constexpr const char* kOutsiders = "@(ldd|chroot|bwrap|qemu-*)";

template <class Test>
bool has_argument(char** arguments, Test test) {
  for (; *arguments != nullptr; arguments++) {
    if (test(*arguments)) return true;
  }
  return false;
}

bool is_optimising(char** arguments) {
  bool optimising = false;
  for (; *arguments != nullptr; arguments++) {
    if (fnmatch("-O*", *arguments, 0) == 0) optimising = fnmatch("-O[0g]", *arguments, 0) != 0;
  }
  return optimising;
}

// The lock tells watchers that this compiler still runs. It outlasts an exec, as by a wrapper, but no child inherits
// it, so a compiler cache's daemon does not keep it.
void lock_until_exit(const char* journal) {
  constexpr int kClearOfOthers = 100;  // Shell scripts and make's jobserver have their own uses for low numbers.
  const int opened = open(journal, O_RDONLY | O_CLOEXEC);
  if (opened < 0) return;
  const int kept = fcntl(opened, F_DUPFD, kClearOfOthers);
  close(opened);
  struct flock lock {};
  lock.l_type = F_RDLCK;
  if (kept >= 0) fcntl(kept, F_SETLK, &lock);
}

// A script's name comes behind its interpreter, which may have one argument of its own.
int position_of_name(const char* program, int count, char** words) {
  for (int position = 0; position < count && position <= 2; position++) {
    if (std::strcmp(words[position], program) == 0) return position;
  }
  return 0;
}

// If reweld has gone, the program runs as it would have.
void become_reweld(char* executable, const char* program, int count, char** arguments, char** environment) {
  constexpr int kOwnWords = 3;
  auto** words = static_cast<const char**>(alloca((kOwnWords + count + 1) * sizeof(char*)));
  words[0] = executable;
  words[1] = kStandInArgument;
  words[2] = program;
  std::memcpy(words + kOwnWords, arguments, (count + 1) * sizeof(char*));
  execve(executable, const_cast<char**>(words), environment);
}

// glibc gives constructors the arguments of main().
[[gnu::constructor]] void examine_program(int count, char** words, char** environment) {
  const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  char* const executable = find_variable(environment, kExecutableVariable);
  if (program == nullptr || executable == nullptr || count == 0) return;
  const int skipped = position_of_name(program, count, words) + 1;
  char** const arguments = words + skipped;

  if (is_named(program, kCompilers) &&
      has_argument(arguments, [](const char* argument) { return std::strcmp(argument, "-c") == 0; })) {
    const char* const journals = find_variable(environment, kJournalsVariable);
    append_to_journals(journals, is_optimising(arguments) ? "compile optimised\n" : "compile plain\n");
    for_each_path(journals, ":", lock_until_exit);
    restore_environment(environment);
  } else if (is_named(program, kOutsiders)) {
    restore_environment(environment);
  } else if (is_linker(program) || (is_named(program, kLinkDrivers) && has_argument(arguments, chooses_linker))) {
    become_reweld(executable, program, count - skipped, arguments, environment);
  }
}

}  // namespace
}  // namespace reweld::preload

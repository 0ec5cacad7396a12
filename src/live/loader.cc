#include "loader.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "refusal.h"
#include "stack.h"

namespace reweld {
namespace {

constexpr u64 kGiB = 1024 * kMiB;
constexpr u64 kStackForDetour = 4 * kKiB;

// x86-64's numbers. The allocator makes none of the second kind: write, poll, ioctl, writev, sendto and sendmsg.
constexpr i64 kCallFutex = 202;
constexpr std::array<i64, 6> kHarmlessCalls{1, 7, 16, 20, 44, 46};

}  // namespace

Loader::Loader(Process& process, const Module& module, u64 bias)
    : process_(process),
      module_{bias + module.image()->addresses().offset, module.image()->addresses().size},
      detour_(bias + module.spare_code(detour_code().size())) {
  find_c_library();
}

void Loader::find_c_library() {
  for (const Mapping& mapping : process_.mappings()) {
    const std::string_view name = file_name_of(mapping.path);
    if (!mapping.is_code) continue;
    if (name.starts_with("ld-linux")) dynamic_loader_ = mapping;
    if (name.starts_with("libc.so")) c_library_ = process_.image_at(mapping.start);
  }
  if (!c_library_.image || dynamic_loader_.inode == 0 || c_library_.image->export_address("dlopen") == 0)
    refuse("the program cannot load new code; link it dynamically, with glibc 2.34 or later");
  // Such a filter may kill the process for a system call that it never made itself.
  if (process_status(process_.id(), "Seccomp_filters") > process_status(getpid(), "Seccomp_filters") ||
      process_status(process_.id(), "Seccomp") == 1)
    refuse("process ", process_.id(), " has a seccomp filter, which may forbid loading code");
}

// The loader allocates memory, so it must not run on top of the allocator or of itself. Other threads may be in either,
// since they keep running.
bool Loader::can_make_call(const StoppedThread& thread) const {
  const Registers& registers = thread.registers;
  const Mapping* room = process_.mapping_at(registers.rsp);
  if (room == nullptr || (room->path != "[stack]" && registers.rsp - room->start < kStackForDetour)) return false;
  const Stack stack = unwind_stack(process_, registers);
  if (stack.is_in_signal_handler) return false;
  for (const Frame& frame : std::span(stack.frames).first(stack.certain_frames)) {
    const Mapping* mapping = process_.mapping_at(frame.address);
    if (mapping != nullptr && mapping->inode == dynamic_loader_.inode) return false;
  }
  // Locks wait with FUTEX_WAIT. Conditions, semaphores and joins do not.
  if (thread.is_waiting()) return registers.system_call != kCallFutex || (registers.rsi & FUTEX_CMD_MASK) != FUTEX_WAIT;
  if (std::ranges::count(kHarmlessCalls, registers.system_call) != 0) return true;
  const LoadedImage running = process_.image_at(registers.rip);
  return !running.image || running.image->export_address("malloc") == 0;
}

u64 Loader::call(std::string_view function, std::vector<std::variant<u64, std::string>> arguments) {
  constexpr int kAttempts = 500;

  const auto address_of = [&](std::string_view name) {
    return c_library_.bias + c_library_.image->export_address(name);
  };
  const RemoteCall remote{detour_, address_of(function), std::move(arguments), address_of("__errno_location")};
  for (int attempt = 0; attempt < kAttempts; attempt++) {
    const std::vector<pid_t> threads = threads_of(process_.id());
    if (threads.empty()) refuse("process ", process_.id(), " has ended");
    for (const pid_t id : threads) {
      Pause pause(process_);
      StoppedThread* thread = pause.stop(id);
      if (thread == nullptr || !can_make_call(*thread)) continue;
      // It may have become another program since it was examined. That has other memory, so this would fail.
      process_.write(detour_, detour_code());
      return pause.run(*thread, remote);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    process_.read_mappings();
  }
  refuse("no thread of process ", process_.id(), " leaves the C library for long enough to load new code");
}

u64 Loader::open(const std::string& library, u64 flags) {
  constexpr u64 kLongestMessage = 1024;
  if (const u64 handle = call("dlopen", {library, flags})) return handle;
  // Another thread may be the one that is asked, and then knows of no error.
  const u64 text = call("dlerror", {});
  const std::vector<u8> message = process_.read(text, text != 0 ? kLongestMessage : 0);
  refuse("the program cannot load ", library, ": ", as_text(message).substr(0, as_text(message).find('\0')));
}

u64 Loader::find(const Binding& binding, u64 scope) {
  return binding.version.empty() ? call("dlsym", {scope, binding.name})
                                 : call("dlvsym", {scope, binding.name, binding.version});
}

u64 Loader::load_library(const std::string& library) {
  const u64 handle = open(library, RTLD_NOW | RTLD_GLOBAL);
  process_.read_mappings();
  return handle;
}

// A heap grows up from an executable, and other mappings grow down from a library, so patches start well away.
u64 Loader::free_addresses(u64 size, u64 alignment) const {
  constexpr u64 kLowStart = 3 * kGiB / 2;
  constexpr u64 kPageSize = 4 * kKiB;
  // The loader maps more than it needs, and rounds the start up.
  if (alignment > kPageSize) size += alignment;
  alignment = std::max(alignment, kPageSize);
  const bool is_low = module_.offset < kLowStart;
  const u64 limit = is_low ? 2 * kGiB : module_.offset + kGiB / 2;
  u64 start = align_up(is_low ? kLowStart : module_.offset - kGiB, alignment);
  for (const Mapping& mapping : process_.mappings()) {
    if (mapping.end <= start) continue;
    if (mapping.start >= start + size && mapping.path != "[stack]") break;
    start = align_up(mapping.end, alignment);
  }
  if (start + size > limit) refuse("there is no room for new code near the old");
  return start;
}

void Loader::load(const Image& patch) {
  const u64 handle = open(patch.temporary_path, RTLD_NOW | RTLD_LOCAL);
  process_.read_mappings();
  // A handle points to the distance from where the file asked to be.
  if (process_.read_word(handle) != 0) refuse("the loader did not put the new code where it was linked for");
}

}  // namespace reweld

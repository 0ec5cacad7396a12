#include "pause.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <future>
#include <set>

#include "refusal.h"

namespace reweld {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds kPatience{5};

// What an interrupted system call returns within the kernel, which then makes it again.
constexpr i64 kRestartAlways = -512;
constexpr i64 kRestartUnlessHandled = -514;
constexpr i64 kRestartWithTimeLeft = -516;
// x86-64's.
constexpr i64 kCallClose = 3;
constexpr u64 kCallRestart = 219;
constexpr u64 kSystemCallSize = 2;

constexpr int kAtSystemCall = SIGTRAP | 0x80;

u64 signal_bit(int signal) { return u64{1} << (signal - 1); }

// Blocking one of these would make the kernel forget the program's handler when it came.
const u64 kFaults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE) |
                    signal_bit(SIGTRAP) | signal_bit(SIGSYS);

bool transfer_registers(__ptrace_request request, pid_t thread, Registers& registers) {
  iovec place{&registers, sizeof registers};
  return ptrace(request, thread, NT_PRSTATUS, &place) == 0;
}

bool is_interruption(int stop) { return stop >> 8 == PTRACE_EVENT_STOP; }

// The signal, with any event above it. Empty if the thread has ended, which is left for its parent to learn.
std::optional<int> await_stop(pid_t thread, Clock::time_point deadline) {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  while (true) {
    siginfo_t state{};
    if (waitid(P_PID, thread, &state, WSTOPPED | WNOHANG | __WALL) != 0) return std::nullopt;
    if (state.si_pid != 0) return state.si_status;
    if (Clock::now() > deadline) refuse("thread ", thread, " does not respond");
    const timespec interval{0, 1'000'000};
    sigtimedwait(&child, nullptr, &interval);
  }
}

}  // namespace

void run_as_tracer(const std::function<void()>& work) { std::async(std::launch::async, work).get(); }

bool StoppedThread::is_waiting() const {
  const auto result = static_cast<i64>(registers.rax);
  return registers.system_call >= 0 && result <= kRestartAlways && result >= kRestartWithTimeLeft;
}

Registers StoppedThread::resumed() const {
  Registers next = registers;
  if (!is_waiting()) return next;
  next.rax = static_cast<i64>(registers.rax) == kRestartWithTimeLeft ? kCallRestart : registers.system_call;
  next.rip -= kSystemCallSize;
  return next;
}

Pause::~Pause() {
  for (StoppedThread& thread : threads_) {
    if (thread.blocked_signals) {
      ptrace(PTRACE_SETSIGMASK, thread.id, sizeof(u64), &*thread.blocked_signals);
      transfer_registers(PTRACE_SETREGSET, thread.id, thread.registers);
    }
  }
  // Last, since a thread that goes on may take this one's processor.
  if (start_) process_.time_stopped += Clock::now() - *start_;
  for (const StoppedThread& thread : threads_) ptrace(PTRACE_DETACH, thread.id, nullptr, nullptr);
}

bool Pause::interrupt(pid_t thread) {
  if (!start_) start_ = Clock::now();
  if (ptrace(PTRACE_SEIZE, thread, nullptr, PTRACE_O_TRACESYSGOOD) == 0)
    return ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0;
  const int cause = errno;
  const std::string state = process_file(thread, "stat");
  if (cause == ESRCH || state.empty() || state.find(") Z ") != std::string::npos ||
      state.find(") X ") != std::string::npos)
    return false;
  if (const u64 tracer = process_status(thread, "TracerPid"))
    refuse("a debugger, process ", tracer, ", is attached to process ", process_.id(), "; detach it and link again");
  errno = cause;
  refuse_for_lack_of_access(process_.id());
}

StoppedThread* Pause::await_interruption(pid_t thread) {
  const Clock::time_point deadline = Clock::now() + kPatience;
  std::optional<int> stop;
  // A signal that comes first takes the interruption's place.
  while ((stop = await_stop(thread, deadline)) && !is_interruption(*stop)) {
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    ptrace(PTRACE_CONT, thread, nullptr, static_cast<long>(*stop));
  }
  StoppedThread stopped{thread};
  Registers& registers = stopped.registers;
  if (!stop || !transfer_registers(PTRACE_GETREGSET, thread, registers)) return nullptr;
  // epoll_wait and a few others fail when they are merely stopped. A signal with a handler will still end them.
  if (registers.system_call >= 0 && registers.system_call != kCallClose && static_cast<i64>(registers.rax) == -EINTR) {
    registers.rax = kRestartUnlessHandled;
    transfer_registers(PTRACE_SETREGSET, thread, registers);
  }
  return &threads_.emplace_back(stopped);
}

StoppedThread* Pause::stop(pid_t thread) { return interrupt(thread) ? await_interruption(thread) : nullptr; }

void Pause::stop_all() {
  // Those that still run may start more.
  std::set<pid_t> seen;
  for (size_t known = SIZE_MAX; known != seen.size();) {
    known = seen.size();
    std::vector<pid_t> interrupted;
    for (const pid_t thread : threads_of(process_.id())) {
      if (seen.insert(thread).second && interrupt(thread)) interrupted.push_back(thread);
    }
    for (const pid_t thread : interrupted) await_interruption(thread);
  }
}

void Pause::divert(StoppedThread& thread, const RemoteCall& call) {
  const Registers resumed = thread.resumed();
  DetourFrame frame{
      .function = call.function, .find_errno = call.find_errno, .flags = resumed.flags, .resume_at = resumed.rip};
  std::memcpy(frame.general_registers, &resumed, sizeof frame.general_registers);
  if (ptrace(PTRACE_GETSIGMASK, thread.id, sizeof(u64), &frame.blocked_signals) != 0)
    refuse_for_lack_of_access(process_.id());

  // Texts lie below the frame.
  const u64 frame_address = resumed.rsp - kRedZoneSize - sizeof frame;
  std::string texts;
  for (size_t i = 0; i < call.arguments.size(); i++) {
    const std::string* text = std::get_if<std::string>(&call.arguments[i]);
    if (text != nullptr) texts.insert(0, *text + '\0');
    frame.arguments[i] = text != nullptr ? frame_address - texts.size() : std::get<u64>(call.arguments[i]);
  }
  process_.write(frame_address - texts.size(), as_bytes(texts + std::string(as_text(bytes_of(frame)))));

  Registers diverted = thread.registers;
  diverted.rip = call.detour;
  diverted.rbx = frame_address;
  diverted.rsp = frame_address - texts.size();
  diverted.system_call = -1;
  // In this order, since only the detour unblocks the signals again.
  transfer_registers(PTRACE_SETREGSET, thread.id, diverted);
  thread.blocked_signals = frame.blocked_signals;
  u64 blocked = frame.blocked_signals | ~kFaults;
  ptrace(PTRACE_SETSIGMASK, thread.id, sizeof blocked, &blocked);
}

u64 Pause::run(StoppedThread& thread, const RemoteCall& call) {
  divert(thread, call);
  // If this gives up, the thread is left to finish the detour.
  const std::optional<u64> blocked = std::exchange(thread.blocked_signals, std::nullopt);
  const Clock::time_point deadline = Clock::now() + kPatience;
  const auto next_stop = [&](__ptrace_request request, long signal) {
    ptrace(request, thread.id, nullptr, signal);
    const std::optional<int> stop = await_stop(thread.id, deadline);
    if (!stop) refuse("process ", process_.id(), " has ended");
    return *stop;
  };
  Registers registers{};
  for (int signal = 0; registers.rip != call.detour + detour_done_offset();) {
    const int stop = next_stop(PTRACE_SYSCALL, signal);
    signal = stop == kAtSystemCall || is_interruption(stop) ? 0 : stop;
    if (stop == kAtSystemCall) transfer_registers(PTRACE_GETREGSET, thread.id, registers);
  }
  // The kernel restarts a system call only from the kind of stop that it was interrupted by.
  for (int stop = 0; !is_interruption(stop); stop = next_stop(PTRACE_CONT, stop))
    ptrace(PTRACE_INTERRUPT, thread.id, nullptr, nullptr);
  thread.blocked_signals = blocked;
  return registers.r13;
}

}  // namespace reweld

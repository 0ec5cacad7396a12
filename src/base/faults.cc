#include "reweld/base/faults.h"

#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <mutex>

#include "reweld/base/text.h"

namespace reweld {
namespace {

constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

struct Escape {
  sigjmp_buf target;
  const SuspectFile* suspect;
};

thread_local Escape* escape = nullptr;
void (*fault_handler)(const Fault&) = nullptr;
std::array<struct sigaction, NSIG> earlier_actions;  // A sanitizer's, if there is one.
std::array<char, 64 * kKiB> handler_stack;           // The fault may be a stack overflow.

// No thread can fault while it holds this, so the handler may wait for it.
std::mutex suspects_mutex;
SuspectFile* first_suspect = nullptr;

void handle_fault(int signal, siginfo_t* details, void* /*context*/) {
  const bool has_address = details->si_code > 0;
  const bool is_own = has_address || details->si_pid == getpid();
  if (is_own && escape != nullptr) {
    if (escape->suspect != nullptr && fault_handler != nullptr) fault_handler(escape->suspect->fault(signal));
    siglongjmp(escape->target, 1);
  }
  if (fault_handler != nullptr) {
    const SuspectFile* file = is_own ? SuspectFile::find(has_address ? details->si_addr : nullptr) : nullptr;
    fault_handler(file != nullptr ? file->fault(signal) : Fault{signal, Culprit::reweld, ""});
  }
  sigaction(signal, &earlier_actions[signal], nullptr);
  if (!has_address) raise(signal);  // Otherwise the instruction faults again.
}

void catch_faults() {
  [[maybe_unused]] static const bool is_done = [] {
    const stack_t stack{.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action {};
    action.sa_sigaction = handle_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;  // A blocked signal would stay so after a jump or exec.
    for (const int signal : kFaultSignals) sigaction(signal, &action, &earlier_actions[signal]);
    return true;
  }();
}

}  // namespace

void set_fault_handler(void (*handler)(const Fault&)) {
  fault_handler = handler;
  catch_faults();
}

SuspectFile::SuspectFile(Culprit role, std::string path, const FileStamp& stamp, Bytes bytes)
    : role_(role), path_(std::move(path)), stamp_(stamp), bytes_(bytes) {
  const std::lock_guard lock(suspects_mutex);
  next_ = std::exchange(first_suspect, this);
  if (next_ != nullptr) next_->previous_ = this;
}

SuspectFile::~SuspectFile() {
  const std::lock_guard lock(suspects_mutex);
  (previous_ != nullptr ? previous_->next_ : first_suspect) = next_;
  if (next_ != nullptr) next_->previous_ = previous_;
}

bool SuspectFile::was_rewritten() const {
  const std::optional<FileStatus> now = role_ == Culprit::output ? std::nullopt : status_of(path_);
  return now && now->stamp.inode == stamp_.inode && now->stamp != stamp_;
}

const SuspectFile* SuspectFile::find(const void* address) {
  const std::lock_guard lock(suspects_mutex);
  const SuspectFile* rewritten = nullptr;
  for (const SuspectFile* file = first_suspect; file != nullptr; file = file->next_) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(file->bytes_.data());
    if (offset < file->bytes_.size()) return file;
    if (rewritten == nullptr && file->was_rewritten()) rewritten = file;
  }
  return rewritten;
}

bool survives(const std::function<void()>& step, const SuspectFile* suspect) {
  catch_faults();
  Escape here;
  here.suspect = suspect;
  const struct Restorer {
    Escape* outer;
    ~Restorer() { escape = outer; }
  } restorer{escape};
  if (sigsetjmp(here.target, 0) != 0) return false;
  escape = &here;
  step();
  return true;
}

Restart last_restart() {
  const std::string_view note = environment_variable(kRestartVariable);
  if (note.size() < 2) return {};
  return {static_cast<unsigned>(note[0] - '0'), static_cast<Culprit>(note[1]), std::string(note.substr(2))};
}

}  // namespace reweld

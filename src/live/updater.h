#pragma once

#include "commit.h"
#include "lost_names.h"
#include "output.h"

namespace reweld {

struct UpdateReport {
  std::string output;
  std::string reason;  // Empty if it went live.
  std::set<std::string> functions;
  std::set<std::string> still_running;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::duration paused{};
};

// Keeps this process's descendants up to date with the links that it hears of.
class Updater {
 public:
  // Patches are written to `directory`.
  Updater(std::string linker, std::string directory) : linker_(std::move(linker)), directory_(std::move(directory)) {}

  // One report for each output that changed under some process.
  std::vector<UpdateReport> handle(const Mailbox& mailbox);
  // The processes that could not be updated are gone.
  void forget_refusals() {
    refusals_.clear();
    lost_names_.clear();
  }

 private:
  struct Draft;
  struct Refusal {
    std::set<pid_t> processes;
    bool may_pass = false;  // The update itself was sound.
    bool is_own = true;     // Otherwise the output only waits for another.
  };

  std::optional<UpdateReport> update(Output& output, std::chrono::steady_clock::time_point start);
  bool update_once(Output& output, UpdateReport& report);
  void require_company(const Output& output, const std::deque<Process>& processes);
  Change prepare(Draft& draft, Instance& instance);
  std::vector<UpdatedModule> updated_modules(const Output& except, const Process& process);

  std::string linker_;
  std::string directory_;
  ImageCache images_;
  LostNames lost_names_;
  std::map<std::string, Output> outputs_;
  std::map<std::string, Refusal> refusals_;  // By output.
  u64 patch_count_ = 0;
};

}  // namespace reweld

// An update takes many writes, and this process may be killed between any two. So they are first listed in a journal
// within the program, and every thread is diverted to code that finishes the journal if it has been begun. Threads
// run that code only if their tracer dies: otherwise they get their registers back before they go on.
#include "commit.h"

#include <algorithm>
#include <list>
#include <thread>

#include "refusal.h"
#include "stack.h"

namespace reweld {
namespace {

constexpr u64 kCallAlignment = 16;

void write_journal(const Change& change) {
  std::vector<u8> entries;
  const auto append = [&](Bytes bytes) { entries.insert(entries.end(), bytes.begin(), bytes.end()); };
  for (const Write& write : change.patch.writes) {
    append(bytes_of(write.address));
    append(bytes_of<u64>(write.bytes.size()));
    append(write.bytes);
  }
  append(bytes_of<u64>(0));
  change.process->write(change.patch.journal + sizeof(JournalState), entries);
}

std::vector<Frame> frames_of(const Process& process, Pause& pause) {
  std::vector<Frame> frames;
  for (const StoppedThread& thread : pause.threads()) {
    const Stack stack = unwind_stack(process, thread.resumed());
    frames.insert(frames.end(), stack.frames.begin(), stack.frames.end());
  }
  std::ranges::sort(frames, {}, &Frame::address);
  return frames;
}

std::span<const Frame> frames_within(const std::vector<Frame>& frames, Extent code) {
  return {std::ranges::lower_bound(frames, code.offset, {}, &Frame::address),
          std::ranges::lower_bound(frames, code.end(), {}, &Frame::address)};
}

const FrameHazard* hazard_among(const std::vector<FrameHazard>& hazards, const std::vector<Frame>& frames) {
  const auto found = std::ranges::find_if(hazards, [&](const FrameHazard& hazard) {
    return std::ranges::any_of(frames_within(frames, hazard.code), [&](const Frame& frame) {
      return !hazard.only_if_misaligned || !frame.is_in_call || frame.stack_pointer % kCallAlignment != 0;
    });
  });
  return found == hazards.end() ? nullptr : &*found;
}

void check_expectations(const Process& process, const std::vector<Expectation>& expectations) {
  for (const Expectation& expectation : expectations) {
    if (process.read(expectation.address, expectation.bytes.size()) != expectation.bytes) refuse(expectation.reason);
  }
}

// All that can fail is done here.
void prepare(const Change& change, Pause& pause) {
  const Process& process = *change.process;
  check_expectations(process, change.expectations);
  for (const Write& write : change.patch.writes)
    process.write(write.address, process.read(write.address, write.bytes.size()));
  for (StoppedThread& thread : pause.threads())
    pause.divert(thread, {change.detour, change.detour + finish_journal_offset(), {change.patch.journal}});
}

void apply(const Change& change) {
  const Process& process = *change.process;
  try {
    process.write(change.patch.journal, bytes_of(JournalState::begun));
    for (const Write& write : change.patch.writes) process.write(write.address, write.bytes);
    process.write(change.patch.journal, bytes_of(JournalState::done));
  } catch (const Error&) {
    // These places have all been written before, so the process has been killed.
  }
}

// Returns what is in the way for now, if anything.
std::optional<std::string> try_to_commit(std::vector<Change*>& changes) {
  std::list<Pause> pauses;
  std::vector<std::vector<Frame>> frames;
  for (Change* change : changes) {
    Pause& pause = pauses.emplace_back(*change->process);
    pause.stop_all();
    frames.push_back(frames_of(*change->process, pause));
    if (const FrameHazard* hazard = hazard_among(change->hazards, frames.back())) return hazard->reason;
  }
  auto pause = pauses.begin();
  for (const Change* change : changes) {
    if (!pause->threads().empty()) prepare(*change, *pause);
    ++pause;
  }
  for (const Change* change : changes) apply(*change);
  pauses.clear();

  for (size_t i = 0; i < changes.size(); i++) {
    for (OldCode& code : changes[i]->next.old_code) {
      code.is_running = !frames_within(frames[i], {code.entity.current, code.entity.size}).empty() ||
                        !frames_within(frames[i], code.entity.cold_part).empty();
    }
  }
  return std::nullopt;
}

// Most threads that are in the way soon move on.
void persist(const std::function<std::optional<std::string>()>& try_once) {
  constexpr int kAttempts = 100;
  constexpr std::chrono::milliseconds kInterval{3};
  for (int attempt = 1; const std::optional<std::string> obstacle = try_once(); attempt++) {
    if (attempt == kAttempts) refuse(*obstacle);
    std::this_thread::sleep_for(kInterval);
  }
}

}  // namespace

void commit(std::vector<Change>& changes) {
  std::vector<Change*> with_patches;
  for (Change& change : changes) {
    if (!change.patch.image) continue;
    write_journal(change);
    with_patches.push_back(&change);
  }
  persist([&] { return try_to_commit(with_patches); });
}

void rehearse(Process& process, const Plan& plan) {
  check_expectations(process, plan.expectations);
  persist([&] {
    Pause pause(process);
    pause.stop_all();
    const FrameHazard* hazard = hazard_among(plan.hazards, frames_of(process, pause));
    return hazard != nullptr ? std::optional(hazard->reason) : std::nullopt;
  });
}

bool is_committed(const Process& process, u64 journal) {
  return process.read_word(journal) != index_of(JournalState::unused);
}

}  // namespace reweld

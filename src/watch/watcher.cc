#include "reweld/watch/watcher.h"

#include <algorithm>
#include <csignal>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/text.h"
#include "reweld/watch/build_tree.h"
#include "reweld/watch/input_files.h"
#include "reweld/watch/relink.h"
#include "reweld/watch/shell_job.h"
#include "reweld/watch/source_tree.h"

// One thread sleeps until there is an event, a signal or a deadline. Events only mark work as due; advance() then
// starts the most urgent piece: a build, else a link, else a restart.

namespace reweld {
namespace {

// Editors save in several steps, and "save all" writes several files.
constexpr std::chrono::milliseconds kSourceQuietPeriod{50};
// How long an input may look unfinished before the watcher goes on, or says what it is waiting for.
constexpr std::chrono::seconds kPatience{1};

using Deadline = std::optional<WatchClock::time_point>;

int milliseconds_until(Deadline deadline) {
  if (!deadline) return -1;
  return static_cast<int>(
      std::max<i64>(std::chrono::ceil<std::chrono::milliseconds>(*deadline - WatchClock::now()).count(), 0));
}

std::vector<std::string> resolved_paths(std::vector<std::string> paths) {
  for (std::string& path : paths) path = resolved_path(path);
  return paths;
}

class Watcher {
 public:
  explicit Watcher(const WatchSettings& settings);
  void run();

 private:
  void read_events();
  void notice(const Exit& exit);
  void finish_link(const std::string& output, const RelinkResult& result);
  void notice_links_by_others(WatchedLink& link, const std::optional<LinkReport>& own = std::nullopt);
  Deadline advance();
  bool inputs_are_ready(WatchedLink& link);
  void start_link(WatchedLink& link);

  const WatchSettings& settings_;
  const std::string directory_ = current_directory();
  const std::string root_ = resolved_path(settings_.build_directory);
  const Signals signals_;
  const WatchLog log_{settings_.json, directory_};
  FileEvents events_;
  LinkGraph graph_{events_};
  BuildTree tree_{root_, events_, graph_, log_};
  SourceTree sources_{events_, resolved_paths(settings_.source_directories), root_};

  ShellJob build_{{settings_.build, directory_, settings_.build_environment, settings_.json}};
  ShellJob program_{{settings_.exec, directory_, {}, settings_.json}};
  std::optional<Relink> relink_;
  bool relink_is_awaited_ = false;
  Deadline build_due_;
  bool build_failed_ = false;
  bool restart_due_ = false;
};

Watcher::Watcher(const WatchSettings& settings) : settings_(settings), restart_due_(settings.start_now) {
  if (settings.start_now && !settings.build.empty()) build_due_ = WatchClock::now();
  const size_t count = graph_.outputs().size();
  print_note(concat("watching ", counted(count, "link"), " under ", settings.build_directory,
                    count == 0 && settings.build.empty() ? "; links appear here once `reweld run` has made them" : ""));
}

void Watcher::run() {
  while (true) {
    const std::optional<Signals::Received> signal = signals_.wait(events_.descriptor(), milliseconds_until(advance()));
    if (signal && signal->number != SIGCHLD) return;
    // What a child did must be known before its end is judged.
    std::vector<Exit> exits;
    while (const std::optional<Exit> exit = reap_child()) exits.push_back(*exit);
    read_events();
    for (const Exit& exit : exits) notice(exit);
  }
}

void Watcher::read_events() {
  for (std::vector<FileEvent> batch; !(batch = events_.read()).empty();) {
    for (const FileEvent& event : batch) {
      graph_.notice(event);
      tree_.notice(event);
      if (sources_.notice(event)) build_due_ = WatchClock::now() + kSourceQuietPeriod;
    }
  }
  for (const std::string& output : tree_.take_linked_outputs()) {
    WatchedLink* link = graph_.find(output);
    if (link != nullptr && !(relink_ && relink_->output() == output)) notice_links_by_others(*link);
  }
}

// The build tool may be quicker than the watcher, and for unwatchable outputs it is the only one to link.
void Watcher::notice_links_by_others(WatchedLink& link, const std::optional<LinkReport>& own) {
  for (const LinkReport& report : BuildTree::take_reports(link)) {
    if (report.mode == LinkMode::unchanged || (own && own->milliseconds == report.milliseconds)) continue;
    if (link.awaited || build_.is_running()) log_.linked(link.output, report, "");
    link.awaited = false;
    restart_due_ = true;
  }
}

void Watcher::notice(const Exit& exit) {
  if (program_.notice(exit)) print_note(concat("`", settings_.exec, "` ended with status ", exit.status));
  if (build_.notice(exit)) {
    sources_.build_ended();
    build_failed_ = exit.status != 0;
    restart_due_ = true;
    if (build_failed_) print_note(concat("`", settings_.build, "` failed with status ", exit.status));
  }
  if (const std::optional<RelinkResult> result = relink_ ? relink_->notice(exit) : std::nullopt) {
    finish_link(relink_->output(), *result);
    relink_.reset();
  }
}

void Watcher::finish_link(const std::string& output, const RelinkResult& result) {
  WatchedLink* link = graph_.find(output);
  if (link == nullptr) return;
  const bool changed_again = link->awaited;
  link->awaited |= relink_is_awaited_;
  notice_links_by_others(*link, result.report);
  if (result.outdated) {
    // The other link may have looked at the inputs before they changed.
    tree_.reload(output);
    return;
  }
  if (!result.report) {
    // If an input moved under the link, the next one tells the truth.
    if (link->due) return;
    log_.failed(output, result.messages);
  } else if (result.report->mode != LinkMode::unchanged) {
    log_.linked(output, *result.report, result.messages);
    restart_due_ = true;
  } else if (link->awaited && relink_is_awaited_) {
    log_.linked(output, *result.report, "");
  }
  link->awaited = changed_again;
}

Deadline Watcher::advance() {
  if (build_.is_running() || relink_) return std::nullopt;
  if (build_due_) {
    if (*build_due_ > WatchClock::now()) return build_due_;
    build_due_.reset();
    sources_.build_started();
    build_.start();
    return std::nullopt;
  }
  while (WatchedLink* link = graph_.next()) {
    if (*link->due > WatchClock::now()) return link->due;
    if (inputs_are_ready(*link)) start_link(*link);
    if (relink_) return std::nullopt;
  }
  // A failed build leaves a mixture of old and new objects, which is not worth running.
  if (restart_due_ && !build_failed_ && !settings_.exec.empty()) program_.start();
  restart_due_ = build_failed_ = false;
  return std::nullopt;
}

bool Watcher::inputs_are_ready(WatchedLink& link) {
  const bool patient = WatchClock::now() < link.last_change + kPatience;
  link.due.reset();
  for (const size_t position : link.changed) {
    graph_.follow_input(link, position);
    const std::string path = link.input(position);
    const Readiness readiness = readiness_of(path);
    if (readiness == Readiness::ready || (readiness == Readiness::doubtful && !patient)) continue;
    if (patient) {
      link.due = link.last_change + kPatience;
    } else if (status_of(link.output) && !std::exchange(link.said_waiting, true)) {
      print_note(concat(log_.name_for(link.output), " waits for ", log_.name_for(path), ", which is ",
                        readiness == Readiness::missing ? "missing" : "incomplete"));
    }
    return false;
  }
  return true;
}

void Watcher::start_link(WatchedLink& link) {
  link.changed.clear();
  link.said_waiting = false;
  relink_is_awaited_ = std::exchange(link.awaited, false);
  // An output that someone deleted comes back only when an input is seen to change.
  if (relink_is_awaited_ || status_of(link.output)) relink_.emplace(link.output, link.command, log_.has_colour());
}

}  // namespace

void watch(const WatchSettings& settings) { Watcher(settings).run(); }

}  // namespace reweld

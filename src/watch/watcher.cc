#include "reweld/watch/watcher.h"

#include <algorithm>
#include <csignal>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/text.h"
#include "reweld/report/history.h"
#include "reweld/state/seal.h"
#include "reweld/state/state_directory.h"
#include "reweld/watch/build_tree.h"
#include "reweld/watch/input_files.h"
#include "reweld/watch/relink.h"
#include "reweld/watch/saves.h"
#include "reweld/watch/source_tree.h"
#include "reweld/watch/watched_program.h"

// One thread sleeps until there is an event, a signal or a deadline. Events only mark work as due; advance() then
// starts the most urgent piece: a build, else a link, else a restart. Before each it asks what other builds are doing.

namespace reweld {
namespace {

// Editors save in several steps, and "save all" writes several files.
constexpr std::chrono::milliseconds kSourceQuietPeriod{50};
// How long an input may look unfinished before the watcher goes on, or says what it is waiting for.
constexpr std::chrono::seconds kPatience{1};
// A build that ends says so, but not one that is killed, or that only stops compiling.
constexpr std::chrono::milliseconds kBuildPollPeriod{200};

using Deadline = std::optional<WatchClock::time_point>;

int milliseconds_until(Deadline deadline) {
  if (!deadline) return -1;
  return static_cast<int>(
      std::max<i64>(std::chrono::ceil<std::chrono::milliseconds>(*deadline - WatchClock::now()).count(), 0));
}

struct LinkStamps {
  Hash all;
  i64 newest_input = 0;  // When it changed.
};

LinkStamps stamps_of_inputs(const WatchedLink& link) {
  LinkStamps stamps;
  for (const std::string& input : link.inputs) {
    const FileStamp stamp = stamp_of(input);
    for (const u64 part : {stamp.inode, stamp.size, static_cast<u64>(stamp.changed)})
      stamps.all = combine(stamps.all, part);
    stamps.newest_input = std::max(stamps.newest_input, stamp.changed);
  }
  return stamps;
}

// All that the decision to link rests on.
LinkStamps stamps_of_files(const WatchedLink& link) {
  const FileStamp output = stamp_of(link.output);
  LinkStamps stamps = stamps_of_inputs(link);
  stamps.all = combine(combine(stamps.all, output.inode), static_cast<u64>(output.modified));
  return stamps;
}

// Whether the link may be meant to have the input as it is, although that looks unfinished.
bool may_stay_as_it_is(const WatchedLink& link, size_t position, Readiness readiness) {
  const std::string& path = link.inputs[position];
  if (readiness == Readiness::doubtful || position >= link.command.inputs.size()) return true;
  if (readiness == Readiness::incomplete)
    return stamp_of(path).changed <= time_of_last_link(state_directory_of(link.output));
  // Whatever listed a missing file may have dropped it.
  return !is_named_by(link.command, path) && std::ranges::any_of(link.changed, [&](size_t other) {
    return !link.inputs[other].ends_with(".o") && status_of(link.inputs[other]);
  });
}

class Watcher {
 public:
  Watcher(const WatchSettings& settings, const BuildLedger& ledger) : settings_(settings), ledger_(ledger) {
    events_.watch(ledger_.directory(), FileEvents::Interest::names);
    if (!settings.build.empty()) {
      saves_.objects_were_written(now_in_nanoseconds());
      if (settings.start_now) build_due_ = WatchClock::now();
      // Only the build knows whether what it left behind belongs together.
      for (auto& [output, link] : graph_.links()) link.due.reset();
    }
    print_note(concat("watching ", counted(graph_.links().size(), "link"), " under ", settings.build_directory,
                      !graph_.links().empty() || settings.start_now ? ""
                      : settings.build.empty() ? "; links appear here once `reweld run` has made them"
                                               : "; save a source to build, or start with --now"));
  }

  void run() {
    while (true) {
      const std::optional<Signals::Received> signal =
          signals_.wait(events_.descriptor(), milliseconds_until(advance()));
      if (signal && signal->number == SIGCONT) program_.resume();
      if (signal && signal->number != SIGCHLD && signal->number != SIGCONT) return;
      // What a child did must be known before its end is judged.
      std::vector<Exit> exits;
      while (const std::optional<Exit> exit = reap_child()) exits.push_back(*exit);
      read_events();
      bool goes_on = true;
      for (const Exit& exit : exits) goes_on &= notice(exit);
      if (!goes_on) return;
    }
  }

 private:
  void read_events() {
    for (std::vector<FileEvent> batch; !(batch = events_.read()).empty();) {
      for (const FileEvent& event : batch) {
        graph_.notice(event);
        tree_.notice(event);
        notice_ledger(event);
        for (const std::string& source : sources_.notice(event)) {
          saves_.notice(source, event.ends_write && event.path == source);
          build_due_ = WatchClock::now() + kSourceQuietPeriod;
        }
      }
    }
    for (const std::string& output : tree_.take_linked_outputs()) {
      WatchedLink* link = graph_.find(output);
      if (link != nullptr && !(relink_ && relink_->output() == output)) notice_links_by_others(*link);
    }
  }

  void notice_ledger(const FileEvent& event) {
    if (!is_within(event.path, ledger_.directory()) && !is_within(ledger_.directory(), event.path)) return;
    events_.watch(ledger_.directory(), FileEvents::Interest::names);
    paused_until_.reset();
    for (auto& [output, link] : graph_.links()) {
      if (link.is_held && !link.due) link.due = WatchClock::now();
    }
  }

  // The build tool may be quicker than the watcher, and for unwatchable outputs it is the only one to link.
  void notice_links_by_others(WatchedLink& link, const std::optional<LinkReport>& own = std::nullopt) {
    bool has_changed = false;
    for (const LinkReport& report : BuildTree::take_reports(link)) {
      if (own && own->milliseconds == report.milliseconds) continue;
      if (std::exchange(link.is_behind, false))
        program_.failure_is_mended(time_of_last_link(state_directory_of(link.output)));
      if (report.mode == LinkMode::unchanged) continue;
      if (link.awaited || build_.is_running()) log_.linked(link.output, report, "");
      link.awaited = false;
      has_changed = true;
    }
    if (has_changed) program_.output_changed(link.output, time_of_last_link(state_directory_of(link.output)));
  }

  // False if the watcher is to stop.
  bool notice(const Exit& exit) {
    if (const ShellJob::News news = build_.notice(exit); news == ShellJob::News::wants_terminal) {
      print_note(concat("`", settings_.build, "` was stopped: it needs the terminal, which only --exec gets"));
      build_.stop();
      finish_build(Outcome::failed);
    } else if (news == ShellJob::News::ended) {
      finish_build(exit.status == 0 ? Outcome::succeeded : Outcome::failed);
      if (exit.status != 0) print_note(concat("`", settings_.build, "` failed with status ", exit.status));
    }
    if (const std::optional<RelinkResult> result = relink_ ? relink_->notice(exit) : std::nullopt) {
      finish_link(relink_->output(), *result);
      relink_.reset();
    }
    return program_.notice(exit);
  }

  Deadline advance() {
    if (relink_) return std::nullopt;
    if (build_.is_running()) return advance_running_build();
    if (paused_until_ > WatchClock::now()) return paused_until_;
    if (build_due_) {
      if (*build_due_ > WatchClock::now()) return build_due_;
      const BuildVerdict verdict = known_builds(false).on_building();
      if (verdict.kind == BuildVerdict::Kind::under_way) {
        // It may go on compiling until the next look.
        saves_.objects_were_written(now_in_nanoseconds() + std::chrono::nanoseconds(kBuildPollPeriod).count());
        return wait_for(verdict);
      }
      start_build();
      return std::nullopt;
    }
    while (WatchedLink* link = graph_.next()) {
      if (*link->due > WatchClock::now()) return link->due;
      // Whatever the verdict, since a directory that was replaced has lost its watch.
      for (const size_t position : link->changed) graph_.follow_input(*link, position);
      const LinkStamps judged = stamps_of_files(*link);
      const BuildVerdict verdict = known_builds(true).on_link(*link);
      if (verdict.kind == BuildVerdict::Kind::under_way) return wait_for(verdict);
      link->is_held = verdict.kind == BuildVerdict::Kind::failed;
      if (verdict.kind != BuildVerdict::Kind::free) {
        hold_back(*link, verdict);
      } else if (is_superseded(*link)) {
        leave_to_other_writer(*link);
      } else if (inputs_are_ready(*link)) {
        start_link(*link, judged);
      }
      if (relink_) return std::nullopt;
    }
    if (round_has_failed_) program_.cancel_restart();
    if (program_.wants_restart() && !program_.names_any_of(graph_.outputs_behind())) {
      const BuildVerdict verdict = program_.hindrance(known_builds(false));
      if (verdict.kind == BuildVerdict::Kind::under_way) return wait_for(verdict);
      if (verdict.kind == BuildVerdict::Kind::free && program_.needs_starting()) {
        begin_round();
        program_.restart();
      }
    }
    said_waiting_for_.clear();
    is_in_round_ = round_has_failed_ = false;
    return std::nullopt;
  }

  Deadline advance_running_build() {
    if (!settings_.cancels_builds || !build_due_) return std::nullopt;
    if (*build_due_ > WatchClock::now()) return build_due_;
    build_due_.reset();
    if (!saves_.has_unbuilt_saves()) return std::nullopt;
    build_.stop();
    read_events();
    finish_build(Outcome::failed);
    build_due_ = WatchClock::now();
    print_note(concat("`", settings_.build, "` was cancelled by a save"));
    return build_due_;
  }

  [[nodiscard]] KnownBuilds known_builds(bool with_program) const {
    std::vector<BuildRecord> builds = ledger_.read();
    std::erase_if(builds, [&](const BuildRecord& build) { return !with_program && program_.has_started(build); });
    if (std::optional<BuildRecord> run = with_program ? program_.as_build() : std::nullopt) builds.push_back(*run);
    return {std::move(builds), root_};
  }

  Deadline wait_for(const BuildVerdict& verdict) {
    if (std::exchange(said_waiting_for_, verdict.command) != verdict.command && verdict.command != settings_.exec)
      print_note(concat("waiting for `", escape_field(verdict.command), "` to end"));
    return paused_until_ = WatchClock::now() + kBuildPollPeriod;
  }

  void begin_round() {
    if (!std::exchange(is_in_round_, true) && settings_.clears_screen) log_.clear_screen();
  }

  void start_build() {
    is_in_round_ = round_has_failed_ = false;
    begin_round();
    build_due_.reset();
    program_.make_way_for_build();
    build_.stop();
    saves_.objects_were_written(known_builds(true).last_activity());
    saves_.build_starts();
    log_.hold_lines();
    build_journal_.emplace(ledger_, settings_.build, std::vector{directory_, root_});
    build_.start({saves_.setting(), build_journal_->setting()});
  }

  void finish_build(Outcome outcome) {
    const BuildRecord build = build_journal_->end(outcome);
    build_journal_.reset();
    log_.release_lines();
    summarise_build(build);
    // The build's own writes also set `build_due_`. Another build is due only if the user saved meanwhile.
    if (!saves_.build_ends()) {
      build_due_.reset();
    } else if (!build_due_) {
      build_due_ = WatchClock::now();
    }
    round_has_failed_ = outcome == Outcome::failed;
    if (round_has_failed_) return;
    for (auto& [output, link] : graph_.links()) link.is_behind = false;
    program_.build_succeeded(build);
  }

  void hold_back(WatchedLink& link, const BuildVerdict& verdict) {
    link.due.reset();
    // A command that builds must be able to try again.
    link.is_behind = link.is_held && verdict.command != settings_.exec;
    const bool is_others = verdict.command != settings_.build && verdict.command != settings_.exec;
    const std::string name = escape_field(log_.name_for(link.output));
    if (link.is_held) {
      if (is_others && !std::exchange(link.said_waiting, true))
        print_note(concat(name, " is not linked, because `", escape_field(verdict.command), "` failed"));
      return;
    }
    link.changed.clear();
    link.awaited = link.said_waiting = false;
  }

  // The recorded command may be out of date, and make would not notice that a link had undone its work.
  void leave_to_other_writer(WatchedLink& link) {
    if (is_being_written(link.output)) {
      link.due = WatchClock::now() + kBuildPollPeriod;
      return;
    }
    if (link.awaited) program_.output_changed(link.output, stamp_of(link.output).modified);
    hold_back(link, {BuildVerdict::Kind::settled});
  }

  bool inputs_are_ready(WatchedLink& link) {
    const bool patient = WatchClock::now() < link.last_change + kPatience;
    link.due.reset();
    for (const size_t position : link.changed) {
      const std::string& path = link.inputs[position];
      const Readiness readiness = readiness_of(path);
      if (readiness == Readiness::ready || (!patient && may_stay_as_it_is(link, position, readiness))) continue;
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

  // `judged` has the files' stamps from before the builds were looked at.
  void start_link(WatchedLink& link, const LinkStamps& judged) {
    link.changed.clear();
    link.said_waiting = false;
    relink_is_awaited_ = std::exchange(link.awaited, false);
    // An output that someone deleted comes back only when an input is seen to change.
    if (!relink_is_awaited_ && !status_of(link.output)) return;
    if (relink_is_awaited_) begin_round();
    relink_sees_ = judged.newest_input;
    relink_.emplace(link.output, link.command, log_.has_colour(),
                    [&] { return stamps_of_files(link).all == judged.all; });
  }

  void finish_link(const std::string& output, const RelinkResult& result) {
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
      graph_.add_inputs(*link, result.files);
      // If an input changed during the link, its result is not reported, since another link follows.
      if (link->due) return;
      round_has_failed_ = link->is_behind = true;
      const Hash failure = combine(stamps_of_inputs(*link).all, result.messages);
      if (std::exchange(link->last_failure, failure) != failure) log_.failed(output, result.messages);
    } else if (result.report->mode != LinkMode::unchanged) {
      log_.linked(output, *result.report, result.messages);
      program_.relinked(output);
    } else if (link->awaited && relink_is_awaited_) {
      log_.linked(output, *result.report, "");
    }
    if (result.report) {
      link->own_link_ended = time_of_last_link(state_directory_of(output));
      link->own_link_saw = relink_sees_;
      if (std::exchange(link->is_behind, false)) program_.failure_is_mended(0);
    }
    link->awaited = changed_again;
  }

  const WatchSettings& settings_;
  const BuildLedger& ledger_;
  const std::string& directory_ = settings_.sources.directory;
  const std::string root_ = resolved_path(settings_.build_directory);
  const Signals signals_;
  WatchLog log_{settings_.json, !settings_.build.empty(), directory_};
  FileEvents events_;
  LinkGraph graph_{events_};
  BuildTree tree_{root_, events_, graph_, log_};
  SourceTree sources_{events_, settings_.sources, root_};
  Saves saves_;

  std::optional<RunningBuild> build_journal_;
  ShellJob build_{{settings_.build, directory_, settings_.build_environment, settings_.json}};
  Deadline build_due_;
  WatchedProgram program_{settings_, ledger_, root_};

  std::optional<Relink> relink_;
  bool relink_is_awaited_ = false;
  i64 relink_sees_ = 0;  // The newest change to one of its inputs.

  Deadline paused_until_;         // For another build.
  std::string said_waiting_for_;  // Its command.
  bool is_in_round_ = false;      // From the first build or link after a rest, to the next rest.
  bool round_has_failed_ = false;
};

}  // namespace

void watch(const WatchSettings& settings, const BuildLedger& ledger) { Watcher(settings, ledger).run(); }

}  // namespace reweld

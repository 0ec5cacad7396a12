#include "reweld/watch/watched_program.h"

#include <algorithm>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/terminal.h"
#include "reweld/state/state_directory.h"
#include "reweld/watch/input_files.h"
#include "reweld/watch/output_names.h"

namespace reweld {

WatchedProgram::WatchedProgram(const WatchSettings& settings, const BuildLedger& ledger, std::string root)
    : settings_(settings),
      ledger_(ledger),
      root_(std::move(root)),
      job_({.line = settings.exec,
            .directory = settings.sources.directory,
            .settings = settings.exec_environment,

            .output_to_stderr = settings.json,
            .may_have_terminal = true,
            .stop = settings.stop,
            .launcher = settings.live_launcher}) {
  if (settings.start_now && settings.build.empty()) cause_ = now_in_nanoseconds();
}

bool WatchedProgram::notice(const Exit& exit) {
  const ShellJob::News news = job_.notice(exit);
  if (news == ShellJob::News::wants_terminal) {
    print_note(concat("`", settings_.exec, "` is stopped, because it needs the terminal\n",
                      ">>> run the watcher in the foreground, with the terminal as its standard input"));
  } else if (news == ShellJob::News::ended) {
    end_run(exit.status == 0 ? Outcome::succeeded : Outcome::failed);
    print_note(concat("`", settings_.exec, "` ended with status ", exit.status));
  }
  return news != ShellJob::News::interrupted;
}

void WatchedProgram::end_run(Outcome outcome) {
  last_run_ = journal_->end(outcome);
  journal_.reset();
  summarise_build(*last_run_);
}

std::optional<BuildRecord> WatchedProgram::as_build() const {
  std::optional<BuildRecord> run = journal_ ? journal_->record() : last_run_;
  if (!run || (!run->is_compiling && run->linked.empty())) return std::nullopt;
  run->directories = {root_};
  if (!run->is_compiling) {
    run->outcome = Outcome::succeeded;
    run->ended = run->last_active;
  }
  return run;
}

bool WatchedProgram::is_own_link(const std::string& output) {
  const std::optional<BuildRecord> run = as_build();
  const size_t links = run ? std::ranges::count(run->linked, output) : 0;
  return std::exchange(own_links_seen_[output], links) < links;
}

void WatchedProgram::relinked(const std::string& output) {
  changed_outputs_.insert(output);
  // The link was made because every build allowed it, so none that failed earlier speaks against the restart.
  cause_ = 0;
}

void WatchedProgram::output_changed(const std::string& output, i64 time) {
  if (is_own_link(output)) return;
  changed_outputs_.insert(output);
  cause_ = std::max(cause_.value_or(time), time);
}

void WatchedProgram::build_succeeded(const BuildRecord& build) {
  cause_ = build.ended.value_or(0);
  if (!settings_.restarts_only_if_changed) return;
  // An output that is not watched sends no events, so its hash shows whether it changed.
  for (const std::string& output : build.linked) {
    const bool is_watched = is_within(output, root_) && status_of(state_directory_of(output));
    if (is_watched || !status_of(output)) continue;
    const Hash content = hash_of_file(output);
    if (std::exchange(unwatched_outputs_[output], content) != content) changed_outputs_.insert(output);
  }
}

BuildVerdict WatchedProgram::hindrance(const KnownBuilds& builds) const {
  return settings_.exec.empty() ? BuildVerdict{} : builds.on_running(*cause_);
}

void WatchedProgram::failure_is_mended(i64 time) {
  if (!changed_outputs_.empty()) cause_ = std::max(cause_.value_or(time), time);
}

std::set<std::string> WatchedProgram::named_outputs() const {
  std::set<std::string> named;
  for (const std::string& word : words_of(settings_.exec)) {
    const std::string path = resolved_path(join_path(settings_.sources.directory, word));
    if (!is_regular_file(path)) continue;
    if (status_of(state_directory_of(path)) || unwatched_outputs_.contains(path)) {
      named.insert(path);
    } else if (const std::optional<std::string> output = output_behind(path)) {
      named.insert(*output);
    }
  }
  return named;
}

bool WatchedProgram::names_any_of(const std::set<std::string>& outputs) const {
  return !outputs.empty() &&
         std::ranges::any_of(named_outputs(), [&](const std::string& output) { return outputs.contains(output); });
}

// If the command names outputs, other executables do not concern it. Any library may, since it can be loaded later.
bool WatchedProgram::has_changed() const {
  const std::set<std::string> named = named_outputs();
  return std::ranges::any_of(changed_outputs_, [&](const std::string& output) {
    return named.empty() || named.contains(output) || file_name_of(output).find(".so") != std::string_view::npos;
  });
}

bool WatchedProgram::needs_starting() {
  cause_.reset();
  if (!settings_.live_launcher.empty() && job_.is_running()) return false;
  return !settings_.exec.empty() && (!settings_.restarts_only_if_changed || !has_run_ || has_changed());
}

void WatchedProgram::make_way_for_build() {
  if (!journal_ || !journal_->record().is_compiling) return;
  job_.stop();
  end_run(Outcome::failed);
  has_run_ = false;
}

void WatchedProgram::restart() {
  has_run_ = true;
  changed_outputs_.clear();
  job_.stop();
  own_links_seen_.clear();
  last_run_.reset();
  journal_.emplace(ledger_, settings_.exec, std::vector<std::string>{});
  job_.start({journal_->setting()});
}

}  // namespace reweld

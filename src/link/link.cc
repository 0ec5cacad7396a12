// Chooses how to link.

#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "reweld/base/directories.h"
#include "reweld/base/faults.h"
#include "reweld/base/text.h"
#include "reweld/link/one_shot.h"
#include "reweld/link/session.h"
#include "reweld/lto/lto.h"
#include "reweld/options/command_line.h"
#include "reweld/report/explanations.h"
#include "reweld/report/side_outputs.h"
#include "reweld/resolve/steps.h"
#include "reweld/scan/relocation_rule.h"
#include "reweld/state/recorded_command.h"
#include "reweld/state/records.h"
#include "reweld/verify/replay.h"
#include "reweld/verify/verify.h"

namespace reweld {
namespace {

constexpr int kMaxAttempts = 5;

// Just before a changed input, so that make still runs its own rule, with whatever else that does. The time should also
// advance, since gdb reloads a program only then. Every object is a prerequisite of the rule, but a library may not be.
i64 time_for_watcher(const Catalog& catalog, const std::optional<FileStatus>& output) {
  const i64 previous = output ? output->stamp.modified : 0;
  std::optional<i64> newest_object;
  std::optional<i64> oldest_change;
  for (const InputFile& file : catalog.files) {
    const i64 time = file.stamp.modified;
    if (time <= previous) continue;
    oldest_change = std::min(oldest_change.value_or(time), time);
    if (file.format == FileFormat::object && file.archive.empty())
      newest_object = std::max(newest_object.value_or(time), time);
  }
  return oldest_change ? newest_object.value_or(*oldest_change) - 1 : previous;
}

bool verification_is_wanted() { return environment_variable("REWELD_VERIFY") == "1"; }

// What earlier attempts at the link have found out.
struct Findings {
  std::optional<std::string> bytecode;  // An input that needs the plugin.
  std::string objection_to_state;
  std::string restarted;
  NearSymbols near_symbols = NearSymbols::all;
};

Findings findings_from_crash() {
  const Restart restart = last_restart();
  if (restart.count == 0) return {};
  if (restart.culprit == Culprit::database) {
    return {.objection_to_state = std::string(kDamagedState), .restarted = concat("using ", restart.path, " crashed")};
  }
  // An image is mapped like an input.
  const bool is_state = output_of_state_directory(directory_of(restart.path)).has_value();
  return {.objection_to_state = std::string(is_state ? kDamagedState : ""),
          .restarted = concat(restart.path, " was truncated, rewritten or unreadable while it was mapped")};
}

void count_inputs(const Program& program, const std::set<Hash>& loaded_before, LinkReport& report) {
  report.inputs_read = std::ranges::count_if(program.inputs.catalog().files,
                                             [](const InputFile& file) { return file.mapping != nullptr; });
  report.bytes_loaded = report.bytes_changed = 0;
  for (const InputId id : program.inputs.in_order()) {
    const Input& input = program.inputs[id];
    if (!input.loaded) continue;
    const bool was_loaded = program.inputs.before(id).loaded && !program.inputs.is_fresh(id);
    report.bytes_loaded += input.size;
    report.bytes_changed += was_loaded || loaded_before.contains(input.content) ? 0 : input.size;
  }
}

class Linker {
 public:
  Linker(Invocation& invocation, TimeTrace& trace)
      : session_{invocation, invocation.diagnostics, trace, *invocation.workers}, options_(invocation.options) {
    session_.report.output = options_.output;
  }
  Linker(const Linker&) = delete;
  ~Linker() {
    if (directory_) directory_->remove_if_empty();
  }

  LinkReport run(const Findings& findings) {
    const std::optional<std::string>& bytecode = findings.bytecode;
    session_.report.restarted = findings.restarted;
    session_.near_symbols = findings.near_symbols;
    std::string& reason = session_.report.reason;
    reason = bytecode ? concat(*bytecode, " needs link-time optimisation") : reason_for_one_shot(options_);
    directory_ = reason.empty() ? StateDirectory::create(options_.output) : StateDirectory::open(options_.output);
    if (reason.empty() && !directory_)
      reason = concat("the output's directory cannot hold state: ", std::generic_category().message(errno));
    if (session_.invocation.is_for_watcher()) require_recorded_command();

    if (reason.empty()) {
      link_with_state(findings.objection_to_state);
    } else if (bytecode) {
      require_judged_inputs();
      link_one_shot(session_, optimise_inputs(options_, session_.workers, session_.diagnostics, session_.trace));
    } else {
      link_one_shot(session_, Inputs(find({}), {}, options_));
    }
    finish();
    return session_.report;
  }

 private:
  void require_recorded_command() const {
    const std::optional<RecordedCommand> recorded =
        directory_ ? read_recorded_command(directory_->path()) : std::nullopt;
    if (!recorded || recorded->arguments != session_.invocation.arguments) throw CommandOutdated{};
  }

  void require_judged_inputs() const {
    if (session_.invocation.is_for_watcher() && !session_.invocation.inputs_are_as_judged()) throw CommandOutdated{};
  }

  Catalog find(CatalogRequest request) {
    const auto span = session_.trace.span("find inputs");
    Catalog catalog = find_inputs(options_, std::move(request), session_.workers);
    require_judged_inputs();
    if (catalog.files.empty() && catalog.listings.empty()) fail("no input files");
    const std::optional<FileStatus> output = status_of(options_.output);
    for (const InputFile& file : catalog.files) {
      if (output && file.stamp.inode == output->stamp.inode && file.stamp.device == output->stamp.device)
        fail(file.path, ": is both an input and the output");
    }
    session_.files = files_of_link(options_, catalog);
    write_reproduction(options_, session_.invocation.arguments, session_.files);
    if (session_.invocation.is_for_watcher()) session_.output_time = time_for_watcher(catalog, output);
    return catalog;
  }

  void link_with_state(const std::string& objection) {
    std::string& reason = session_.report.reason;
    const SealCheck check = objection.empty() ? check_seal(*directory_, session_.workers) : SealCheck{{}, objection};
    reason = check.objection;
    std::unique_ptr<Database> database;
    if (check.seal) database = std::make_unique<Database>(directory_->path_of(kDatabaseFileName));
    // Verifying reads records that the patch does not, and damage to them must not fail the link.
    if (database && verification_is_wanted()) database->check_all_records();
    if (reason.empty()) session_.handover.note_previous_link(*directory_, *check.seal, *database);
    Catalog catalog;
    ProgramRecord record;
    const auto find_files = [&] {
      catalog = find({database ? load_file_records(*database) : std::vector<Bytes>{}, true});
    };
    const auto load_record = [&] { record = reason.empty() ? load_program(*database) : ProgramRecord{}; };
    session_.workers.only_if(options_.inputs.size() >= kManyInputs).side_by_side({find_files, load_record});
    if (options_.chooses_addresses()) {
      reason = reason_for_one_shot(options_);
      return link_one_shot(session_, Inputs(std::move(catalog), {}, options_));
    }
    if (reason.empty()) {
      try {
        link_by_patching(session_, catalog, *directory_, *check.seal, *database, std::move(record));
        session_.dispose(std::move(database));
        return describe_patch();
      } catch (const GiveUp& given_up) {
        reason = given_up.reason;
        for (const Input& input : load_program(*database).inputs) {
          if (input.loaded) session_.loaded_before.insert(input.content);
        }
      }
    }
    database.reset();
    link_fully(session_, std::move(catalog), *directory_);
    directory_->prune_neighbours();
  }

  void describe_patch() try {
    describe_patched_output(*directory_, session_.invocation.arguments, options_, session_.diagnostics);
  } catch (const UnusableState&) {
    throw;
  } catch (const Error&) {
    remove_file(options_.output);  // Or else make would take the failed link for done.
    throw;
  }

  void discard_state() {
    try {
      directory_->remove();
    } catch (const Error&) {
      // Another user's state may stay. It does no harm, because the output is none of its images.
    }
    directory_.reset();
  }

  void finish() {
    LinkReport& report = session_.report;
    const bool keeps_state = report.mode != LinkMode::one_shot;
    if (keeps_state) {
      record_command(directory_->path(), {current_directory(), session_.invocation.arguments, std::move(session_.files),
                                          link_environment()});
    } else if (directory_) {
      discard_state();
    }
    session_.handover.finish(keeps_state && session_.state_is_saved ? &*directory_ : nullptr, report.reason);
    report.milliseconds = session_.trace.milliseconds();
    if (keeps_state && session_.state_is_saved && verification_is_wanted()) {
      const Verdict verdict = verify_locked(*directory_, options_.output, session_.invocation.arguments);
      if (verdict.kind != Verdict::Kind::holds)
        fail("verification of ", options_.output, " failed: ", verdict.explanation);
    }
    if (!options_.time_trace_file.empty()) session_.trace.write(options_.time_trace_file);
    deliver_report(report, options_.explain, keeps_state ? directory_->path() : "");
  }

  Session session_;
  Options& options_;
  std::optional<StateDirectory> directory_;
};

}  // namespace

void Session::warn(const Program& program, std::span<const Warning> warnings) {
  for (const Warning& warning : warnings) {
    diagnostics.warn(warning.input > InputId::linker ? concat(program.inputs.name_of(warning.input), ": ", warning.text)
                                                     : warning.text);
  }
  if (options().fatal_warnings && !options().suppress_warnings && diagnostics.has(Severity::warning))
    fail("warnings are errors because of --fatal-warnings");
}

void Session::announce(const Program& program) {
  print_traces(program);
  explain_extractions(program);
  warn(program, program.warnings);
  write_dependency_file(options(), program.inputs.catalog());
  check_late_files_can_be_written(options());
  count_inputs(program, loaded_before, report);
  handover.note_open_inputs(program);
}

void Session::note_unsaved_state(const std::string& cause) {
  if (cause.empty()) return;
  state_is_saved = false;
  report.reason += concat(report.reason.empty() ? "" : "; ", "the state could not be saved: ", cause);
}

LinkReport link_or_throw(Invocation& invocation) {
  TimeTrace trace;
  invocation.workers.emplace(invocation.options.threads);
  if (invocation.options.inputs.size() >= kManyInputs) invocation.workers->start_early();
  Findings findings = findings_from_crash();
  for (int attempt = 1;; attempt++) {
    try {
      return Linker(invocation, trace).run(findings);
    } catch (const InputChanged& changed) {
      if (attempt >= kMaxAttempts) fail(changed.path, ": keeps changing while it is being linked");
      findings.restarted = concat(changed.path, " changed during the link");
    } catch (const UnusableState& unusable) {
      if (!findings.objection_to_state.empty()) throw;
      findings.objection_to_state = unusable.what();
    } catch (const NeedsFewerNearSymbols& needs) {
      findings.near_symbols = needs.near_symbols;
    } catch (const PluginWroteOutput&) {
      return {.output = invocation.options.output, .mode = LinkMode::one_shot, .reason = "the plugin wrote the output"};
    } catch (const NeedsPlugin& needs) {
      if (invocation.options.plugin.empty() || findings.bytecode) {
        fail(needs.input, ": holds intermediate code for link-time optimisation, but no plugin was given",
             "\n>>> link with the compiler that made it, and with -flto");
      }
      findings.bytecode = needs.input;
    }
    // Scripts among the inputs have added to the options.
    invocation.diagnostics.clear();
    invocation.options = parse_command_line(invocation.arguments, invocation.diagnostics);
  }
}

}  // namespace reweld

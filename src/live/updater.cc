#include "updater.h"

#include <unistd.h>

#include <algorithm>

#include "refusal.h"

namespace reweld {
namespace {

bool has_older(const Output& output, std::span<const Mapping> mappings) {
  return std::ranges::any_of(mappings, [&](const Mapping& mapping) { return output.is_older(mapping); });
}

void note_running(const Change& change, const std::set<Hash>& changed, UpdateReport& report) {
  for (const OldCode& code : change.next.old_code) {
    const Declaration& declaration = change.next.entities.contains(code.key)
                                         ? change.next.entities.at(code.key).declaration
                                         : code.entity.declaration;
    if (code.is_running && changed.contains(code.key))
      report.still_running.insert(name_for_report(declaration, declaration.symbol));
  }
}

}  // namespace

// An update of one process, as far as it can be made without leaving a trace there.
struct Updater::Draft {
  Draft(Updater& updater, const Output& output, Process& process, Plan& planned)
      : plan(planned),
        loader(process, plan.module, plan.bias),
        neighbours(plan, process, output.path(), [&] { return updater.updated_modules(output, process); }),
        imports(plan, loader, neighbours) {
    neighbours.check_bindings([&](const Binding& binding) { return loader.find(binding); });
    for (const Expectation& expectation : std::vector(plan.expectations)) {
      const std::optional<u64> copy = neighbours.copy_of({expectation.address, expectation.bytes.size()});
      if (copy) plan.expectations.push_back({*copy, expectation.bytes, expectation.reason});
    }
    objects = make_patch_objects(plan, imports, neighbours);
  }

  Plan& plan;
  Loader loader;
  Neighbours neighbours;
  Imports imports;
  std::vector<PatchObject> objects;
};

std::vector<UpdateReport> Updater::handle(const Mailbox& mailbox) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<Output*> pending;
  const auto add_pending = [&](Output& output) {
    if (std::ranges::count(pending, &output) == 0) pending.push_back(&output);
  };
  while (std::optional<Message> message = mailbox.receive()) {
    Output& output = outputs_.try_emplace(message->output, message->output).first->second;

    // Linking again is how to try again, once a debugger or a thread is out of the way.
    if (output.take(std::move(*message), images_) ||
        (refusals_.contains(output.path()) && refusals_[output.path()].may_pass))
      add_pending(output);
  }
  std::vector<UpdateReport> reports;
  for (size_t done = 0; done != pending.size();) {
    const std::optional<UpdateReport> report = update(*pending[done++], start);
    if (report) reports.push_back(*report);
    if (!report || !report->reason.empty()) continue;
    for (const auto& [path, refusal] : refusals_) {
      if (!refusal.is_own) add_pending(outputs_.at(path));
    }
  }
  return reports;
}

std::optional<UpdateReport> Updater::update(Output& output, std::chrono::steady_clock::time_point start) {
  constexpr int kMostRounds = 20;
  UpdateReport report{.output = output.path(), .start = start};
  refusals_.erase(output.path());
  try {
    // A process may fork while it is being updated, or end.
    int rounds = 0;
    for (bool has_worked = true; has_worked; rounds += has_worked ? 1 : 0) {
      if (rounds == kMostRounds) refuse("the program starts processes faster than they can be updated");
      run_as_tracer([&] { has_worked = update_once(output, report); });
    }
    if (rounds == 0) return std::nullopt;
  } catch (const std::exception& error) {
    report.reason = error.what();
    report.still_running.clear();
  }
  return report;
}

// A program and its libraries may have changed together, so none goes ahead of one that cannot.
void Updater::require_company(const Output& output, const std::deque<Process>& processes) {
  for (const auto& [path, refusal] : refusals_) {
    const Output& other = outputs_.at(path);
    for (const Process& process : processes) {
      if (!refusal.is_own || !refusal.processes.contains(process.id()) || !has_older(other, process.mappings()))
        continue;
      refusals_[output.path()].is_own = false;
      refuse(file_name_of(path), ", which the program has loaded too, could not be updated");
    }
  }
}

// False if no process needed it.
bool Updater::update_once(Output& output, UpdateReport& report) {
  std::deque<Process> processes;
  std::vector<Instance> instances;  // By process.
  std::set<Instance> in_use;
  std::set<pid_t> ids;
  bool is_planned = false;
  const auto count_pauses = [&] {
    report.paused += std::ranges::max_element(processes, {}, &Process::time_stopped)->time_stopped;
  };
  try {
    for (const pid_t id : descendants_of(getpid())) {
      std::vector<Mapping> mappings = mappings_of(id);
      if (!has_older(output, mappings)) continue;
      ids.insert(id);
      lost_names_.restore(id);
      const std::optional<Instance> instance =
          output.instance_in(processes.emplace_back(id, std::move(mappings), images_));
      if (instance) in_use.insert(*instance);
      if (instance && output.version_of(*instance).digest != output.link().news.digest) {
        instances.push_back(*instance);
      } else {
        processes.pop_back();
      }
    }
    if (processes.empty()) {
      output.forget_all_but(in_use);
      return false;
    }
    // Nothing is loaded into any process until all have a plan.
    std::deque<Plan> plans;
    for (const Instance& instance : instances) {
      plans.push_back(make_plan(*instance.module, instance.bias, output.version_of(instance), output.link()));
      output.check_dynamic_symbols(*instance.module);
    }
    require_company(output, processes);
    is_planned = true;
    std::deque<Draft> drafts;
    std::vector<std::set<Hash>> changed;
    for (size_t i = 0; i < plans.size(); i++) {
      changed.push_back(changed_functions(plans[i], report.functions));
      drafts.emplace_back(*this, output, processes[i], plans[i]);
    }
    // Unlike a patch, a library runs code when it is loaded.
    if (std::ranges::any_of(drafts, [](const Draft& draft) { return draft.imports.lacks_libraries(); })) {
      for (size_t i = 0; i < plans.size(); i++) rehearse(processes[i], plans[i]);
    }
    std::vector<Change> changes;
    for (size_t i = 0; i < plans.size(); i++) changes.push_back(prepare(drafts[i], instances[i]));
    commit(changes);
    count_pauses();
    for (size_t i = 0; i < changes.size(); i++) {
      Change& change = changes[i];
      note_running(change, changed[i], report);
      if (change.patch.image && !instances[i].module->switches_stacks())
        std::erase_if(change.next.old_code, [](const OldCode& code) { return !code.is_running; });
      output.add_version(instances[i], change.patch, std::move(change.next));
    }
  } catch (const std::exception&) {
    if (!processes.empty()) count_pauses();
    // One has ended, or become another program.
    if (!std::ranges::all_of(ids, [&](pid_t id) { return has_older(output, mappings_of(id)); })) return true;
    refusals_[output.path()].processes = ids;
    refusals_[output.path()].may_pass = is_planned;
    throw;
  }
  return true;
}

// Gives the instance the number of its patch.
Change Updater::prepare(Draft& draft, Instance& instance) {
  Plan& plan = draft.plan;
  if (draft.imports.lacks_libraries()) {
    draft.imports.load_libraries();
    draft.objects = make_patch_objects(plan, draft.imports, draft.neighbours);
  }
  Loader& loader = draft.loader;
  const Patch patch = link_patch(plan, std::move(draft.objects), draft.neighbours, loader,
                                 {linker_, concat(directory_, '/', patch_name(++patch_count_))});
  if (patch.image) {
    images_.add(patch.image);
    loader.load(*patch.image);
    instance.patch = patch_count_;
  }
  return {&loader.process(), loader.detour(), patch,
          plan.expectations, plan.hazards,    version_after(plan, {patch.image})};
}

std::vector<UpdatedModule> Updater::updated_modules(const Output& except, const Process& process) {
  std::vector<UpdatedModule> modules;
  for (auto& [path, output] : outputs_) {
    if (const std::optional<Instance> instance = &output != &except ? output.instance_in(process) : std::nullopt)
      modules.push_back(
          {std::string(file_name_of(path)), instance->module, instance->bias, &output.version_of(*instance)});
  }
  return modules;
}

}  // namespace reweld

#include "reweld/watch/build_tree.h"

#include <algorithm>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/report/history.h"
#include "reweld/state/state_directory.h"
#include "reweld/watch/input_files.h"

namespace reweld {
namespace {

// Covers the time from a link's last look at its inputs to the dating of its output, and coarse file times.
constexpr i64 kDoubtfulNanoseconds = 2'000'000'000;

}  // namespace

BuildTree::BuildTree(std::string root, FileEvents& events, LinkGraph& graph, WatchLog& log)
    : root_(std::move(root)), events_(events), graph_(graph), log_(log) {
  scan(root_);
  for (const std::string& output : take_linked_outputs()) take_reports(*graph_.find(output));
}

void BuildTree::notice(const FileEvent& event) {
  const bool holds_root = is_within(root_, event.path);
  if (!holds_root && !is_within(event.path, root_)) return;
  if (event.directory) {
    std::vector<std::string> gone;
    for (const auto& [output, link] : graph_.links()) {
      const std::string state = state_directory_of(output);
      if (is_within(state, event.path) && !status_of(state)) gone.push_back(output);
    }
    for (const std::string& output : gone) graph_.remove(output);
    scan(holds_root ? root_ : event.path);
  } else if (const std::optional<std::string> output = output_of_state_directory(directory_of(event.path))) {
    if (file_name_of(event.path) == kCommandFileName) load(*output);
    if (file_name_of(event.path) == kHistoryFileName) linked_outputs_.insert(*output);
  }
}

void BuildTree::scan(const std::string& directory) {
  walk_directories(directory, [&](const std::string& place) {
    if (file_name_of(place) == ".git") return false;
    const std::optional<std::string> output = output_of_state_directory(place);
    events_.watch(place, output ? FileEvents::Interest::names_and_contents : FileEvents::Interest::names);
    if (output) load(*output);
    return !output;
  });
}

void BuildTree::load(const std::string& output) {
  std::optional<RecordedCommand> command = read_recorded_command(state_directory_of(output));
  if (!command) return graph_.remove(output);
  linked_outputs_.insert(output);
  const bool is_new = graph_.find(output) == nullptr;
  WatchedLink& link = graph_.add(output);
  if (link.command == *command) return;

  const std::optional<std::string> temporary = temporary_input_of(*command);
  const bool unwatchable = temporary.has_value();
  if (unwatchable && !link.unwatchable) {
    log_.unwatchable(output, concat("its input ", file_name_of(*temporary),
                                    " was temporary; --sources and --build can rerun the build instead"));
  }
  link.unwatchable = unwatchable;
  graph_.set_command(link, std::move(*command));
  if (!unwatchable) check_inputs(link, is_new);
}

void BuildTree::reload(const std::string& output) {
  load(output);
  WatchedLink* link = graph_.find(output);
  if (link == nullptr || link->unwatchable) return;
  for (size_t position = 0; position < link->inputs.size(); position++) LinkGraph::mark_changed(*link, position);
}

// Finds what changed after the recorded link but before its inputs were watched.
void BuildTree::check_inputs(WatchedLink& link, bool is_new) const {
  const std::optional<FileStatus> output = status_of(link.output);
  for (size_t position = 0; position < link.inputs.size(); position++) {
    const std::optional<FileStatus> input = status_of(link.inputs[position]);
    if (!input || !output || input->stamp.changed + kDoubtfulNanoseconds >= output->stamp.modified) {
      LinkGraph::mark_changed(link, position);
    }
    if (!input && output && is_new && !std::exchange(link.said_waiting, true)) {
      log_.unwatchable(link.output, concat("its input ", log_.name_for(link.inputs[position]),
                                           " is gone; watching resumes if it comes back"));
    }
  }
}

std::vector<LinkReport> BuildTree::take_reports(WatchedLink& link) {
  std::vector<PastLink> history = read_history(state_directory_of(link.output));
  if (history.empty()) return {};
  auto first = std::ranges::find(history.rbegin(), history.rend(), link.last_seen_in_history, encode_link).base();
  if (first == history.begin()) first = history.end() - 1;  // It is another history than the one seen before.
  link.last_seen_in_history = encode_link(history.back());

  std::vector<LinkReport> reports;
  for (; first != history.end(); ++first) reports.push_back(std::move(first->report));
  return reports;
}

}  // namespace reweld

#include "reweld/watch/link_graph.h"

#include <algorithm>

#include "reweld/base/directories.h"
#include "reweld/base/files.h"
#include "reweld/watch/input_files.h"

namespace reweld {
namespace {

// Long enough to span the steps of one tool, such as ar and ranlib; short beside the time a compiler takes.
constexpr std::chrono::milliseconds kQuietPeriod{15};

}  // namespace

WatchedLink* LinkGraph::find(const std::string& output) {
  const auto found = links_.find(output);
  return found == links_.end() ? nullptr : &found->second;
}

WatchedLink& LinkGraph::add(const std::string& output) {
  return links_.emplace(output, WatchedLink{.output = output}).first->second;
}

void LinkGraph::remove(const std::string& output) {
  if (WatchedLink* link = find(output)) forget_inputs(*link);
  links_.erase(output);
}

void LinkGraph::forget_inputs(WatchedLink& link) {
  for (const auto use : uses_by_link_[&link]) uses_.erase(use);
  uses_by_link_.erase(&link);
}

void LinkGraph::set_command(WatchedLink& link, RecordedCommand command) {
  const bool same_inputs = command.directory == link.command.directory && command.inputs == link.command.inputs;
  link.command = std::move(command);
  if (same_inputs) return;
  forget_inputs(link);
  link.changed.clear();
  link.due.reset();
  link.inputs.clear();
  if (link.unwatchable) return;
  for (const std::string& name : link.command.inputs) {
    link.inputs.push_back(join_path(link.command.directory, name));
    follow_input(link, link.inputs.size() - 1);
  }
}

void LinkGraph::add_inputs(WatchedLink& link, const std::vector<std::string>& names) {
  std::set<std::string> known(link.inputs.begin(), link.inputs.end());
  for (const std::string& name : names) {
    const auto [path, is_new] = known.insert(join_path(link.command.directory, name));
    if (!is_new) continue;
    link.inputs.push_back(*path);
    follow_input(link, link.inputs.size() - 1);
    mark_changed(link, link.inputs.size() - 1);  // It may have changed since it was read.
  }
}

void LinkGraph::follow_input(WatchedLink& link, size_t position) {
  for (std::string& path : route_to(link.inputs[position])) {
    events_.watch(directory_of(path), FileEvents::Interest::names_and_contents);
    const auto [use, is_new] = uses_.insert({std::move(path), &link, position});
    if (is_new) uses_by_link_[&link].push_back(use);
  }
}

void LinkGraph::mark_changed(WatchedLink& link, size_t position) {
  link.changed.insert(position);
  link.last_change = WatchClock::now();
  link.due = link.last_change + kQuietPeriod;
}

void LinkGraph::notice(const FileEvent& event) {
  // Even an event for a file concerns the paths below it: it may be a symbolic link that took a directory's place.
  for (auto use = uses_.lower_bound({event.path}); use != uses_.end() && use->path.starts_with(event.path); ++use) {
    if (!is_within(use->path, event.path)) continue;
    mark_changed(*use->link, use->position);
    if (!event.directory) use->link->awaited = true;
  }
}

std::vector<WatchedLink*> LinkGraph::users_of(const WatchedLink& library) const {
  std::vector<WatchedLink*> users;
  for (auto use = uses_.lower_bound({library.output}); use != uses_.end() && use->path == library.output; ++use) {
    users.push_back(use->link);
  }
  return users;
}

void LinkGraph::order_users_first(WatchedLink& link, std::set<WatchedLink*>& seen,
                                  std::vector<WatchedLink*>& order) const {
  if (!seen.insert(&link).second) return;
  for (WatchedLink* user : users_of(link)) order_users_first(*user, seen, order);
  order.push_back(&link);
}

std::set<std::string> LinkGraph::outputs_behind() {
  std::set<WatchedLink*> seen;
  std::vector<WatchedLink*> order;
  for (auto& [output, link] : links_) {
    if (link.is_behind) order_users_first(link, seen, order);
  }
  std::set<std::string> outputs;
  for (const WatchedLink* link : order) outputs.insert(link->output);
  return outputs;
}

WatchedLink* LinkGraph::next() {
  std::set<WatchedLink*> seen;
  std::vector<WatchedLink*> order;
  for (auto& [output, link] : links_) {
    if (link.due) order_users_first(link, seen, order);
  }
  std::ranges::reverse(order);
  // A library holds back only those after it in this order, so libraries that need each other cannot deadlock.
  std::set<WatchedLink*> held;
  WatchedLink* first = nullptr;
  for (WatchedLink* link : order) {
    if (link->due && !held.contains(link) && (first == nullptr || *link->due < *first->due)) first = link;
    for (WatchedLink* user : users_of(*link)) held.insert(user);
  }
  return first;
}

}  // namespace reweld

// What /proc says of other processes.
#include "reweld/handover/process_tree.h"

#include <fcntl.h>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

// Takes the text up to the separator off the front.
std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

// The line reads "START-END PERMISSIONS OFFSET DEVICE INODE   PATH".
Mapping parse_mapping(std::string_view line) {
  constexpr std::string_view kDeleted = " (deleted)";
  Mapping mapping;
  mapping.start = leading_number(take_field(line, '-'), 16);
  mapping.end = leading_number(take_field(line, ' '), 16);
  mapping.is_code = take_field(line, ' ').find('x') != std::string_view::npos;
  mapping.offset = leading_number(take_field(line, ' '), 16);
  const u64 major = leading_number(take_field(line, ':'), 16);
  mapping.device = major << 32 | leading_number(take_field(line, ' '), 16);
  mapping.inode = leading_number(take_field(line, ' '));
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
  if (line.ends_with(kDeleted)) line.remove_suffix(kDeleted.size());
  mapping.path = line;
  return mapping;
}

}  // namespace

std::string process_file(pid_t process, std::string_view name) {
  try {
    return read_file_if_any(concat("/proc/", process, '/', name));
  } catch (const Error&) {
    return "";  // The process has just ended.
  }
}

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads;
  for (const DirectoryEntry& entry : list_directory(concat("/proc/", process, "/task")))
    threads.push_back(static_cast<pid_t>(leading_number(entry.name)));
  const std::string status = process_file(process, "stat");
  if (status.empty() || std::string_view(status).substr(status.rfind(')')).starts_with(") Z"))
    std::erase(threads, process);
  return threads;
}

std::vector<pid_t> children_of(pid_t process) {
  std::vector<pid_t> children;
  for (const pid_t thread : threads_of(process)) {
    const std::string list = process_file(process, concat("task/", thread, "/children"));
    for (const std::string_view child : split(list, ' ')) {
      if (!child.empty()) children.push_back(static_cast<pid_t>(leading_number(child)));
    }
  }
  return children;
}

std::vector<pid_t> descendants_of(pid_t process) {
  std::vector<pid_t> found = children_of(process);
  for (size_t done = 0; done < found.size(); done++) {
    for (const pid_t child : children_of(found[done])) found.push_back(child);
  }
  return found;
}

std::vector<Mapping> mappings_of(pid_t process) {
  std::string text = process_file(process, "maps");
  if (text.empty()) {
    const std::vector<pid_t> threads = threads_of(process);
    if (!threads.empty()) text = process_file(threads.front(), "maps");
  }
  std::vector<Mapping> mappings;
  for (std::string_view rest = text; !rest.empty();) mappings.push_back(parse_mapping(take_field(rest, '\n')));
  return mappings;
}

}  // namespace reweld

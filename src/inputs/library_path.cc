#include "library_path.h"

#include <algorithm>

#include "reweld/base/directories.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

std::string expand_run_path(std::string_view directory, const std::string& sysroot, std::string_view owner) {
  for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
    if (directory.starts_with(origin)) return concat(directory_of(owner), directory.substr(origin.size()));
  }
  return concat(directory.starts_with('/') ? sysroot : "", directory);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

}  // namespace

// GNU ld's order, with the -L directories added, which that linker does not try.
void LibraryPath::search(const std::string& name, const InputFile& user,
                         const std::function<bool(const std::string&)>& accept) {
  if (name.find('/') != std::string::npos && accept(name)) return;
  const auto try_each = [&](const std::vector<std::string>& directories) {
    return std::ranges::any_of(directories,
                               [&](const std::string& directory) { return accept(join_path(directory, name)); });
  };
  const auto try_run_path = [&](std::string_view list, std::string_view owner) {
    return std::ranges::any_of(split(list, ':'), [&](std::string_view directory) {
      return !directory.empty() && accept(join_path(expand_run_path(directory, options_.sysroot, owner), name));
    });
  };
  if (try_each(options_.dependency_directories) || try_run_path(options_.run_path, options_.output) ||
      try_run_path(environment_variable("LD_LIBRARY_PATH"), options_.output) ||
      try_run_path(user.dynamic().run_path, user.path) || try_each(options_.search_directories)) {
    return;
  }
  read_loader_configuration(options_.sysroot + "/etc/ld.so.conf");
  try_each(configured_directories_);
}

// Each line is a directory, or `include` and a pattern of further files.
void LibraryPath::read_loader_configuration(const std::string& path) {
  constexpr size_t kMaxFiles = 1000;
  constexpr std::string_view kInclude = "include ";
  const std::optional<FileStatus> status = status_of(path);
  if (!status || !status->regular || configuration_files_.size() == kMaxFiles ||
      std::ranges::find(configuration_files_, path) != configuration_files_.end()) {
    return;
  }
  configuration_files_.push_back(path);
  const std::string text = read_file(path);
  for (std::string_view line : split(text, '\n')) {
    line = trimmed(line.substr(0, line.find('#')));
    if (line.starts_with('/')) configured_directories_.push_back(concat(options_.sysroot, line));
    if (!line.starts_with(kInclude)) continue;
    line = trimmed(line.substr(kInclude.size()));
    const std::string pattern =
        line.starts_with('/') ? concat(options_.sysroot, line) : join_path(directory_of(path), line);
    const Glob names(file_name_of(pattern));
    for (const DirectoryEntry& entry : list_directory(directory_of(pattern))) {
      if (names.matches(entry.name)) read_loader_configuration(join_path(directory_of(pattern), entry.name));
    }
  }
}

}  // namespace reweld

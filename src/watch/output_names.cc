#include "reweld/watch/output_names.h"

#include <boost/filesystem/operations.hpp>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/state/state_directory.h"

namespace reweld {

std::string without_leading_dot(std::string path) { return path.starts_with("./") ? path.substr(2) : std::move(path); }

// Tools make such a name beside the output, or in the directory above.
std::optional<std::string> output_behind(const std::string& name) {
  const std::string directory = directory_of(name);
  std::vector<std::string> places{directory};
  for (const DirectoryEntry& entry : list_directory(directory)) {
    if (entry.directory) places.push_back(join_path(directory, entry.name));
  }
  for (const std::string& place : places) {
    for (const DirectoryEntry& state : list_directory(join_path(place, kStateRootName))) {
      if (const std::string output = join_path(place, state.name); state.directory && is_same_file(output, name))
        return without_leading_dot(output);
    }
  }
  // libtool leaves a script in the program's place.
  const std::string wrapped = concat(directory, "/.libs/", file_name_of(name));
  return status_of(state_directory_of(wrapped)) ? std::optional(without_leading_dot(wrapped)) : std::nullopt;
}

std::string real_name_of(const std::string& output) {
  return join_path(resolved_path(directory_of(output)), file_name_of(output));
}

bool is_same_file(const std::string& one, const std::string& other) {
  boost::system::error_code absent;
  return boost::filesystem::equivalent(one, other, absent);
}

std::string known_name_of(const std::string& output) {
  const std::optional<FileStatus> status = status_of(output);
  if (!status || status->links <= 2) return output;  // Its own name, and the one in its state.
  const std::string directory = directory_of(output);
  const bool has_parent_in_name = file_name_of(directory) != "." && file_name_of(directory) != "..";
  for (const std::string& place : {directory, has_parent_in_name ? directory_of(directory) : directory + "/.."}) {
    for (const DirectoryEntry& entry : list_directory(place)) {
      const std::string name = join_path(place, entry.name);
      if (entry.name.size() < file_name_of(output).size() && is_same_file(name, output) &&
          !boost::filesystem::is_symlink(name))
        return without_leading_dot(name);
    }
  }
  return output;
}

bool is_cargos_own(const std::string& output) {
  const std::string directory = resolved_path(directory_of(output));
  const bool is_cargos = file_name_of(directory) == "deps" && status_of(directory + "/../.fingerprint");
  return file_name_of(output).starts_with("build_script_") || (is_cargos && known_name_of(output) == output);
}

}  // namespace reweld

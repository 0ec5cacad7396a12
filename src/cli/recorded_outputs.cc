#include "reweld/cli/recorded_outputs.h"

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/state/state_directory.h"
#include "reweld/watch/output_names.h"

namespace reweld {

void remove_state(const std::string& output) {
  const std::optional<StateDirectory> state = StateDirectory::open(output);
  if (!state) fail_with_errno("open", state_directory_of(output));
  state->remove();
}

RecordedOutputs find_recorded_outputs(const std::string& path) {
  RecordedOutputs found;
  if (is_directory(path)) {
    walk_directories(path, [&](const std::string& directory) {
      if (file_name_of(directory) == kStateRootName) found.roots.push_back(directory);
      const std::optional<std::string> output = output_of_state_directory(directory);
      if (output) found.outputs.push_back(without_leading_dot(*output));
      return !output && file_name_of(directory) != ".git";
    });
    return found;
  }
  // A shared library is usually known by a symbolic link.
  for (const std::string& output : {path, resolved_path(path)}) {
    if (status_of(state_directory_of(output))) return {.outputs = {output}};
  }
  if (!status_of(path)) fail("cannot find ", path);
  for (const std::string& name : {path, resolved_path(path)}) {
    if (const std::optional<std::string> output = output_behind(name)) return {.outputs = {*output}};
  }
  return found;
}

u64 state_size(const std::string& output) {
  const std::string directory = state_directory_of(output);
  u64 size = 0;
  for (const DirectoryEntry& entry : list_directory(directory)) {
    const std::optional<FileStatus> status = status_of(join_path(directory, entry.name));
    if (status && status->links == 1) size += status->stamp.size;  // The image is usually the output itself.
  }
  return size;
}

}  // namespace reweld

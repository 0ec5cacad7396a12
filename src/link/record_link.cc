#include "reweld/link/record_link.h"

#include "reweld/base/directories.h"
#include "reweld/state/recorded_command.h"

namespace reweld {

void record_link(const Session& session, const StateDirectory& directory) {
  record_command(directory.path(), {current_directory(), session.request.arguments, session.files, link_environment()});
}

}  // namespace reweld

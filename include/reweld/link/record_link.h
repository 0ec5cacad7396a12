#pragma once

#include "reweld/link/session.h"

namespace reweld {

// Leaves in the state directory what it takes to repeat an incremental link that has just succeeded.
void record_link(const Session& session, const StateDirectory& directory);

}  // namespace reweld

#pragma once

#include "reweld/base/error.h"

namespace reweld {

// Ends an update before it has changed anything. The text is the report's reason. Any other Error has the same effect.
template <class... Parts>
[[noreturn, gnu::cold]] void refuse(const Parts&... parts) {
  throw Error(concat(parts...));
}

}  // namespace reweld

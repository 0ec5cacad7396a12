#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

#include "reweld/base/types.h"

namespace reweld {

// Ends the link. The message is for the user: it names the file and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string hex(u64 value);

namespace detail {
inline void append(std::string& text, std::string_view part) { text += part; }
inline void append(std::string& text, char part) { text += part; }
template <std::integral Number>
void append(std::string& text, Number part) {
  text += std::to_string(part);
}
}  // namespace detail

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (detail::append(text, parts), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

// Ends a patch before it has written anything. A full link follows, and reports the reason.
struct GiveUp {
  std::string reason;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void give_up(const Parts&... parts) {
  throw GiveUp{concat(parts...)};
}

// Ends `reweld verify`: the stored placement or the image is not what the inputs call for.
struct Mismatch {
  std::string explanation;
};

// Fails with "cannot <action> <path>: <what errno says>".
[[noreturn]] void fail_with_errno(std::string_view action, std::string_view path);

}  // namespace reweld

#pragma once

#include <string>
#include <string_view>

namespace reweld {

inline constexpr std::string_view kAnonymousNamespace = "(anonymous namespace)";

// A C or C++ name as gdb spells it, put together from its parts.
struct GdbSpelling {
  std::string usual;
  std::string newer;  // If gdb 13 and later versions disagree. Otherwise empty.

  // One unqualified name as a compiler wrote it.
  void append(std::string_view name);
  void append_as_is(std::string_view text);

  template <class Visit>
  void for_each(Visit visit) const {
    visit(usual);
    if (!newer.empty()) visit(newer);
  }
};

}  // namespace reweld

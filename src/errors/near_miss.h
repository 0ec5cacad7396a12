#pragma once

#include <string>
#include <string_view>

#include "reweld/base/types.h"

namespace reweld {

// How a defined name resembles a missing one. The earlier, the likelier it is what was meant.
enum class Likeness : u8 {
  same,  // In the source, though not necessarily once mangled.
  other_version,
  has_c_linkage,
  has_cxx_linkage,
  other_string_abi,
  other_signature,
  other_scope,
  other_spelling,
  none,
};

// A name that nothing defines. It is compared with every symbol of the link, so it demangles very few of them.
class MissingName {
 public:
  explicit MissingName(std::string_view name);
  [[nodiscard]] Likeness compare(std::string_view candidate) const;

 private:
  struct Parts {
    explicit Parts(std::string_view name);
    std::string whole;
    std::string qualified;  // Without parameters.
    std::string identifier;
    std::string parameters;
  };

  [[nodiscard]] Likeness compare_demangled(std::string_view candidate) const;

  std::string_view name_;  // Without its version.
  Parts parts_;
  std::string mangled_identifier_;
};

}  // namespace reweld

#pragma once

#include <array>
#include <string>

#include "reweld/arch/formula.h"
#include "reweld/base/error.h"

// A target lists its relocations in an array, by type. Those without a name are not supported.
namespace reweld {

struct RelocationType {
  std::string_view name;
  Formula formula;
};

constexpr bool is_known(std::span<const RelocationType> types, u32 type) {
  return type < types.size() && !types[type].name.empty();
}

inline std::string name_among(std::span<const RelocationType> types, std::string_view prefix, u32 type) {
  return is_known(types, type) ? concat(prefix, types[type].name) : concat("of type ", type);
}

// A section that is not loaded cannot ask for GOT entries.
template <size_t kCount>
constexpr std::array<Formula, kCount> formulas_without_got(const std::array<RelocationType, kCount>& types) {
  std::array<Formula, kCount> formulas{};
  for (size_t type = 0; type < kCount; type++) {
    if (!is_got_entry(types[type].formula.term)) formulas[type] = types[type].formula;
  }
  return formulas;
}

}  // namespace reweld

#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "reweld/base/types.h"

// The Compact Type Format, version 3, which `gcc -gctf` writes to .ctf. A *dictionary* numbers its types from 1, and
// gives the types of its symbols. A child dictionary may also use those of its parent.
namespace reweld {

inline constexpr std::string_view kCtfSection = ".ctf";
inline constexpr u32 kCtfChildType = 0x80000000;  // In the numbers of a child's own types.

struct CtfWord {
  enum class Kind : u8 { plain, type, name };
  Kind kind = Kind::plain;
  u32 value = 0;
  std::string_view text;  // Instead, of a name.
};

struct CtfType {
  std::vector<CtfWord> words;

  [[nodiscard]] bool is_forward() const;
  // The name by which it is looked up, with 0 or the kind of its tag. Absent if it has none.
  [[nodiscard]] std::optional<std::pair<u32, std::string_view>> key() const;
};

struct CtfSymbol {
  std::string_view name;
  u32 type = 0;
};

struct CtfDictionary {
  enum Table : u8 { objects, functions, variables };

  std::string_view unit;  // Its source file. A parent has none.
  std::vector<CtfType> types;
  std::array<std::vector<CtfSymbol>, 3> symbols;  // By table.
};

// Those that lie end to end in an object's section. Absent if one is in a form that only a linker writes.
std::optional<std::vector<CtfDictionary>> read_ctf(const std::string& object, Bytes section);
// The first is the parent of the others.
std::vector<u8> write_ctf(std::vector<CtfDictionary> dictionaries, u64 word_size);

}  // namespace reweld

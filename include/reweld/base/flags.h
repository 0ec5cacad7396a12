#pragma once

#include <concepts>

#include "reweld/base/types.h"

namespace reweld {

// A set of the values of `Flag`, which are bit positions.
template <class Flag, class Word = u32>
class Flags {
 public:
  constexpr Flags() = default;
  template <std::same_as<Flag>... Rest>
  constexpr Flags(Flag first, Rest... rest) : word_((bit(first) | ... | bit(rest))) {}

  [[nodiscard]] constexpr bool has(Flag flag) const { return (word_ & bit(flag)) != 0; }
  [[nodiscard]] constexpr bool has_any(Flags flags) const { return (word_ & flags.word_) != 0; }
  [[nodiscard]] constexpr bool empty() const { return word_ == 0; }

  constexpr void set(Flag flag, bool on = true) { word_ = on ? word_ | bit(flag) : word_ & ~bit(flag); }
  // This set, with the flags within `mask` taken from `source` instead.
  [[nodiscard]] constexpr Flags replaced(Flags mask, Flags source) const {
    return from((word_ & ~mask.word_) | (source.word_ & mask.word_));
  }

  constexpr Flags operator|(Flags other) const { return from(word_ | other.word_); }
  constexpr Flags operator&(Flags other) const { return from(word_ & other.word_); }
  constexpr Flags operator^(Flags other) const { return from(word_ ^ other.word_); }
  constexpr Flags& operator|=(Flags other) { return *this = *this | other; }
  constexpr bool operator==(const Flags&) const = default;

 private:
  static constexpr Word bit(Flag flag) { return Word{1} << static_cast<unsigned>(flag); }
  static constexpr Flags from(Word word) {
    Flags flags;
    flags.word_ = word;
    return flags;
  }

  Word word_ = 0;
};

}  // namespace reweld

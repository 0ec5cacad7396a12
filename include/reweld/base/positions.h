#pragma once

#include <concepts>

#include "reweld/base/types.h"

// A byte of the output has three positions: in its section, in the file and in memory. Each has a type, so that mixing
// them does not compile. Sizes and distances are plain numbers.
namespace reweld {

enum class Address : u64 {};
enum class FileOffset : u64 {};
enum class SectionOffset : u64 {};

template <class T>
concept Position = std::same_as<T, Address> || std::same_as<T, FileOffset> || std::same_as<T, SectionOffset>;

// For the fields of ELF records, and the arithmetic of relocations and scripts.
constexpr u64 raw(Position auto position) { return static_cast<u64>(position); }

template <Position T>
constexpr T operator+(T position, std::integral auto distance) {
  return T{raw(position) + distance};
}
template <Position T>
constexpr T operator-(T position, std::integral auto distance) {
  return T{raw(position) - distance};
}
template <Position T>
constexpr T& operator+=(T& position, std::integral auto distance) {
  return position = position + distance;
}
template <Position T>
constexpr u64 operator-(T later, T earlier) {
  return raw(later) - raw(earlier);
}
template <Position T>
constexpr T align_up(T position, u64 alignment) {
  return T{align_up(raw(position), alignment)};
}
constexpr bool is_aligned(Position auto position, u64 alignment) { return raw(position) % alignment == 0; }

constexpr Address operator+(Address section, SectionOffset offset) { return section + raw(offset); }
constexpr FileOffset operator+(FileOffset section, SectionOffset offset) { return section + raw(offset); }

template <class Offset>
struct ExtentOf {
  Offset offset{};
  u64 size = 0;

  [[nodiscard]] Offset end() const { return offset + size; }
  auto operator<=>(const ExtentOf&) const = default;
};
using SectionExtent = ExtentOf<SectionOffset>;
using Extent = ExtentOf<u64>;  // Of any array of bytes.

struct AddressRange {
  Address start{};
  u64 size = 0;

  [[nodiscard]] Address end() const { return start + size; }
};

}  // namespace reweld

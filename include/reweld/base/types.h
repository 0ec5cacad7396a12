#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace reweld {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using std::size_t;

using Bytes = std::span<const u8>;
using MutableBytes = std::span<u8>;

inline constexpr u64 kKiB = 1024;
inline constexpr u64 kMiB = 1024 * kKiB;

// The position that a typed id stands for.
template <class Id>
requires std::is_enum_v<Id>
constexpr size_t index_of(Id id) { return static_cast<size_t>(id); }

// `alignment` is a power of two.
constexpr u64 align_up(u64 value, u64 alignment) { return (value + alignment - 1) & ~(alignment - 1); }

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline Bytes as_bytes(std::string_view text) { return {reinterpret_cast<const u8*>(text.data()), text.size()}; }

template <class T>
Bytes bytes_of(const T& value) {
  return {reinterpret_cast<const u8*>(&value), sizeof(T)};
}

template <class Range>
Bytes bytes_of_all(const Range& values) {
  return {reinterpret_cast<const u8*>(values.data()), values.size() * sizeof(*values.data())};
}

// Unaligned access in the host's byte order, which is that of every target.
template <class T>
T load(const u8* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void store(u8* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

inline void copy_bytes(u8* to, Bytes from) {
  if (!from.empty()) std::memcpy(to, from.data(), from.size());
}

inline void append_bytes(std::vector<u8>& to, Bytes bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

}  // namespace reweld

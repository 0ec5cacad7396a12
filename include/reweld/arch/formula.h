#pragma once

#include "reweld/base/positions.h"

// Every relocation of every target comes down to `term + addend - base`, stored in a field. Once a relocation is
// reduced to that, it can be stored again for a new address without the bytes that it came from.
namespace reweld {

enum class Term : u8 {
  address,
  plt,  // The PLT entry, or the address if there is none.
  size,
  got_base,
  thread_offset,          // From the thread pointer.
  negated_thread_offset,  // The addend is negated with it.
  module_offset,          // From the start of the module's thread-local block.
  // The addresses of GOT entries, in the order in which one symbol's entries lie.
  got_address,
  got_thread_offset,
  got_negated_thread_offset,
  got_module_and_offset,
  got_descriptor,
  got_module,  // Belongs to no symbol.
};

constexpr bool is_got_entry(Term term) { return term >= Term::got_address; }
constexpr bool is_thread_local(Term term) { return term >= Term::thread_offset && term != Term::got_address; }

// A page is 4 KiB here, whatever the loader's is. `page` is that of the place, and `own_page` that of the value itself,
// which leaves an offset that is the same wherever the output is loaded.
enum class Base : u8 { zero, place, got, page, own_page, got_page };

constexpr u64 page_of(u64 address) { return address & ~u64{0xfff}; }

constexpr u64 relative_to(Base base, u64 value, Address place, Address got) {
  if (base == Base::place) return value - raw(place);
  if (base == Base::zero) return value;
  if (base == Base::got) return value - raw(got);
  return value - page_of(base == Base::own_page ? value : raw(base == Base::page ? place : got));
}

// `any` fields take signed and unsigned values alike; a `wrapping` one takes everything.
enum class Field : u8 {
  none,
  any8,
  signed8,
  any16,
  signed16,
  any32,
  signed32,
  unsigned32,
  wrapping32,
  wrapping64,
  // The rest are bits of a four-byte instruction, which instruction_fields.cc describes.
  branch26,
  branch19,
  branch14,
  address21,
  page21,
  wrapping_page21,
  high12,
  low12,
  low12_by2,
  low12_by4,
  low12_by8,
  low12_by16,
  low15_by8,
  // Each has 16 bits of the value, counted from the lowest.
  move0,
  move1,
  move2,
  wrapping_move0,
  wrapping_move1,
  wrapping_move2,
  wrapping_move3,
  signed_move0,
  signed_move1,
  signed_move2,
  signed_move3,
};

constexpr bool is_in_instruction(Field field) { return field > Field::wrapping64; }

struct Formula {
  Term term = Term::address;
  Base base = Base::zero;
  Field field = Field::none;
};

constexpr u64 size_of(Field field) {
  switch (field) {
    case Field::none: return 0;
    case Field::any8:
    case Field::signed8: return 1;
    case Field::any16:
    case Field::signed16: return 2;
    case Field::wrapping64: return 8;
    default: return 4;
  }
}

struct FieldRange {
  i64 lowest;
  i64 highest;
  [[nodiscard]] constexpr bool holds(u64 value) const {
    return static_cast<i64>(value) >= lowest && static_cast<i64>(value) <= highest;
  }
};

constexpr FieldRange range_of_bytes(Field field) {
  switch (field) {
    case Field::any8: return {INT8_MIN, UINT8_MAX};
    case Field::signed8: return {INT8_MIN, INT8_MAX};
    case Field::any16: return {INT16_MIN, UINT16_MAX};
    case Field::signed16: return {INT16_MIN, INT16_MAX};
    case Field::any32: return {INT32_MIN, UINT32_MAX};
    case Field::signed32: return {INT32_MIN, INT32_MAX};
    case Field::unsigned32: return {0, UINT32_MAX};
    default: return {INT64_MIN, INT64_MAX};
  }
}

FieldRange range_in_instruction(Field field);
inline FieldRange range_of(Field field) {
  return is_in_instruction(field) ? range_in_instruction(field) : range_of_bytes(field);
}
// What its values must be multiples of.
u64 step_of(Field field);

[[nodiscard]] bool store_in_instruction(u8* place, Field field, u64 value);

template <class Word>
[[nodiscard, gnu::always_inline]] inline bool store_in_bytes(u8* place, Field field, u64 value) {
  store(place, static_cast<Word>(value));
  return range_of_bytes(field).holds(value);
}

// False if the value does not fit. Debug information is full of the first two kinds.
[[nodiscard, gnu::always_inline]] inline bool store_field(u8* place, Field field, u64 value) {
  if (field >= Field::any32 && field <= Field::wrapping32) return store_in_bytes<u32>(place, field, value);
  if (field == Field::wrapping64) return store_in_bytes<u64>(place, Field::wrapping64, value);
  if (is_in_instruction(field)) return store_in_instruction(place, field, value);
  if (field == Field::none) return true;
  return size_of(field) == 1 ? store_in_bytes<u8>(place, field, value) : store_in_bytes<u16>(place, field, value);
}

}  // namespace reweld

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

enum class Base : u8 { zero, place, got };

constexpr u64 relative_to(Base base, u64 value, Address place, Address got) {
  return value - (base == Base::zero ? 0 : raw(base == Base::place ? place : got));
}

// `any` fields take signed and unsigned values alike; a `wrapping` one takes everything.
enum class Field : u8 { none, any8, signed8, any16, signed16, signed32, unsigned32, wrapping32, wrapping64 };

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

constexpr FieldRange range_of(Field field) {
  switch (field) {
    case Field::any8: return {INT8_MIN, UINT8_MAX};
    case Field::signed8: return {INT8_MIN, INT8_MAX};
    case Field::any16: return {INT16_MIN, UINT16_MAX};
    case Field::signed16: return {INT16_MIN, INT16_MAX};
    case Field::signed32: return {INT32_MIN, INT32_MAX};
    case Field::unsigned32: return {0, UINT32_MAX};
    default: return {INT64_MIN, INT64_MAX};
  }
}

// False if the value does not fit.
[[nodiscard, gnu::always_inline]] inline bool store_field(u8* place, Field field, u64 value) {
  switch (size_of(field)) {
    case 1: store(place, static_cast<u8>(value)); break;
    case 2: store(place, static_cast<u16>(value)); break;
    case 4: store(place, static_cast<u32>(value)); break;
    case 8: store(place, value); break;
    default: break;
  }
  return range_of(field).holds(value);
}

// The same into blank bytes, for a field that the old image has at `old`. Every field so far fills its bytes; one that
// shares them with an instruction would take the rest from there.
[[nodiscard]] inline bool store_field_again(u8* blank, const u8* /*old*/, Field field, u64 value) {
  return store_field(blank, field, value);
}

}  // namespace reweld

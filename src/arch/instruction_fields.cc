// Fields that are some bits of an instruction.

#include <array>

#include "reweld/arch/formula.h"

namespace reweld {
namespace {

// Where an instruction keeps its immediate.
enum class Encoding : u8 { bits26, bits19, bits14, bits12, split21, bits16, inverted16 };
enum class Check : u8 { none, is_signed, is_unsigned };

// The instruction holds the value's bits from `low` up to `high`.
struct Shape {
  Encoding encoding;
  u8 low;
  u8 high;
  Check check;
  bool is_scaled = false;  // The bits below `low` must be zero. Otherwise another instruction has them.
};

constexpr auto kShapes = [] {
  std::array<Shape, index_of(Field::signed_move3) + 1> shapes{};
  const auto set = [&](Field field, Shape shape, size_t step = 0) { shapes[index_of(field) + step] = shape; };
  set(Field::branch26, {Encoding::bits26, 2, 28, Check::is_signed, true});
  set(Field::branch19, {Encoding::bits19, 2, 21, Check::is_signed, true});
  set(Field::branch14, {Encoding::bits14, 2, 16, Check::is_signed, true});
  set(Field::address21, {Encoding::split21, 0, 21, Check::is_signed});
  set(Field::page21, {Encoding::split21, 12, 33, Check::is_signed});
  set(Field::wrapping_page21, {Encoding::split21, 12, 33, Check::none});
  set(Field::high12, {Encoding::bits12, 12, 24, Check::is_unsigned});
  set(Field::low15_by8, {Encoding::bits12, 3, 15, Check::is_unsigned, true});
  for (u8 scale = 0; scale <= 4; scale++)
    set(Field::low12, {Encoding::bits12, scale, 12, Check::is_unsigned, true}, scale);
  for (u8 part = 0; part < 4; part++) {
    const u8 low = 16 * part;
    const u8 high = low + 16;
    set(Field::wrapping_move0, {Encoding::bits16, low, high, Check::none}, part);
    if (part < 3) set(Field::move0, {Encoding::bits16, low, high, Check::is_unsigned}, part);
    // The choice between two instructions holds one more bit.
    const Shape inverted{Encoding::inverted16, low, static_cast<u8>(high + 1),
                         part < 3 ? Check::is_signed : Check::none};
    set(Field::signed_move0, inverted, part);
  }
  return shapes;
}();

u32 with_bits(u32 instruction, u32 position, u32 width, u64 bits) {
  const u32 mask = ((1U << width) - 1) << position;
  return (instruction & ~mask) | (static_cast<u32>(bits << position) & mask);
}

// MOVZ for a positive value, and MOVN, which inverts its operand, for a negative one. MOVK stays what it is.
u32 with_signed_move(u32 instruction, i64 bits) {
  const bool is_movk = (instruction >> 29 & 3) == 3;
  if (is_movk) return with_bits(instruction, 5, 16, bits);
  return with_bits(with_bits(instruction, 30, 1, bits < 0 ? 0 : 1), 5, 16, bits < 0 ? ~bits : bits);
}

u32 encode(u32 instruction, Encoding encoding, i64 bits) {
  switch (encoding) {
    case Encoding::bits26: return with_bits(instruction, 0, 26, bits);
    case Encoding::bits19: return with_bits(instruction, 5, 19, bits);
    case Encoding::bits14: return with_bits(instruction, 5, 14, bits);
    case Encoding::bits12: return with_bits(instruction, 10, 12, bits);
    case Encoding::split21: return with_bits(with_bits(instruction, 29, 2, bits), 5, 19, bits >> 2);
    case Encoding::bits16: return with_bits(instruction, 5, 16, bits);
    default: return with_signed_move(instruction, bits);
  }
}

}  // namespace

FieldRange range_in_instruction(Field field) {
  const Shape shape = kShapes[index_of(field)];
  if (shape.check == Check::none) return {INT64_MIN, INT64_MAX};
  const i64 count = i64{1} << shape.high;
  return shape.check == Check::is_signed ? FieldRange{-count / 2, count / 2 - 1} : FieldRange{0, count - 1};
}

u64 step_of(Field field) { return kShapes[index_of(field)].is_scaled ? u64{1} << kShapes[index_of(field)].low : 1; }

bool store_in_instruction(u8* place, Field field, u64 value) {
  const Shape shape = kShapes[index_of(field)];
  store(place, encode(load<u32>(place), shape.encoding, static_cast<i64>(value) >> shape.low));
  return range_in_instruction(field).holds(value) && (value & (step_of(field) - 1)) == 0;
}

}  // namespace reweld

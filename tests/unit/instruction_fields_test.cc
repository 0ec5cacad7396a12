#include <doctest/doctest.h>

#include <array>
#include <optional>

#include "reweld/arch/arch.h"

using namespace reweld;

namespace {

std::optional<u32> instruction_with(u32 instruction, Field field, i64 value) {
  std::array<u8, 4> bytes{};
  store(bytes.data(), instruction);
  return store_field(bytes.data(), field, value) ? std::optional(load<u32>(bytes.data())) : std::nullopt;
}

}  // namespace

TEST_CASE("a call reaches 128 MiB each way, in steps of an instruction") {
  constexpr u32 kCall = 0x94000000;
  constexpr i64 kReach = 128 << 20;
  CHECK(instruction_with(kCall, Field::branch26, kReach - 4) == 0x95ffffff);
  CHECK(instruction_with(kCall, Field::branch26, -kReach) == 0x96000000);
  CHECK_FALSE(instruction_with(kCall, Field::branch26, kReach));
  CHECK_FALSE(instruction_with(kCall, Field::branch26, -kReach - 4));
  CHECK_FALSE(instruction_with(kCall, Field::branch26, 6));
}

// A patch has only the old image's instruction to start from.
TEST_CASE("storing a field again leaves no trace of its old value") {
  constexpr u32 kMoveZero = 0xd2800003;
  for (size_t number = index_of(Field::branch26); number <= index_of(Field::signed_move3); number++) {
    const auto field = static_cast<Field>(number);
    const FieldRange range = range_of(field);
    const i64 highest = range.highest - range.highest % static_cast<i64>(step_of(field));
    const auto stored = [&](u32 instruction, i64 value) { return instruction_with(instruction, field, value).value(); };
    CAPTURE(number);
    CHECK(stored(stored(kMoveZero, highest), range.lowest) == stored(kMoveZero, range.lowest));
    CHECK(stored(stored(kMoveZero, range.lowest), highest) == stored(kMoveZero, highest));
  }
}

TEST_CASE("a page and an offset within it add up to the address, wherever the code is in its page") {
  constexpr u32 kAdrp = 0x90000000;
  for (const u64 place : {0x5000, 0x5ffc}) {
    const auto distance = static_cast<i64>(relative_to(Base::page, 0x4ff8, Address{place}, {}));
    CHECK(instruction_with(kAdrp, Field::page21, distance) == 0xf0ffffe0);  // One page back.
    CHECK(relative_to(Base::own_page, 0x4ff8, Address{place}, {}) == 0xff8);
  }
}

TEST_CASE("on AArch64 the thread pointer stands 16 bytes, or one alignment, before the block") {
  CHECK(raw(aarch64_arch().thread_pointer({Address{0x1000}, 0x24}, 4)) == 0xff0);
  CHECK(raw(aarch64_arch().thread_pointer({Address{0x1000}, 0x24}, 64)) == 0xfc0);
}

#include "reweld/elf/sframe.h"

#include "hex_text.h"
#include "parsing.h"

using namespace reweld;

namespace {

constexpr std::array<u8, 7> kTwoRows{0, 3, 8, 1, 5, 16, 0xf0};
constexpr SframeFunction kPushes{.rows = kTwoRows, .size = 11, .row_count = 2};

struct WrittenTable {
  WrittenTable(SframeFormat format, u32 count)
      : totals{count, 2 * count, 7 * count, format},
        bytes(totals.section_size()),
        writer(totals, {3, 0, -8}, true, [this](u64 offset, u64 size) {
          written += size;
          return bytes.data() + offset;
        }) {}

  SframeTotals totals;
  std::vector<u8> bytes;
  u64 written = 0;
  SframeWriter writer;
};

}  // namespace

TEST_CASE("each format of .sframe has its own entries, and the same rows") {
  auto behind_header = [](SframeFormat format) {
    WrittenTable table(format, 1);
    table.writer.append(std::array{SframeEntry{0x100, kPushes}});
    CHECK(SframeReader("table", table.bytes)[0].start == 0x100);
    return to_hex(Bytes(table.bytes).subspan(28));
  };
  const std::string middle = " 0b 00 00 00 00 00 00 00 02 00 ";
  const std::string rows = " 00 03 08 01 05 10 f0";
  CHECK(behind_header(SframeFormat::version1) == "00 01 00 00" + middle + "00 00 00" + rows);
  CHECK(behind_header(SframeFormat::version2) == "00 01 00 00" + middle + "00 00 00 00 00 00" + rows);
  CHECK(behind_header(SframeFormat::version2_from_entry) == "e4 00 00 00" + middle + "00 00 00 00 00 00" + rows);
  CHECK(behind_header(SframeFormat::version3) == "e4 00 00 00 00 00 00 00" + middle + "00 00 00" + rows);
}

TEST_CASE("entries of .sframe that stay in their places are not written again") {
  WrittenTable before(SframeFormat::version3, 100);
  for (i64 i = 0; i < 100; i++) before.writer.append(std::array{SframeEntry{16 * i, kPushes}});
  const SframeReader old("table", before.bytes);

  WrittenTable after(SframeFormat::version3, 100);
  after.writer.keep(old, 0, 50);
  after.writer.append(std::array{SframeEntry{801, kPushes}});
  after.writer.keep(old, 51, 100);
  CHECK(after.writer.is_complete());
  CHECK(after.written == 28 + 16 + 5 + 7);
}

TEST_CASE("a function out of the reach of an old format of .sframe is an error") {
  WrittenTable table(SframeFormat::version2, 1);
  check_fails("more than 2 GiB from .sframe", [&] {
    table.writer.append(std::array{SframeEntry{i64{1} << 31, kPushes}});
  });
}

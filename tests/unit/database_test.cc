#include "reweld/state/database.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "reweld/base/paged_vector.h"
#include "reweld/state/image_checksum.h"
#include "scratch_directory.h"

using namespace reweld;

namespace {

constexpr u32 kRecordCount = 300;
constexpr u64 kDiskPage = 4096;

Key numbered_key(u32 index) { return {Table::sites, index, {index + 1, 0}}; }

// Of all sizes up to a few pages. Each version changes every third.
std::string numbered_record(u32 index, u32 version) {
  std::minstd_rand dice(index * 10 + (index % 3 == 0 ? version : 0) + 1);
  std::string record(1 + (index % 70 == 0 ? 5000 : index), '\0');
  for (char& byte : record) byte = static_cast<char>(dice());
  return record;
}

void commit_version(Database&& database, u32 version) {
  for (u32 index = 0; index < kRecordCount; index++)
    database.put(numbered_key(index), as_bytes(numbered_record(index, version)));
  database.commit();
}

// Reads every record, and demands that each is right or refused.
bool is_found_damaged(const std::string& path, const std::vector<std::string>& expected) try {
  const Database database(path);
  for (u32 index = 0; index < kRecordCount; index++) {
    if (as_text(database.get(numbered_key(index))) != expected[index]) FAIL("record ", index, " is wrong");
  }
  return false;
} catch (const UnusableState&) {
  return true;
}

std::vector<std::string> records_of_version(u32 version) {
  std::vector<std::string> records;
  for (u32 index = 0; index < kRecordCount; index++) records.push_back(numbered_record(index, version));
  return records;
}

}  // namespace

TEST_CASE("records are replaced and erased, and belong to one content") {
  const ScratchDirectory scratch;
  for (const RecordForm form : {RecordForm::plain, RecordForm::compressed}) {
    const std::string path = scratch / concat(index_of(form));
    commit_version(Database(path, form), 1);
    {
      Database database(path);
      database.put(numbered_key(1), as_bytes(numbered_record(1, 1)));
      database.erase({Table::sites, 1, {99, 0}});
      CHECK_FALSE(database.has_changes());
      database.erase(numbered_key(2));
      database.put({Table::sites, 3, {99, 0}}, as_bytes("new"));
      database.commit();
    }
    const Database database(path);
    database.check_all_records();
    CHECK(as_text(database.get(numbered_key(1))) == numbered_record(1, 1));
    CHECK(database.get(numbered_key(2)).empty());
    CHECK(database.get(numbered_key(3)).empty());
    CHECK(as_text(database.get({Table::sites, 3, {99, 0}})) == "new");
  }
}

TEST_CASE("no damage behind the header gives a wrong, missing or outdated record") {
  const ScratchDirectory scratch;
  const std::vector<std::string> expected = records_of_version(4);
  for (const RecordForm form : {RecordForm::plain, RecordForm::compressed}) {
    const std::string path = scratch / concat(index_of(form));
    commit_version(Database(path, form), 1);
    commit_version(Database(path), 2);
    const std::string older = read_file(path);
    for (const u32 version : {3, 4}) commit_version(Database(path), version);
    const std::string good = read_file(path);
    REQUIRE_FALSE(is_found_damaged(path, expected));

    std::minstd_rand dice(1);
    int noticed = 0;
    auto try_damage = [&](u64 at, std::string_view bytes) {
      const File file(path, O_WRONLY);
      file.write_at(at, as_bytes(bytes));
      noticed += is_found_damaged(path, expected);
      file.write_at(at, as_bytes(good).subspan(at, bytes.size()));
    };
    const u64 header_size = 2 * std::min<u64>(getpagesize(), 32 * kKiB);
    for (u64 page = header_size; page < good.size(); page += kDiskPage) {
      try_damage(page, std::string(kDiskPage, '\0'));
      try_damage(page, good.substr(dice() % (good.size() / kDiskPage) * kDiskPage, kDiskPage));
      if (page < older.size()) try_damage(page, older.substr(page, kDiskPage));
      // A page's header, and its table of entries.
      for (const u64 offset : {10, 13, 15, 17, 19})
        try_damage(page + offset, std::string(1, static_cast<char>(dice())));
      try_damage(page + dice() % kDiskPage, "\xff");
    }
    CHECK(noticed > 20);
  }
}

TEST_CASE("a page of an array is checked part by part, as far as it is read") {
  const ScratchDirectory scratch;
  constexpr size_t kCount = PagedVector<u64>::kPerPage;
  constexpr u64 kMark = 0x0123456789abcdef;
  {
    PagedVector<u64> numbers(Table::xrefs);
    for (size_t i = 0; i < kCount; i++) numbers.push_back(i == kCount - 1 ? kMark : i);
    Database database(scratch / "database", RecordForm::plain);
    numbers.save(database);
    database.commit();
  }
  const size_t offset = read_file(scratch / "database").find(as_text(bytes_of(kMark)));
  File(scratch / "database", O_WRONLY).write_at(offset, as_bytes("?"));

  const Database database(scratch / "database");
  PagedVector<u64> numbers(Table::xrefs);
  numbers.attach(database, kCount);
  CHECK(numbers[7] == 7);
  CHECK_THROWS_AS(numbers[kCount - 1], UnusableState);
  CHECK_THROWS_AS(std::ignore = numbers.run(7, kCount), UnusableState);
  CHECK_THROWS_AS(numbers.edit(7), UnusableState);
}

TEST_CASE("an image's checksum follows a write across the end of its head, and tells where bytes are") {
  constexpr u64 kHead = 17 * kMiB;
  const Workers workers(2);
  std::vector<u8> image(kHead + 1001);
  ImageChecksum checksum(image, kHead, workers);
  const Extent written{kHead - 3, 10};
  checksum.subtract(image, written);
  std::fill_n(&image[written.offset], written.size, 1);
  checksum.add(image, written);
  CHECK(checksum.matches(image, Coverage::everything, workers));
  std::swap(image[kHead], image[kHead + kHashedLineSize]);
  CHECK_FALSE(checksum.matches(image, Coverage::everything, workers));
  CHECK(checksum.matches(image, Coverage::head, workers));
  image[kHead - 1] = 0;
  CHECK_FALSE(checksum.matches(image, Coverage::head, workers));
}

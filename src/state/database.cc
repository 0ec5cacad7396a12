#include "reweld/state/database.h"

#include "reweld/base/serialization.h"

namespace reweld {
namespace {

// A record's position is its table and index. The directory's pages and then the root come behind all tables.
constexpr u64 kDirectoryBit = u64{1} << 63;
constexpr u64 kRootPosition = ~u64{0};
constexpr u64 kEntriesPerPage = 64;

u64 position_of(const Key& key) { return u64{index_of(key.table)} << 32 | key.index; }
Table table_at(u64 position) { return static_cast<Table>(position >> 32); }
u64 page_position_of(u64 position) { return kDirectoryBit | position / kEntriesPerPage; }

u64 record_checksum(Bytes part_checksums, u64 size) { return (hash_bytes(part_checksums).low ^ size << 1) | 1; }

Bytes checked(UncheckedRecord record) {
  if (record.checksums != nullptr) check_parts(record.bytes, record.checksums, kAllParts);
  return record.bytes;
}

struct PageChecksum {
  u64 position;
  u64 checksum;
};

// Stored behind its own checksum.
struct Root {
  u64 transaction = 0;
  RecordForm form = RecordForm::plain;
  std::vector<PageChecksum> pages;
  static void fields(auto& self, auto& visit) { visit(self.transaction, self.form, self.pages); }
};

}  // namespace

Database::Database(std::string path) : file_(std::move(path), LmdbFile::Origin::existing) {
  const Bytes stored = file_.get(kRootPosition);
  if (stored.size() < sizeof(u64) || load<u64>(stored.data()) != hash_bytes(stored.subspan(sizeof(u64))).low)
    throw UnusableState(kDamagedState);
  Root root;
  RecordReader(stored.subspan(sizeof(u64)))(root);
  if (root.transaction + 1 != file_.transaction_number()) throw UnusableState(kDamagedState);
  form_ = root.form;
  for (const auto [position, checksum] : root.pages)
    page_checksums_.emplace_hint(page_checksums_.end(), position, checksum);
}

Database::Database(std::string path, RecordForm form)
    : file_(std::move(path), LmdbFile::Origin::created), form_(form), writes_at_once_(form == RecordForm::plain) {}

UncheckedRecord Database::read(u64 position, u64 checksum) const {
  const Bytes stored = file_.get(position);
  if (form_ == RecordForm::compressed) {
    const Bytes record = expanded_.emplace_back(compressor_.expand(table_at(position), stored));
    if (record_checksum(bytes_of(checksums_of_parts(record)), record.size()) == checksum) return {record};
  } else if (stored.size() > sizeof(PartChecksums)) {
    const Bytes record = stored.first(stored.size() - sizeof(PartChecksums));
    const Bytes parts = stored.last(sizeof(PartChecksums));
    if (record_checksum(parts, record.size()) == checksum) return {record, parts.data()};
  }
  throw UnusableState(kDamagedState);
}

Database::DirectoryPage& Database::page_of(u64 position) const {
  const u64 page_position = page_position_of(position);
  if (const auto known = pages_.find(page_position); known != pages_.end()) return known->second;
  DirectoryPage page(kEntriesPerPage);
  if (const auto listed = page_checksums_.find(page_position); listed != page_checksums_.end())
    copy_bytes(reinterpret_cast<u8*>(page.data()), checked(read(page_position, listed->second)));
  return pages_[page_position] = std::move(page);
}

Database::Entry Database::entry_at(u64 position) const { return page_of(position)[position % kEntriesPerPage]; }

UncheckedRecord Database::get_unchecked(const Key& key) const {
  const std::lock_guard lock(mutex_);
  const u64 position = position_of(key);
  const Entry entry = entry_at(position);
  if (entry.checksum == 0 || entry.content != key.content.low) return {};
  if (const auto changed = changes_.find(position); changed != changes_.end())
    return {Bytes(changed->second).first(changed->second.size() - trailer_size())};
  if (const auto known = checked_.find(position); known != checked_.end()) return {known->second};
  const UncheckedRecord record = read(position, entry.checksum);
  if (record.checksums == nullptr) checked_[position] = record.bytes;
  return record;
}

Bytes Database::get(const Key& key) const {
  const UncheckedRecord record = get_unchecked(key);
  if (record.checksums == nullptr) return record.bytes;
  const Bytes bytes = checked(record);
  const std::lock_guard lock(mutex_);
  return checked_[position_of(key)] = bytes;
}

void Database::check_all_records() const {
  for (const auto& [page_position, checksum] : page_checksums_) {
    const u64 first = (page_position & ~kDirectoryBit) * kEntriesPerPage;
    for (u64 position = first; position < first + kEntriesPerPage; position++)
      std::ignore = get({table_at(position), static_cast<u32>(position), {entry_at(position).content, 0}});
  }
}

void Database::put(const Key& key, Bytes value) {
  const u64 position = position_of(key);
  std::unique_lock lock(mutex_);
  DirectoryPage& page = page_of(position);
  lock.unlock();
  Entry& entry = page[position % kEntriesPerPage];
  if (value.empty() && entry.content != key.content.low) return;
  const Entry updated{write_unless_same(position, value, entry.checksum), value.empty() ? 0 : key.content.low};
  if (std::exchange(entry, updated) == updated) return;
  lock.lock();
  edited_pages_[page_position_of(position)] = &page;
}

void Database::erase(const Key& key) { put(key, {}); }

u64 Database::write_unless_same(u64 position, Bytes record, u64 old_checksum) {
  const PartChecksums parts = checksums_of_parts(record);
  const u64 checksum = record.empty() ? 0 : record_checksum(bytes_of(parts), record.size());
  if (checksum == old_checksum) return checksum;
  const Bytes trailer = bytes_of(parts).first(record.empty() ? 0 : trailer_size());
  if (!writes_at_once_) {
    std::vector<u8> change;
    change.reserve(record.size() + trailer.size());
    change.assign(record.begin(), record.end());
    change.insert(change.end(), trailer.begin(), trailer.end());
    const std::lock_guard lock(mutex_);
    changes_[position] = std::move(change);
    return checksum;
  }

  // LMDB keeps a transaction's pages in memory. In small steps it uses the same few again and again.
  constexpr u64 kStep = kMiB;
  file_.put(position, record, trailer);
  uncommitted_bytes_ += record.size();
  if (uncommitted_bytes_ >= kStep) {
    file_.commit_so_far();
    uncommitted_bytes_ = 0;
  }
  return checksum;
}

void Database::write_directory() {
  for (const auto& [position, page] : edited_pages_) {
    std::span<const Entry> entries = *page;
    while (entries.size() > 1 && entries.back() == Entry{}) entries = entries.first(entries.size() - 1);
    page_checksums_[position] = write_unless_same(position, bytes_of_all(entries), page_checksums_[position]);
  }
}

std::vector<u8> Database::make_root() const {
  Root root{file_.transaction_number(), form_};
  for (const auto& [position, checksum] : page_checksums_) root.pages.push_back({position, checksum});
  RecordWriter writer;
  writer(root);
  std::vector<u8> record(sizeof(u64) + writer.bytes().size());
  store(record.data(), hash_bytes(writer.bytes()).low);
  copy_bytes(&record[sizeof(u64)], writer.bytes());
  return record;
}

void Database::commit() {
  write_directory();
  if (form_ == RecordForm::compressed) {
    LmdbFile::Changes compressed;
    for (const auto& [position, record] : changes_)
      compressed[position] = record.empty() ? record : compressor_.compress(table_at(position), record);
    changes_ = std::move(compressed);
  }
  changes_[kRootPosition] = make_root();
  file_.finish(changes_);
}

}  // namespace reweld

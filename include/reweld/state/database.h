#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "reweld/base/store.h"
#include "reweld/state/lmdb_file.h"
#include "reweld/state/record_compressor.h"

namespace reweld {

// Records that are checked as they are read; damage throws UnusableState. A checksum within a record would not show
// that the record is missing, outdated or another key's, so the checksums form a tree of their own: the seal vouches
// for the file's header, the header names the transaction that wrote the root record, the root lists the checksums of
// the directory's pages, and those list a checksum of each record's PartChecksums, which are stored behind it.
class Database final : public Store {
 public:
  explicit Database(std::string path);
  // Creates the file.
  Database(std::string path, RecordForm form);

  // Any thread may call these two.
  [[nodiscard]] Bytes get(const Key& key) const override;
  [[nodiscard]] UncheckedRecord get_unchecked(const Key& key) const override;
  // Does nothing if the value is there already.
  void put(const Key& key, Bytes value) override;
  void erase(const Key& key) override;
  void check_all_records() const;

  [[nodiscard]] bool has_changes() const { return !edited_pages_.empty(); }
  // Ends all use of the database.
  void commit();

 private:
  struct Entry {
    u64 checksum = 0;  // Zero if there is no record.
    u64 content = 0;   // Half of the key's.
    bool operator==(const Entry&) const = default;
  };
  using DirectoryPage = std::vector<Entry>;

  [[nodiscard]] DirectoryPage& page_of(u64 position) const;
  [[nodiscard]] Entry entry_at(u64 position) const;
  [[nodiscard]] UncheckedRecord read(u64 position, u64 checksum) const;
  // Returns the record's checksum.
  u64 write_unless_same(u64 position, Bytes record, u64 old_checksum);
  // A compressed record is checked as a whole, so it has none.
  [[nodiscard]] size_t trailer_size() const { return form_ == RecordForm::plain ? sizeof(PartChecksums) : 0; }
  void write_directory();
  [[nodiscard]] std::vector<u8> make_root() const;

  LmdbFile file_;
  RecordForm form_ = RecordForm::plain;
  // A large new file is written as the records come. In any other, LMDB changes nothing until the commit, by when the
  // output is in place: editing a damaged page may overwrite any memory.
  bool writes_at_once_ = false;
  u64 uncommitted_bytes_ = 0;

  std::map<u64, u64> page_checksums_;
  LmdbFile::Changes changes_;
  std::map<u64, const DirectoryPage*> edited_pages_;

  mutable std::recursive_mutex mutex_;
  mutable std::unordered_map<u64, DirectoryPage> pages_;
  mutable std::unordered_map<u64, Bytes> checked_;
  mutable std::vector<std::vector<u8>> expanded_;
  mutable RecordCompressor compressor_{*this};
};

}  // namespace reweld

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reweld/base/faults.h"
#include "reweld/base/hash.h"
#include "reweld/base/record_checksums.h"

struct MDB_env;
struct MDB_txn;

namespace reweld {

inline constexpr const char* kUnreadableState = "the state cannot be read: ";

// One LMDB file and one transaction on it. It has no lock and no sync of its own: the state directory's lock keeps
// others out, and the seal says whether the file was finished. LMDB trusts its pages, so in a damaged file it may
// crash, or give any bytes at all for a key. This class turns the crashes into UnusableState; the bytes are the
// caller's to check.
class LmdbFile {
 public:
  enum class Origin : bool { existing, created };
  LmdbFile(std::string path, Origin origin);
  LmdbFile(const LmdbFile&) = delete;
  ~LmdbFile();

  // Of the pages that say which tree is the current one.
  static Hash hash_header(const std::string& path);
  // Counts the commits, the coming one included.
  [[nodiscard]] u64 transaction_number() const;

  // For a file that existed. Empty if absent; otherwise readable in full, 8-aligned, and valid until `finish`.
  [[nodiscard]] Bytes get(u64 key) const;

  // An empty value erases the key; any other is stored with the trailer behind it.
  void put(u64 key, Bytes value, Bytes trailer = {});
  void commit_so_far();

  // Puts and commits these, and ends all use of the file.
  using Changes = std::map<u64, std::vector<u8>>;
  void finish(const Changes& changes);

 private:
  // For calls that change pages, and return LMDB's status.
  void edit(const std::function<int()>& call);
  void check(int status) const;

  std::string path_;
  u64 size_ = 0;
  u64 highest_key_ = 0;
  std::optional<SuspectFile> suspect_;  // Unless the file was created.
  MDB_env* environment_ = nullptr;
  MDB_txn* transaction_ = nullptr;
  unsigned table_ = 0;
};

}  // namespace reweld

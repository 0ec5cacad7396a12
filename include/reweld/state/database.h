#pragma once

#include <string>

#include "reweld/base/store.h"

struct MDB_env;
struct MDB_txn;

namespace reweld {

// One LMDB file and one transaction on it. It has no lock and no sync of its own: the state directory's lock keeps
// others out, and the seal says whether the file can be trusted.
class Database final : public Store {
 public:
  explicit Database(std::string path);
  Database(const Database&) = delete;
  ~Database() override;

  [[nodiscard]] Bytes get(const Key& key) const override;
  // Does nothing if the value is there already.
  void put(const Key& key, Bytes value) override;
  void erase(const Key& key) override;

  [[nodiscard]] bool has_changes() const { return has_changes_; }
  // Ends the transaction, and with it all use of the database.
  void commit();

 private:
  void check(int status) const;

  std::string path_;
  MDB_env* environment_ = nullptr;
  MDB_txn* transaction_ = nullptr;
  unsigned table_ = 0;
  bool has_changes_ = false;
  bool is_new_ = false;  // Nothing depends on the file yet, so it may be committed piecemeal.
  u64 uncommitted_bytes_ = 0;
};

}  // namespace reweld

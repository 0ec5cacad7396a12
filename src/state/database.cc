#include "reweld/state/database.h"

#include <lmdb.h>

#include <sys/resource.h>
#include <algorithm>

#include "reweld/base/error.h"
#include "reweld/base/files.h"

namespace reweld {
namespace {

MDB_val value_of(Bytes bytes) { return {bytes.size(), const_cast<u8*>(bytes.data())}; }

// Values that share a page stay 8-aligned as long as every size is a multiple of 8. The last byte says how much of
// the value is padding.
constexpr u64 kGranule = 8;

}  // namespace

Database::Database(std::string path) : path_(std::move(path)) {
  // Only address space, but `ulimit -v` counts that too. No link adds more than this to what is there.
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  const u64 headroom = std::min<u64>(16384 * kMiB, align_up(address_space.rlim_cur / 8, kMiB));
  try {
    check(mdb_env_create(&environment_));
    const u64 size = status_of(path_).value_or(FileStatus{}).stamp.size;
    is_new_ = size == 0;
    check(mdb_env_set_mapsize(environment_, headroom + size));
    check(mdb_env_open(environment_, path_.c_str(), MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0666));
    check(mdb_txn_begin(environment_, nullptr, 0, &transaction_));
    check(mdb_dbi_open(transaction_, nullptr, 0, &table_));
  } catch (const Error&) {
    mdb_env_close(environment_);
    throw;
  }
}

Database::~Database() {
  mdb_txn_abort(transaction_);
  mdb_env_close(environment_);
}

void Database::check(int status) const {
  if (status != MDB_SUCCESS) fail(path_, ": ", mdb_strerror(status));
}

Bytes Database::get(const Key& key) const {
  MDB_val name = value_of(bytes_of(key));
  MDB_val value{};
  const int status = mdb_get(transaction_, table_, &name, &value);
  if (status == MDB_NOTFOUND) return {};
  check(status);
  const Bytes padded{static_cast<const u8*>(value.mv_data), value.mv_size};
  return padded.first(padded.size() - padded.back());
}

void Database::put(const Key& key, Bytes value) {
  if (value.empty()) return erase(key);
  if (!is_new_ && as_text(get(key)) == as_text(value)) return;
  const u8 padding = kGranule - value.size() % kGranule;
  MDB_val name = value_of(bytes_of(key));
  MDB_val room{value.size() + padding, nullptr};
  check(mdb_put(transaction_, table_, &name, &room, MDB_RESERVE));
  u8* const to = static_cast<u8*>(room.mv_data);
  copy_bytes(to, value);
  std::fill_n(to + value.size(), padding, padding);
  has_changes_ = true;

  // LMDB keeps a transaction's pages in memory. In small steps it uses the same few again and again.
  constexpr u64 kStep = kMiB;
  uncommitted_bytes_ += value.size();
  if (!is_new_ || uncommitted_bytes_ < kStep) return;
  commit();
  check(mdb_txn_begin(environment_, nullptr, 0, &transaction_));
  uncommitted_bytes_ = 0;
}

void Database::erase(const Key& key) {
  MDB_val name = value_of(bytes_of(key));
  const int status = mdb_del(transaction_, table_, &name, nullptr);
  if (status == MDB_NOTFOUND) return;
  check(status);
  has_changes_ = true;
}

void Database::commit() { check(mdb_txn_commit(std::exchange(transaction_, nullptr))); }

}  // namespace reweld

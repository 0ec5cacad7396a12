#include "reweld/state/lmdb_file.h"

#include <fcntl.h>
#include <lmdb.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace reweld {
namespace {

// Values that share a page stay 8-aligned as long as every size is a multiple of 8. The last byte says how much of
// the value is padding.
constexpr u64 kGranule = 8;

u64 lmdb_page_size() { return std::min<u64>(getpagesize(), 32 * kKiB); }

// A value with pages of its own follows a header that ends in their number, and LMDB lists them all when it frees them.
bool has_plausible_page_count(const u8* value, u64 file_size) {
  constexpr u64 kPageHeaderSize = 8 + sizeof(size_t);
  const bool has_own_pages = reinterpret_cast<uintptr_t>(value) % lmdb_page_size() == kPageHeaderSize;
  return !has_own_pages || load<u32>(value - sizeof(u32)) <= file_size / lmdb_page_size();
}

}  // namespace

LmdbFile::LmdbFile(std::string path, Origin origin) : path_(std::move(path)) {
  if (origin == Origin::existing) {
    const FileStamp stamp = status_of(path_).value_or(FileStatus{}).stamp;
    size_ = stamp.size;
    if (size_ == 0) throw UnusableState(kDamagedState);
    suspect_.emplace(Culprit::database, path_, stamp, Bytes{});
  }
  // Only address space, but `ulimit -v` counts that too, and qemu keeps a record of each page.
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  const u64 most_added = origin == Origin::created ? 16384 * kMiB : 64 * kMiB + 8 * size_;
  const u64 headroom = std::min<u64>(most_added, align_up(address_space.rlim_cur / 8, kMiB));
  int status = mdb_env_create(&environment_);
  // A failed assertion means damage. Raising the signal here keeps LMDB from printing its own message.
  if (status == 0 && suspect_) status = mdb_env_set_assert(environment_, [](MDB_env*, const char*) { raise(SIGABRT); });
  if (status == 0) status = mdb_env_set_mapsize(environment_, headroom + size_);
  if (status == 0) status = mdb_env_open(environment_, path_.c_str(), MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0666);
  if (status == 0) status = mdb_txn_begin(environment_, nullptr, 0, &transaction_);
  if (status == 0) status = mdb_dbi_open(transaction_, nullptr, MDB_INTEGERKEY, &table_);
  if (status == 0) return;
  mdb_env_close(environment_);
  if (origin == Origin::existing) throw UnusableState(concat(kUnreadableState, path_, ": ", mdb_strerror(status)));
  check(status);
}

LmdbFile::~LmdbFile() {
  mdb_txn_abort(transaction_);
  mdb_env_close(environment_);
}

Hash LmdbFile::hash_header(const std::string& path) {
  std::vector<u8> header(2 * lmdb_page_size());
  if (pread(File(path, O_RDONLY | O_NONBLOCK).descriptor(), header.data(), header.size(), 0) < 0)
    fail_with_errno("read", path);
  return hash_bytes(header);
}

u64 LmdbFile::transaction_number() const { return mdb_txn_id(transaction_); }

void LmdbFile::check(int status) const {
  if (status != MDB_SUCCESS) fail(path_, ": ", mdb_strerror(status));
}

Bytes LmdbFile::get(u64 key) const {
  struct {
    u64 key;
    Bytes value;
    bool is_sound = false;
  } lookup{key};
  const bool has_ended = survives([this, &lookup] {
    MDB_val name{sizeof(u64), &lookup.key};
    MDB_val found{};
    const int status = mdb_get(transaction_, table_, &name, &found);
    lookup.is_sound = status == MDB_NOTFOUND;
    const auto* const start = static_cast<const u8*>(found.mv_data);
    if (status != MDB_SUCCESS || found.mv_size < kGranule || found.mv_size > size_) return;
    // Reading the value's last byte faults here, under guard, if the value runs past the end of the file.
    const u8 padding = start[found.mv_size - 1];
    lookup.is_sound = padding <= kGranule && reinterpret_cast<uintptr_t>(start) % kGranule == 0;
    if (lookup.is_sound) lookup.value = {start, found.mv_size - padding};
  });
  if (!has_ended || !lookup.is_sound) throw UnusableState(kDamagedState);
  return lookup.value;
}

void LmdbFile::edit(const std::function<int()>& call) {
  int status = 0;
  if (!suspect_) {
    status = call();
  } else if (!survives([&] { status = call(); }, &*suspect_)) {
    transaction_ = nullptr;
    environment_ = nullptr;
    throw UnusableState(kDamagedState);
  }
  check(status);
}

void LmdbFile::put(u64 key, Bytes value, Bytes trailer) {
  // LMDB fills its pages to the brim with keys that it knows to be the last.
  const unsigned order = !suspect_ && key > highest_key_ ? MDB_APPEND : 0;
  highest_key_ = std::max(highest_key_, key);

  MDB_val name{sizeof key, &key};
  edit([&] {
    if (value.empty()) {
      const int status = mdb_del(transaction_, table_, &name, nullptr);
      return status == MDB_NOTFOUND ? MDB_SUCCESS : status;
    }
    const size_t size = value.size() + trailer.size();
    const u8 padding = kGranule - size % kGranule;
    MDB_val room{size + padding, nullptr};
    const int status = mdb_put(transaction_, table_, &name, &room, MDB_RESERVE | order);
    if (status != MDB_SUCCESS) return status;
    u8* const to = static_cast<u8*>(room.mv_data);
    copy_bytes(to, value);
    copy_bytes(to + value.size(), trailer);
    std::fill_n(to + size, padding, padding);
    return status;
  });
}

void LmdbFile::commit_so_far() {
  check(mdb_txn_commit(std::exchange(transaction_, nullptr)));
  check(mdb_txn_begin(environment_, nullptr, 0, &transaction_));
}

void LmdbFile::finish(const Changes& changes) {
  // Each key is read before any is written, because a write to a damaged page could corrupt memory.
  for (const auto& [key, value] : changes) {
    if (suspect_ && !has_plausible_page_count(get(key).data(), size_)) throw UnusableState(kDamagedState);
  }
  for (const auto& [key, value] : changes) put(key, value);
  edit([&] { return mdb_txn_commit(std::exchange(transaction_, nullptr)); });
  // A network file system writes when any descriptor is closed. The mapping is cheaper to leave to the process's end.
  int descriptor = -1;
  mdb_env_get_fd(environment_, &descriptor);
  File::adopt(path_, dup(descriptor)).close();
  suspect_.reset();  // Its stamp has changed.
}

}  // namespace reweld

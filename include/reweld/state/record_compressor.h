#pragma once

#include <vector>

#include "reweld/base/store.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// The database of a small program is nearly all symbols of shared libraries, which no patch edits and few read.
// Compressed, they take a sixth of the space.
namespace reweld {

enum class RecordForm : u8 { plain, compressed };

// Compressed where the records would dwarf the program, unless that would take long.
RecordForm record_form_for(u64 object_bytes, u64 symbol_count);

// Both directions read the symbols' names from the store. For one thread.
class RecordCompressor {
 public:
  explicit RecordCompressor(const Store& store) : store_(store) {}
  RecordCompressor(const RecordCompressor&) = delete;
  ~RecordCompressor();

  std::vector<u8> compress(Table table, Bytes record);
  // Any bytes are safe, and give some record or an empty one.
  std::vector<u8> expand(Table table, Bytes compressed);

 private:
  void toggle_name_hashes(MutableBytes symbols) const;

  const Store& store_;
  ZSTD_CCtx_s* compression_ = nullptr;
  ZSTD_DCtx_s* expansion_ = nullptr;
};

}  // namespace reweld

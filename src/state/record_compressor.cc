#include "reweld/state/record_compressor.h"

#include <zstd.h>

#include "reweld/base/error.h"
#include "reweld/base/paged_vector.h"
#include "reweld/resolve/symbol.h"

namespace reweld {
namespace {

constexpr u64 kLargestRecord = 1024 * kMiB;

// The size of the elements of a record in which each differs little from the one before. Otherwise 0.
size_t stride_of(Table table) {
  switch (table) {
    case Table::symbols: return sizeof(Symbol);
    case Table::uses: return sizeof(Use);
    case Table::xrefs: return sizeof(Xref);
    default: return 0;
  }
}

// Puts the same byte of all elements together, as differences, which makes runs of them.
std::vector<u8> to_columns(Bytes rows, size_t stride) {
  std::vector<u8> columns(rows.size());
  u8* to = columns.data();
  for (size_t column = 0; column < stride; column++) {
    u8 previous = 0;
    for (size_t at = column; at < rows.size(); at += stride) *to++ = rows[at] - std::exchange(previous, rows[at]);
  }
  return columns;
}

std::vector<u8> to_rows(Bytes columns, size_t stride) {
  std::vector<u8> rows(columns.size());
  const u8* from = columns.data();
  for (size_t column = 0; column < stride; column++) {
    u8 value = 0;
    for (size_t at = column; at < rows.size(); at += stride) rows[at] = value += *from++;
  }
  return rows;
}

}  // namespace

RecordForm record_form_for(u64 object_bytes, u64 symbol_count) {
  return object_bytes < kMiB && symbol_count < 50'000 ? RecordForm::compressed : RecordForm::plain;
}

RecordCompressor::~RecordCompressor() {
  ZSTD_freeCCtx(compression_);
  ZSTD_freeDCtx(expansion_);
}

// Hashes do not compress, but follow from the names. Applied once this turns them to zeros, and twice restores them.
void RecordCompressor::toggle_name_hashes(MutableBytes symbols) const {
  constexpr u64 kPerPage = PagedVector<char>::kPerPage;
  std::string name;
  for (size_t at = 0; at + sizeof(Symbol) <= symbols.size(); at += sizeof(Symbol)) {
    const auto symbol = load<Symbol>(&symbols[at]);
    if (symbol.name_size == 0) continue;
    for (name.clear(); name.size() < symbol.name_size;) {
      const u64 offset = u64{symbol.name_offset} + name.size();
      const std::string_view page = as_text(store_.get({Table::names, static_cast<u32>(offset / kPerPage)}));
      if (page.size() <= offset % kPerPage) break;
      name += page.substr(offset % kPerPage, symbol.name_size - name.size());
    }
    const Hash hash = hash_text(name);
    store(&symbols[at + offsetof(Symbol, name_hash)],
          Hash{symbol.name_hash.low ^ hash.low, symbol.name_hash.high ^ hash.high});
  }
}

std::vector<u8> RecordCompressor::compress(Table table, Bytes record) {
  std::vector<u8> filtered(record.begin(), record.end());
  if (table == Table::symbols) toggle_name_hashes(filtered);
  if (stride_of(table) != 0) filtered = to_columns(filtered, stride_of(table));
  if (compression_ == nullptr && (compression_ = ZSTD_createCCtx()) == nullptr) throw std::bad_alloc();
  std::vector<u8> compressed(ZSTD_compressBound(filtered.size()));
  const size_t size =
      ZSTD_compressCCtx(compression_, compressed.data(), compressed.size(), filtered.data(), filtered.size(), 1);
  if (ZSTD_isError(size) != 0) fail("cannot compress a record: ", ZSTD_getErrorName(size));
  compressed.resize(size);
  return compressed;
}

std::vector<u8> RecordCompressor::expand(Table table, Bytes compressed) {
  const u64 size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (size > kLargestRecord) return {};
  if (expansion_ == nullptr && (expansion_ = ZSTD_createDCtx()) == nullptr) throw std::bad_alloc();
  std::vector<u8> record(size);
  if (ZSTD_decompressDCtx(expansion_, record.data(), size, compressed.data(), compressed.size()) != size) return {};
  if (stride_of(table) != 0) record = to_rows(record, stride_of(table));
  if (table == Table::symbols) toggle_name_hashes(record);
  return record;
}

}  // namespace reweld

#pragma once

#include "reweld/base/hash.h"

namespace reweld {

enum class Table : u32 {
  // One record each.
  program,
  layout,
  size_users,
  dynamic_names,
  gdb_index,
  // One record for each input, keyed by its content hash too.
  uses,
  slots,
  sites,
  frames,
  edges,
  gdb_listings,
  debug_names,
  // One record for each output section.
  runs,
  // One record for each island.
  thunks,
  // Lists, a few elements in each record.
  catalog,
  inputs,
  // The pages of PagedVectors.
  symbols,
  symbol_index,
  names,
  xrefs,
  symbol_places,
  plt_symbols,
  symtab_symbols,
  dynamic_symbols,
  dynamic_places,
};

// A store holds one record for each table and index. `content` says which version of an input that one describes.
struct Key {
  Table table;
  u32 index = 0;
  Hash content;
};

// Its reader has to call `check_parts` for what it reads, unless there are no checksums.
struct UncheckedRecord {
  Bytes bytes;
  const u8* checksums = nullptr;
};

// Where one link leaves what the next one needs. Values are 8-aligned, and are read in place.
class Store {
 public:
  virtual ~Store() = default;
  // Empty if absent. Valid until the first `put` or `erase`.
  [[nodiscard]] virtual Bytes get(const Key& key) const = 0;
  [[nodiscard]] virtual UncheckedRecord get_unchecked(const Key& key) const { return {get(key)}; }
  // The threads of a wide patch call these two at once, for different keys.
  virtual void put(const Key& key, Bytes value) = 0;
  virtual void erase(const Key& key) = 0;

  template <class T>
  [[nodiscard]] std::span<const T> get_array(const Key& key) const {
    const Bytes value = get(key);
    return {reinterpret_cast<const T*>(value.data()), value.size() / sizeof(T)};
  }
};

}  // namespace reweld

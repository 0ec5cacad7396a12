#include "reweld/resolve/symbol_table.h"

#include <atomic>
#include <bit>

namespace reweld {
namespace {

constexpr u64 kLargestExactCommon = u64{1} << 26;
constexpr u64 kCommonGranule = u64{1} << 16;
constexpr size_t kSmallestIndex = 1024;

u32 as_offset(size_t size) {
  if (size > INT32_MAX) fail("the symbols' names or references exceed the limit of 2^31");
  return size;
}

}  // namespace

CommonShape::CommonShape(u64 size, u64 alignment) {
  const u64 granules = std::min(align_up(size, kCommonGranule) / kCommonGranule, kLargestExactCommon - 1);
  word_ = (size < kLargestExactCommon ? size : kLargestExactCommon + granules) * 32 +
          std::countr_zero(std::max<u64>(alignment, 1));
}

u64 CommonShape::size() const {
  const u64 code = word_ / 32;
  return code < kLargestExactCommon ? code : (code - kLargestExactCommon) * kCommonGranule;
}

void SymbolTable::attach(const Store& store, const Extent& extent) {
  symbols_.attach(store, extent.symbols);
  index_.attach(store, extent.index);
  names_.attach(store, extent.names);
  xrefs_.attach(store, extent.xrefs);
  marks_.resize(extent.symbols);
  attached_ = true;
}

void SymbolTable::share_among(const Workers& workers) {
  symbols_.own_all_pages(workers);
  index_.own_all_pages(workers);
  names_.own_all_pages(workers);
  xrefs_.own_all_pages(workers);
}

void SymbolTable::touch(SymbolId id) {
  if (!attached_) return;
  const std::lock_guard lock(mutex_);
  list_as_touched(id);
}

void SymbolTable::list_as_touched(SymbolId id) {
  Touch untouched = Touch::none;
  if (std::atomic_ref(marks_[index_of(id)]).compare_exchange_strong(untouched, Touch::touched)) touched_.push_back(id);
}

void SymbolTable::note_change(SymbolId id) {
  const std::atomic_ref mark(marks_[index_of(id)]);
  if (mark == Touch::changed) return;
  const std::lock_guard lock(mutex_);
  if (mark == Touch::changed) return;
  list_as_touched(id);
  changes_.emplace_back(id, (*this)[id]);
  mark = Touch::changed;
}

SymbolChanges SymbolTable::take_changes() {
  for (const auto& [id, old] : changes_) marks_[index_of(id)] = Touch::touched;
  return std::exchange(changes_, {});
}

// Threads touch in any order, and most are sorted from the last time.
size_t SymbolTable::sort_touched() const {
  const auto unsorted = std::ranges::is_sorted_until(touched_);
  std::sort(unsorted, touched_.end());
  std::ranges::inplace_merge(touched_, unsorted);
  return attached_ ? touched_.size() : size();
}

void SymbolTable::save(Store& store) const {
  symbols_.save(store);
  index_.save(store);
  names_.save(store);
  xrefs_.save(store);
}

std::string_view SymbolTable::name(SymbolId id) const {
  const Symbol& symbol = (*this)[id];
  if (symbol.name_size == 0) return {};
  const std::span<const char> first = names_.run(symbol.name_offset, symbol.name_size);
  if (first.size() == symbol.name_size) return {first.data(), first.size()};
  const std::lock_guard lock(mutex_);
  std::string& joined = joined_names_.emplace_back();
  while (joined.size() < symbol.name_size) {
    const std::span<const char> part = names_.run(symbol.name_offset + joined.size(), symbol.name_size - joined.size());
    joined.append(part.data(), part.size());
  }
  return joined;
}

size_t SymbolTable::probe(Hash name_hash) const {
  const size_t mask = index_.size() - 1;
  for (size_t at = name_hash.low & mask;; at = (at + 1) & mask) {
    const Bucket& bucket = index_[at];
    if (bucket.id_plus_one == 0) return at;
    if (bucket.tag == static_cast<u32>(name_hash.high) && symbols_[bucket.id_plus_one - 1].name_hash == name_hash)
      return at;
  }
}

std::optional<SymbolId> SymbolTable::find(Hash name_hash) const {
  const u32 id_plus_one = index_.size() == 0 ? 0 : index_[probe(name_hash)].id_plus_one;
  return id_plus_one == 0 ? std::nullopt : std::optional(SymbolId{id_plus_one - 1});
}

std::optional<SymbolId> SymbolTable::find(std::string_view name) const {
  const std::optional<SymbolId> id = find(hash_text(name));
  return id && this->name(*id) == name ? id : std::nullopt;
}

void SymbolTable::require_name(SymbolId id, std::string_view name) const {
  if (this->name(id) != name) fail("the symbols ", this->name(id), " and ", name, " have the same hash; rename one");
}

void SymbolTable::make_room(const Extent& extent) {
  symbols_.grow_to(as_offset(extent.symbols));
  names_.grow_to(as_offset(extent.names + 1));
  xrefs_.grow_to(as_offset(extent.xrefs));
}

// At most 5/8 full, so that patches seldom have to do this again.
void SymbolTable::index_all(const Workers& workers) {
  constexpr size_t kLookahead = 16;
  index_.clear();
  index_.grow_to(std::bit_ceil(std::max(size() * 8 / 5, kSmallestIndex)));
  const size_t mask = index_.size() - 1;
  workers.for_each_in_batches(size(), [&](size_t id) {
    if (id + kLookahead < size()) __builtin_prefetch(&index_[symbols_[id + kLookahead].name_hash.low & mask]);
    const Hash name_hash = symbols_[id].name_hash;
    const Bucket taken{static_cast<u32>(name_hash.high), static_cast<u32>(id + 1)};
    for (size_t at = name_hash.low;; at++) {
      Bucket empty{};
      if (std::atomic_ref(index_.edit(at & mask)).compare_exchange_strong(empty, taken, std::memory_order_relaxed))
        return;
    }
  });
}

SymbolId SymbolTable::intern(std::string_view name, Hash name_hash) {
  if (size() * 8 >= index_.size() * 7) index_all(Workers(1));
  const size_t at = probe(name_hash);
  if (index_[at].id_plus_one != 0) {
    const SymbolId known{index_[at].id_plus_one - 1};
    require_name(known, name);
    return known;
  }
  const SymbolId id{as_offset(size())};
  symbols_.push_back(
      {.name_hash = name_hash, .name_offset = as_offset(names_.size()), .name_size = as_offset(name.size())});
  names_.append(name);
  index_.edit(at) = {static_cast<u32>(name_hash.high), as_offset(size())};
  if (attached_) marks_.push_back(Touch::none);
  return id;
}

size_t SymbolTable::position_of(SymbolId id, const Xref& xref) const {
  size_t at = (*this)[id].first_xref;
  if (!any_xref(id, [&](const Xref& other) { return other == xref || (at++, false); })) {
    give_up("the recorded references to a symbol are inconsistent");
  }
  return at;
}

void SymbolTable::add_xref(SymbolId id, const Xref& xref) {
  Symbol& symbol = symbols_.edit(index_of(id));
  if (symbol.spare_xrefs == 0) {
    const size_t first = xrefs_.size();
    symbol.spare_xrefs = std::min<u32>(symbol.xref_count / 2 + 1, UINT8_MAX);
    xrefs_.grow_to(first + symbol.xref_count + symbol.spare_xrefs);
    for (u32 i = 0; i < symbol.xref_count; i++) xrefs_.edit(first + i) = xrefs_[symbol.first_xref + i];
    symbol.first_xref = as_offset(first);
  }
  symbol.spare_xrefs--;
  xrefs_.edit(symbol.first_xref + symbol.xref_count++) = xref;
  touch(id);
}

void SymbolTable::remove_xref(SymbolId id, const Xref& xref) {
  const size_t at = position_of(id, xref);
  Symbol& symbol = symbols_.edit(index_of(id));
  xrefs_.set(at, Xref(xrefs_[symbol.first_xref + --symbol.xref_count]));
  if (symbol.spare_xrefs < UINT8_MAX) symbol.spare_xrefs++;
  touch(id);
}

void SymbolTable::replace_xref(SymbolId id, const Xref& old, const Xref& xref) {
  const std::lock_guard lock(mutex_);
  xrefs_.edit(position_of(id, old)) = xref;
  if (attached_) list_as_touched(id);
}

}  // namespace reweld

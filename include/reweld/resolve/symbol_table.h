#pragma once

#include <deque>
#include <mutex>

#include "reweld/base/paged_vector.h"
#include "reweld/resolve/symbol.h"

namespace reweld {

// The symbols that a patch has changed, each as it was before, in no order.
using SymbolChanges = std::vector<std::pair<SymbolId, Symbol>>;

// Every global name, with its xrefs. Ids follow the order of the defining inputs, so the symbols that one edit
// changes share a few pages. A name is looked up by its 128-bit hash. Two names with one hash cannot both be in the
// table, so `require_name` makes that an error.
class SymbolTable {
 public:
  struct Extent {
    u64 symbols = 0;
    u64 index = 0;
    u64 names = 0;
    u64 xrefs = 0;
  };

  void attach(const Store& store, const Extent& extent);
  // After this, threads may use a stored table as they use that of a full link.
  void share_among(const Workers& workers);
  [[nodiscard]] Extent extent() const { return {symbols_.size(), index_.size(), names_.size(), xrefs_.size()}; }
  void save(Store& store) const;

  [[nodiscard]] size_t size() const { return symbols_.size(); }
  const Symbol& operator[](SymbolId id) const { return symbols_[index_of(id)]; }
  void prefetch(SymbolId id) const { symbols_.prefetch(index_of(id)); }
  [[nodiscard]] std::string_view name(SymbolId id) const;
  [[nodiscard]] std::optional<SymbolId> find(Hash name_hash) const;
  [[nodiscard]] std::optional<SymbolId> find(std::string_view name) const;
  // Fails unless the symbol, which was found by the hash of `name`, has that name.
  void require_name(SymbolId id, std::string_view name) const;

  SymbolId intern(std::string_view name, Hash name_hash);

  // Sets one field, and touches the symbol if that changes it. Threads may set different fields at once.
  template <class Value>
  bool update(SymbolId id, Value Symbol::*field, const Value& value) {
    if ((*this)[id].*field == value) return false;
    if (attached_) note_change(id);
    symbols_.edit(index_of(id)).*field = value;
    return true;
  }
  // What `update` has changed since the last call. Nothing in a full link.
  SymbolChanges take_changes();

  template <class Predicate>
  bool any_xref(SymbolId id, Predicate predicate) const {
    const Symbol& symbol = (*this)[id];
    for (size_t at = symbol.first_xref, end = at + symbol.xref_count; at < end;) {
      for (const Xref& xref : xrefs_.run(at, end - at)) {
        if (predicate(xref)) return true;
        at++;
      }
    }
    return false;
  }

  template <class Visit>
  void for_each_xref(SymbolId id, Visit visit) const {
    any_xref(id, [&](const Xref& xref) { return visit(xref), false; });
  }

  // A full link makes room, has several threads create the symbols and set their xrefs, and then indexes them.
  void make_room(const Extent& extent);
  void create(SymbolId id, const Symbol& symbol, std::string_view name) {
    symbols_.edit(index_of(id)) = symbol;
    name.copy(&names_.edit(symbol.name_offset), name.size());
  }
  void set_xref(u32 position, const Xref& xref) { xrefs_.edit(position) = xref; }
  void index_all(const Workers& workers);

  // A patch edits the lists one xref at a time.
  void add_xref(SymbolId id, const Xref& xref);
  void remove_xref(SymbolId id, const Xref& xref);
  void replace_xref(SymbolId id, const Xref& old, const Xref& xref);

  // The touched symbols are those whose outcome may differ from the previous link's. Without one, all are.
  [[nodiscard]] bool is_touched(SymbolId id) const { return !attached_ || marks_[index_of(id)] != Touch::none; }
  void touch(SymbolId id);

  // A visit may touch no other symbol.
  template <class Visit>
  void for_each_touched(const Workers& workers, Visit visit) const {
    workers.for_each_in_batches(sort_touched(), [&](size_t i) { visit(touched_at(i)); });
  }

  // In order.
  template <class Predicate>
  [[nodiscard]] std::vector<SymbolId> touched_where(const Workers& workers, Predicate predicate) const {
    constexpr size_t kBatch = 4096;
    const size_t count = sort_touched();
    std::vector<std::vector<SymbolId>> batches((count + kBatch - 1) / kBatch);
    workers.for_each(batches.size(), [&](size_t batch) {
      std::vector<SymbolId> ids;
      for (size_t i = batch * kBatch; i < std::min(count, (batch + 1) * kBatch); i++) {
        const SymbolId id = touched_at(i);
        if (predicate(id)) ids.push_back(id);
      }
      batches[batch] = std::move(ids);
    });
    std::vector<SymbolId> found;
    for (const std::vector<SymbolId>& ids : batches) found.insert(found.end(), ids.begin(), ids.end());
    return found;
  }

 private:
  struct alignas(8) Bucket {
    u32 tag;
    u32 id_plus_one;
  };

  enum class Touch : u8 { none, touched, changed };  // A changed one is in `changes_`.

  void list_as_touched(SymbolId id);
  void note_change(SymbolId id);
  // Returns their number.
  size_t sort_touched() const;
  [[nodiscard]] SymbolId touched_at(size_t i) const { return attached_ ? touched_[i] : static_cast<SymbolId>(i); }
  [[nodiscard]] size_t probe(Hash name_hash) const;
  [[nodiscard]] size_t position_of(SymbolId id, const Xref& xref) const;

  PagedVector<Symbol> symbols_{Table::symbols};
  PagedVector<Bucket> index_{Table::symbol_index};
  PagedVector<char> names_{Table::names};
  PagedVector<Xref> xrefs_{Table::xrefs};
  mutable std::mutex mutex_;                      // For a stored table's xrefs, and for what follows.
  mutable std::deque<std::string> joined_names_;  // Those that span pages.
  bool attached_ = false;
  std::vector<Touch> marks_;
  mutable std::vector<SymbolId> touched_;
  SymbolChanges changes_;
};

}  // namespace reweld

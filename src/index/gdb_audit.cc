#include "gdb_audit.h"

#include <algorithm>
#include <tuple>

namespace reweld {
namespace {

class GdbIndexAuditor {
 public:
  GdbIndexAuditor(Bytes index, const GdbTableFacts& facts, MutableBytes confirmed)
      : index_(index), facts_(facts), confirmed_(confirmed) {}

  void check_lists(std::span<const IndexedUnit> units, std::vector<GdbRange> ranges) {
    const GdbHeader header = header_for(units, index_.header().slots, index_.header().pool);
    require(sizeof header + size_of_lists(units) <= header.slots, "has no room for its units");
    store(confirmed_.data(), header);
    copy_bytes(&confirmed_[header.compile_units], unit_lists(units));
    std::vector<GdbRange> found(index_.ranges().begin(), index_.ranges().end());
    const auto as_tuple = [](GdbRange range) { return std::tuple(u64{range.start}, u64{range.end}, u32{range.unit}); };
    std::ranges::sort(found, {}, as_tuple);
    std::ranges::sort(ranges, {}, as_tuple);
    require(std::ranges::equal(found, ranges, {}, as_tuple, as_tuple), "has wrong address ranges");
    confirm(header.ranges, header.slots - header.ranges);
  }

  void check_names(std::vector<NamedListing> listings) {
    std::ranges::sort(listings, std::less<Listing>());
    u64 names = 0;
    for (auto first = listings.begin(); first != listings.end(); names++) {
      const auto end =
          std::find_if(first, listings.end(), [&](const NamedListing& next) { return next.name != first->name; });
      check_name({std::exchange(first, end), end});
    }
    const u64 vacated = facts_.has_room ? std::ranges::count(index_.slots(), kVacatedSlot) : 0;
    const u64 used = index_.slots().size() - std::ranges::count(index_.slots(), GdbSlot{});
    require(used == names + vacated, "has a name that no unit has");
    require(used == facts_.used_slots && used < index_.slots().size(), "has another number of names than its record");
    confirm(index_.header().slots, index_.slots().size_bytes());

    std::ranges::sort(taken_);
    u64 end = facts_.has_room ? kLeadingZeros : 0;
    for (const Extent extent : taken_)
      require(std::exchange(end, extent.end()) <= extent.offset, "has parts that overlap");
    require(index_.header().pool + end <= confirmed_.size(), "has parts behind its end");
  }

 private:
  template <class... Parts>
  static void require(bool holds, const Parts&... complaint) {
    if (!holds) throw Mismatch{concat("section .gdb_index ", complaint...)};
  }

  void confirm(u64 offset, u64 size) { copy_bytes(confirmed_.data() + offset, index_.bytes().subspan(offset, size)); }

  void check_name(std::span<const NamedListing> listings) {
    const std::string_view text = listings.front().name->text;
    const std::optional<u32> found = index_.find(listings.front().hash, listings.front().fingerprint);
    require(found && index_.name(index_.slots()[*found]) == text, "lacks the name ", text);
    const GdbSlot slot = index_.slots()[*found];
    std::vector<u32> entries(index_.entries(slot).begin(), index_.entries(slot).end());
    std::ranges::sort(entries);
    require(std::ranges::equal(entries, listings, {}, {}, &Listing::entry), "has wrong units for the name ", text);
    const u64 size = sizeof(u32) * (entries.size() + 1);
    confirm(u64{index_.header().pool} + slot.name, text.size());
    confirm(u64{index_.header().pool} + slot.entries, size);
    taken_.push_back({slot.name, text.size() + 1});
    taken_.push_back({slot.entries, facts_.has_room ? room_for_entries(entries.size()) : size});
  }

  const GdbIndexView index_;
  const GdbTableFacts& facts_;
  MutableBytes confirmed_;
  std::vector<Extent> taken_;  // Of the pool.
};

}  // namespace

void audit_gdb_index(Bytes index, const GdbTableFacts& facts, std::span<const IndexedUnit> units,
                     std::vector<GdbRange> ranges, std::vector<NamedListing> listings, MutableBytes confirmed) try {
  GdbIndexAuditor auditor(index, facts, confirmed);
  auditor.check_lists(units, std::move(ranges));
  auditor.check_names(std::move(listings));
} catch (const GiveUp&) {
  throw Mismatch{"section .gdb_index has an offset that leads outside it"};
}

}  // namespace reweld

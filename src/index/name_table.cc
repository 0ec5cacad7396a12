// The format is described in elf/dwarf_name_index.cc.
#include "name_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace reweld {
namespace {

constexpr u64 kNameTableHeaderSize = 36;
constexpr u32 kNameTableVersion = 5;
constexpr u32 kAbsent = NameIndex::kNone;

// DW_FORM_*
enum IndexForm : u8 { kData2 = 0x05, kData4 = 0x06, kData1 = 0x0b, kReference4 = 0x13, kFlagPresent = 0x19 };

u8* put_leb(u8* to, u32 number) {
  for (; number >= 0x80; number >>= 7) *to++ = 0x80 | (number & 0x7f);
  *to = number;
  return to + 1;
}

u64 append_leb(std::vector<u8>& bytes, u32 number) {
  std::array<u8, 5> digits{};
  u8* const end = put_leb(digits.data(), number);
  bytes.insert(bytes.end(), digits.data(), end);
  return end - digits.data();
}

bool is_in_type_unit(const NameIndex::Entry& entry) {
  return entry.type_unit != kAbsent || entry.split_type_unit != kAbsent;
}
bool has_listed_parent(const NameIndex::Entry& entry) { return entry.parent < NameIndex::kUnlistedParent; }

}  // namespace

NameTable::NameTable(std::vector<const InputNames*> parts) : parts_(std::move(parts)), bases_(1) {
  for (const InputNames* part : parts_) {
    Bases next = bases_.back();
    next.compile_unit += part->compile_units.size();
    next.type_unit += part->type_units.size();
    next.split_type_unit += part->split_type_units.size();
    next.entry += part->entries.size();
    bases_.push_back(next);
  }
  const u32 most_units = std::max(bases_.back().compile_unit, bases_.back().type_unit + bases_.back().split_type_unit);
  unit_number_size_ = most_units > UINT16_MAX ? 4 : most_units > UINT8_MAX ? 2 : 1;
  merge_entries();
  for (const Name& name : names_) entries_size_ += name.size;
  // The terminator, and always some padding. The standard allows it, and it makes gdb 13 ignore the table, which it
  // would otherwise take for its own complete index and so miss names and whole units.
  abbreviations_.resize(align_up(abbreviations_.size() + 2, 4));
}

void NameTable::merge_entries() {
  size_t most_names = 0;
  for (const InputNames* part : parts_) most_names += part->names.size();
  std::vector<u32> table(std::bit_ceil(most_names + most_names / 2 + 1), kAbsent);
  const auto number_of = [&](const InputNames::Name& name) {
    for (size_t slot = name.fingerprint;; slot++) {
      u32& number = table[slot & (table.size() - 1)];
      if (number == kAbsent) {
        number = names_.size();
        names_.push_back({&name});
      }
      const InputNames::Name& found = *names_[number].first;
      if (found.fingerprint == name.fingerprint && found.hash == name.hash) return number;
    }
  };
  placed_.reserve(bases_.back().entry);
  for (const InputNames* part : parts_) {
    for (const NameIndex::Entry& entry : part->entries) {
      const u32 name = number_of(part->names[entry.name]);
      placed_.push_back({name, code_for(entry), static_cast<u32>(names_[name].size - 1)});
      names_[name].size += entry_sizes_[placed_.back().code];
    }
  }
}

u32 NameTable::code_for(const NameIndex::Entry& entry) {
  const bool has_compile_unit = entry.compile_unit != kAbsent;
  const u32 parent_kind = has_listed_parent(entry) ? 2 : entry.parent == kAbsent ? 0 : 1;
  const u32 shape = entry.tag << 4 | (has_compile_unit ? 8 : 0) | (is_in_type_unit(entry) ? 4 : 0) | parent_kind;
  const auto [code, is_new] = codes_.try_emplace(shape, entry_sizes_.size());
  if (!is_new) return code->second;

  u64 size = append_leb(abbreviations_, code->second);
  append_leb(abbreviations_, entry.tag);
  const auto add_field = [&](IndexField field, IndexForm form, u64 field_size) {
    abbreviations_.insert(abbreviations_.end(), {static_cast<u8>(field), form});
    size += field_size;
  };
  const IndexForm unit_form = unit_number_size_ == 4 ? kData4 : unit_number_size_ == 2 ? kData2 : kData1;
  if (is_in_type_unit(entry)) add_field(IndexField::type_unit, unit_form, unit_number_size_);
  if (has_compile_unit) add_field(IndexField::compile_unit, unit_form, unit_number_size_);
  add_field(IndexField::entry_offset, kReference4, 4);
  if (has_listed_parent(entry)) add_field(IndexField::parent, kReference4, 4);
  if (entry.parent == NameIndex::kUnlistedParent) add_field(IndexField::parent, kFlagPresent, 0);
  abbreviations_.insert(abbreviations_.end(), {0, 0});
  entry_sizes_.push_back(size);
  return code->second;
}

u32 NameTable::bucket_count() const { return names_.size() / 2 + 1; }

u64 NameTable::size() const {
  const Bases& totals = bases_.back();
  if (totals.compile_unit == 0) return 0;
  const u64 words = u64{totals.compile_unit} + totals.type_unit + 2 * u64{totals.split_type_unit} + bucket_count() +
                    3 * names_.size();
  return kNameTableHeaderSize + 4 * words + abbreviations_.size() + entries_size_;
}

std::vector<u32> NameTable::names_by_bucket() const {
  std::vector<u32> next(bucket_count() + 1);
  for (const Name& name : names_) next[name.first->hash % bucket_count() + 1]++;
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<u32> order(names_.size());
  for (u32 i = 0; i < names_.size(); i++) order[next[names_[i].first->hash % bucket_count()]++] = i;
  return order;
}

void NameTable::write(MutableBytes zeroed) const {
  if (zeroed.empty()) return;
  u8* next = zeroed.data();
  const auto put = [&](Bytes bytes) { copy_bytes(std::exchange(next, next + bytes.size()), bytes); };
  const auto put_word = [&](u32 word) { put(bytes_of(word)); };
  const Bases& totals = bases_.back();
  for (const u64 word :
       std::initializer_list<u64>{zeroed.size() - 4, kNameTableVersion, totals.compile_unit, totals.type_unit,
                                  totals.split_type_unit, bucket_count(), names_.size(), abbreviations_.size(), 0})
    put_word(word);
  for (const InputNames* part : parts_) put(bytes_of_all(part->compile_units));
  for (const InputNames* part : parts_) put(bytes_of_all(part->type_units));
  for (const InputNames* part : parts_) put(bytes_of_all(part->split_type_units));

  const std::vector<u32> order = names_by_bucket();
  std::vector<u32> buckets(bucket_count());
  for (u32 position = order.size(); position != 0; position--)
    buckets[names_[order[position - 1]].first->hash % buckets.size()] = position;
  put(bytes_of_all(buckets));
  for (const u32 name : order) put_word(names_[name].first->hash);
  for (const u32 name : order) put_word(names_[name].first->text);
  std::vector<u32> starts(names_.size());
  u32 end = 0;
  for (const u32 name : order) put_word(starts[name] = std::exchange(end, end + names_[name].size));
  put(abbreviations_);
  write_entries(next, starts);
}

void NameTable::write_entries(u8* pool, const std::vector<u32>& starts) const {
  const auto position_of = [&](size_t entry) { return starts[placed_[entry].name] + placed_[entry].offset; };
  for (size_t part = 0; part < parts_.size(); part++) {
    const Bases& base = bases_[part];
    size_t number = base.entry;
    for (const NameIndex::Entry& entry : parts_[part]->entries) {
      u8* next = put_leb(pool + position_of(number), placed_[number].code);
      number++;
      const auto put = [&](u32 value, u64 size) {
        copy_bytes(std::exchange(next, next + size), bytes_of(value).first(size));
      };
      if (entry.type_unit != kAbsent) {
        put(base.type_unit + entry.type_unit, unit_number_size_);
      } else if (entry.split_type_unit != kAbsent) {
        put(bases_.back().type_unit + base.split_type_unit + entry.split_type_unit, unit_number_size_);
      }
      if (entry.compile_unit != kAbsent) put(base.compile_unit + entry.compile_unit, unit_number_size_);
      put(entry.offset, 4);
      if (has_listed_parent(entry)) put(position_of(base.entry + entry.parent), 4);
    }
  }
}

}  // namespace reweld

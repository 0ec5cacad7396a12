#include "gdb_inputs.h"

#include <algorithm>
#include <map>

#include "indexes.h"

namespace reweld {
namespace {

void sort_listings(std::vector<NamedListing>& listings) {
  std::ranges::sort(listings, std::less<Listing>());
  listings.erase(std::unique(listings.begin(), listings.end(), std::equal_to<Listing>()), listings.end());
}

bool has_kept_units(const OpenInput& input) {
  for (u32 i = 1; i < input.states.size(); i++) {
    if (input.is_live(i) && holds_debug_units(*input.object, i)) return true;
  }
  return false;
}

// The entries of one object from which others take their names.
struct Loans {
  std::vector<std::pair<SectionPlace, NameKind>> entries;
  std::vector<std::pair<InputId, u32>> borrowers;  // For each, an input and its unit.
};

// Where the entry is, if the link sees it.
std::optional<std::pair<InputId, SectionPlace>> lender_of(const Program& program, const OpenInput& input,
                                                          const BorrowedName& name) {
  const u32 use = input.use_of(name.symbol);
  // A patch to the lender would not read the borrower again.
  if (use == kNoUse || program.keeps_state) return std::nullopt;
  const Symbol& symbol = program.symbols[input.uses[use].symbol];
  const OpenInput* lender = program.find_open(symbol.winner);
  if (lender == nullptr || !lender->object || lender->section_of(symbol.definition.use) == 0) return std::nullopt;
  const u64 value = lender->object->symbols()[lender->origins[symbol.definition.use]].value;
  return std::pair(lender->id, SectionPlace{lender->section_of(symbol.definition.use), value + name.addend});
}

}  // namespace

ListedName*& GdbInputs::Shard::probe(Hash key) {
  for (u64 at = key.low;; at++) {
    ListedName*& name = table[at & (table.size() - 1)];
    if (name == nullptr || name->key == key) return name;
  }
}

NamedListing GdbInputs::listing_of(u32 unit, u8 attributes, std::string_view text) {
  const Hash key = hash_text(text);
  Shard& shard = shards_[key.high % shards_.size()];
  const std::scoped_lock lock(shard.mutex);
  if (2 * shard.names.size() >= shard.table.size()) {
    shard.table.assign(4 * shard.table.size(), nullptr);
    for (ListedName& known : shard.names) shard.probe(known.key) = &known;
  }
  ListedName*& name = shard.probe(key);
  if (name == nullptr) {
    auto* const copy = static_cast<char*>(shard.texts.allocate(text.size() + 1, 1));
    name = &shard.names.emplace_back(ListedName{key, {copy, text.copy(copy, text.size())}, gdb_hash(text)});
  }
  return {{key.low, name->hash, u32{attributes} << 24 | unit}, name};
}

GdbInput GdbInputs::read(const OpenInput& input) try {
  GdbInput result;
  if (!has_kept_units(input)) return result;
  result.contents = read_debug_contents(
      *input.object, [&](u32 section) { return input.is_live(section); },
      [&](u32 unit, u8 attributes, std::string_view text) {
        result.listings.push_back(listing_of(unit, attributes, text));
      });
  sort_listings(result.listings);
  return result;
} catch (const Error& error) {
  return {.obstacle = cause_of(error, *input.object)};
}

void GdbInputs::name_borrowed_entries() {
  std::map<InputId, Loans> loans;
  for (const OpenInput* input : program_.rendered()) {
    if (!input->object) continue;
    GdbInput& borrower = *inputs_[index_of(input->id)];
    for (const BorrowedName& name : std::exchange(borrower.contents.borrowed, {})) {
      const auto lender = lender_of(program_, *input, name);
      if (!lender) {
        borrower.obstacle = "its DWARF takes names from another file";
        break;
      }
      loans[lender->first].entries.emplace_back(lender->second, name.kind);
      loans[lender->first].borrowers.emplace_back(input->id, name.unit);
    }
  }
  for (const auto& [id, lent] : loans) {
    const ObjectFile& object = *program_.find_open(id)->object;
    try {
      read_lent_names(object, lent.entries,
                      [&, &borrowers = lent.borrowers](u32 loan, u8 attributes, std::string_view text) {
                        const auto [borrower, unit] = borrowers[loan];
                        inputs_[index_of(borrower)]->listings.push_back(listing_of(unit, attributes, text));
                      });
    } catch (const Error& error) {
      inputs_[index_of(id)]->obstacle = cause_of(error, object);
    }
  }
  if (loans.empty()) return;
  program_.workers.for_each(inputs_.size(), [&](size_t i) {
    if (inputs_[i]) sort_listings(inputs_[i]->listings);
  });
}

void GdbInputs::forget_numbers() {
  for (Shard& shard : shards_) {
    for (ListedName& name : shard.names) name.number.reset();
  }
}

void GdbInputs::read_new() {
  read_new_objects(program_, inputs_, [&](const OpenInput& input) { return read(input); });
  name_borrowed_entries();
}

}  // namespace reweld

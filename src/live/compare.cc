#include "compare.h"

#include <algorithm>

namespace reweld {
namespace {

// Relaxing an instruction writes around its field.
constexpr size_t kMargin = 32;

u64 read_field(const u8* from, Field field) {
  switch (size_of(field)) {
    case 1: return load<i8>(from);
    case 2: return load<i16>(from);
    case 4: return field == Field::unsigned32 ? u64{load<u32>(from)} : static_cast<u64>(load<i32>(from));
    default: return load<u64>(from);
  }
}

// Either may leave out zeros at its end.
bool are_equal(Bytes first, Bytes second) {
  const size_t common = std::min(first.size(), second.size());
  return std::ranges::equal(first.first(common), second.first(common)) && is_zero(first.subspan(common)) &&
         is_zero(second.subspan(common));
}

Difference unless(bool is_same) { return is_same ? Difference::none : Difference::content; }

}  // namespace

Difference Comparer::compare(u32 piece) {
  const Entity& old = *replacement_.decisions[piece].old;
  home_ = &old.home;
  visited_.clear();
  code_addresses_ = {{piece, old.current}};
  const u64 size = replacement_.object->pieces()[piece].extent.size;
  return size == old.size ? compare_at(piece, old.current, size) : Difference::content;
}

Difference Comparer::compare_at(u32 index, u64 address, u64 size) {
  if (!visited_.emplace(index, address, size).second) return Difference::none;
  const Piece& piece = replacement_.object->pieces()[index];
  const Bytes whole = replacement_.object->file().contents(piece.section);
  const Bytes content = whole.empty() ? whole : whole.subspan(piece.extent.offset, size);
  Difference difference = Difference::none;
  if (piece.links.empty()) {
    // A pointer's field is zero in a file that the loader relocates.
    const bool has_pointers = !piece.is_code && !home_->image->relocations({address - home_->bias, size}).empty();
    difference = unless(!has_pointers && are_equal(content, home_->bytes_at(address, size)));
  } else {
    std::vector<u8> bytes(std::max(size, piece.extent.size) + 2 * kMargin);
    std::vector<u8> old_bytes = bytes;
    copy_bytes(&bytes[kMargin], content);
    copy_bytes(&old_bytes[kMargin], home_->bytes_at(address, size));
    const auto& sites = home_->image->import_sites;
    for (auto site = sites.lower_bound(address); site != sites.end() && site->first < address + size; ++site) {
      const Extent replaced = site->second.instruction;
      if (replaced.size != 0 && replaced.offset >= address && replaced.end() <= address + size)
        copy_bytes(&old_bytes[kMargin + replaced.offset - address], site->second.original);
    }
    for (const Relocation& relocation : home_->image->relocations({address - home_->bias, size})) {
      const u64 at = relocation.offset + home_->bias - address;
      if (!std::ranges::binary_search(piece.links, at, {}, &Link::at)) return Difference::content;
    }
    for (size_t i = 0; i < piece.links.size() && piece.links[i].at < size && difference != Difference::content; i++) {
      const Link& link = piece.links[i];
      difference = std::max(difference, compare_link(piece, link, address, &bytes[kMargin], &old_bytes[kMargin]));
      if (plan_.decode(*replacement_.object, piece, link, false).absorbs_next) i++;
    }
    difference = std::max(difference, unless(bytes == old_bytes));
  }
  if (!piece.is_code || difference == Difference::content) return difference;

  const u64 old_table = home_->unwind_entry(address).exception_table;
  const Landing table = piece.exception_table;
  if (table.piece == kNone || old_table == 0)
    return std::max(difference, unless(table.piece == kNone && old_table == 0));
  const u64 table_size = replacement_.object->pieces()[table.piece].extent.size;
  return std::max(difference, compare_at(table.piece, old_table - table.offset, table_size));
}

// Leaves `bytes` as the old link would have made them, if that is what it did.
Difference Comparer::compare_link(const Piece& piece, const Link& link, u64 address, u8* bytes, const u8* old_bytes) {
  const i64 at = link.at;
  const bool was_relaxed = link.formula().term == Term::got_address && bytes[at - 2] != old_bytes[at - 2];
  const Reference reference = plan_.decode(*replacement_.object, piece, link, was_relaxed);
  if (reference.fault != Reference::Fault::none) return Difference::content;
  reference.relax(bytes + at);
  const i64 field = at + reference.shift;
  copy_bytes(bytes + field, {old_bytes + field, size_of(reference.formula.field)});
  if (reference.formula.field == Field::none) return Difference::none;
  return compare_field(link, reference.formula, address + field, old_bytes + field);
}

Difference Comparer::compare_field(const Link& link, Formula formula, u64 address, const u8* field) {
  const auto site = home_->image->import_sites.find(address);
  if (site != home_->image->import_sites.end())
    return compare_target(link, {static_cast<u64>(site->second.offset), site->second.symbol});
  if (formula.base == Base::got) return Difference::content;
  const u64 value = read_field(field, formula.field) + (formula.base == Base::place ? address + link.bias : 0);
  switch (formula.term) {
    case Term::address:
      return compare_target(link, formula.base == Base::zero && size_of(formula.field) == sizeof(u64)
                                      ? home_->word_at(address)
                                      : FieldValue{value});
    case Term::plt:
    case Term::module_offset: return compare_target(link, {value});
    case Term::thread_offset: return compare_target(link, {value + plan_.module.thread_pointer()});
    case Term::got_module: return Difference::none;
    case Term::got_address:
    case Term::got_thread_offset:
    case Term::got_module_and_offset: break;
    default: return Difference::content;
  }
  // A patch may use the module's entries.
  const LoadedImage module{plan_.module.image(), plan_.bias};
  const LoadedImage& holder = home_->bytes_at(value, 1).empty() ? module : *home_;
  return compare_target(link, holder.word_at(value + (formula.term == Term::got_module_and_offset ? sizeof(u64) : 0)));
}

bool Comparer::is_global(const Link& link, FieldValue value) const {
  const Meaning meaning = plan_.meaning_of(*link.global);
  const u64 start = value.number - link.global_offset;
  if (meaning.is_fresh()) return false;
  if (!value.symbol.empty()) return value.symbol == link.global->name && start == 0;
  if (meaning.place != nullptr && meaning.place->plt != 0 && start == plan_.bias + meaning.place->plt) return true;
  // An absent weak symbol is 0, to which the module's own code counts from where it was linked.
  if (link.global->origin == Origin::missing) return start == 0 || start == plan_.bias;
  return meaning.address == start;
}

// A jump table is no use to any code but its own.
bool Comparer::may_mean_literal(const Link& link) const {
  const std::vector<Piece>& pieces = replacement_.object->pieces();
  const Piece& target = pieces[link.landings[0].piece];
  if (!target.is_anonymous() || target.is_writable) return false;
  if (target.links.empty() || target.links[0].landings.empty()) return true;
  const Landing entry = target.links[0].landings[0];
  return !pieces[entry.piece].is_code || entry.offset == 0 || pieces[entry.piece].is_anonymous() ||
         code_addresses_.contains(entry.piece);
}

Difference Comparer::compare_target(const Link& link, FieldValue value) {
  if (link.global != nullptr) return unless(is_global(link, value));
  Difference least = Difference::content;
  if (!value.symbol.empty()) return least;
  // An edited literal leaves the address as it was, and so would pass for the unchanged end of the array before it.
  if (may_mean_literal(link)) return compare_landing(link, link.landings[0], value.number);
  for (const Landing& landing : link.landings) least = std::min(least, compare_landing(link, landing, value.number));
  return least;
}

Difference Comparer::compare_landing(const Link& link, Landing landing, u64 value) {
  const Piece& piece = replacement_.object->pieces()[landing.piece];
  Decision& decision = replacement_.decisions[landing.piece];
  const u64 start = value - landing.offset;
  if (!piece.is_anonymous()) {
    if (decision.old == nullptr) return Difference::content;
    const Entity& old = *decision.old;
    if (!piece.is_code) return unless(start == old.address);
    if (landing.offset != 0) return unless(start == old.current);
    const bool is_label = !link.is_call() && link.instruction.length == 0 && link.formula().base == Base::place;
    return unless(start == old.address || std::ranges::count(old.side_entries, start) != 0 ||
                  (is_label && start == old.current));
  }
  if (piece.is_code) {
    if (code_addresses_.try_emplace(landing.piece, start).first->second != start) return Difference::content;
    return compare_at(landing.piece, start, piece.extent.size);
  }
  if (piece.is_writable) {
    // Later versions of the code that refers to it are bound to the first, whose value cannot be looked up.
    const LoadedImage* home = home_;
    const LoadedImage module{plan_.module.image(), plan_.bias};
    if (!holds(home_->image->addresses(), start - home_->bias)) home_ = &module;
    const Difference difference = compare_at(landing.piece, start, piece.extent.size);
    home_ = home;
    if (difference == Difference::none) decision.found_at = start;
    return unless(difference == Difference::none);
  }
  const u64 size = size_to_compare(link, landing);
  if (home_->bytes_at(start, size).size() != size) return Difference::content;
  return std::min(Difference::literals, compare_at(landing.piece, start, size));
}

// What follows a literal may be padding here and something else there.
u64 Comparer::size_to_compare(const Link& link, Landing landing) const {
  constexpr size_t kMostPadding = 32;
  const Piece& piece = replacement_.object->pieces()[landing.piece];
  const SectionHeader& header = replacement_.object->file().sections()[piece.section];
  const Bytes rest =
      replacement_.object->file().contents(piece.section).subspan(header.type == SHT_NOBITS ? 0 : piece.extent.offset);
  if (link.instruction.access_size != 0 && landing.offset >= 0)
    return std::min<u64>(landing.offset + link.instruction.access_size, rest.size());
  if (!piece.symbols.empty() || rest.empty()) return piece.extent.size;
  if (!piece.links.empty()) {
    const u64 end = piece.links.back().at + size_of(piece.links.back().formula().field);
    const bool is_jump_table = !piece.links.back().landings.empty() &&
                               replacement_.object->pieces()[piece.links.back().landings[0].piece].is_code &&
                               piece.links.back().landings[0].offset != 0;
    return is_jump_table && is_zero(rest.subspan(end, piece.extent.size - end)) ? end : piece.extent.size;
  }
  // A pointer into a string cuts it short, but whoever has its start reads all of it.
  const size_t terminated = std::min<size_t>(std::ranges::find(rest, 0) - rest.begin() + 1, rest.size());
  const bool is_string_section = (header.flags & SHF_STRINGS) != 0 && header.entry_size == 1;
  if (terminated > piece.extent.size)
    return (header.flags & SHF_MERGE) == 0 || is_string_section ? terminated : piece.extent.size;
  const Bytes behind = rest.subspan(terminated, piece.extent.size - terminated);
  // A wide string of one letter, or an array of numbers, would look like this too if it were not for the length.
  const bool is_text = is_string_section || terminated > 2 || behind.size() % 2 == 1;
  return is_text && behind.size() < kMostPadding && is_zero(behind) ? terminated : piece.extent.size;
}

bool Comparer::does_the_same(u32 index, std::span<const Instruction> now, std::span<const Instruction> before) {
  const Piece& piece = replacement_.object->pieces()[index];
  const Entity& old = *replacement_.decisions[index].old;
  home_ = &old.home;
  visited_.clear();
  code_addresses_ = {{index, old.current}};
  const std::vector<u8> old_bytes = home_->copy_at(old.current, old.size + kMargin);
  return std::ranges::equal(now, before, [&](const Instruction& one, const Instruction& other) {
    bool has_linked_immediate = false;
    for (auto link = std::ranges::lower_bound(piece.links, one.offset, {}, &Link::at);
         link != piece.links.end() && link->at < one.end(); ++link) {
      if (link->formula().term != Term::address && link->formula().term != Term::plt) return true;
      if (!link->landings.empty() && replacement_.object->pieces()[link->landings[0].piece].is_anonymous() &&
          link->is_call())
        continue;
      const u64 field = other.offset + link->at - one.offset;
      has_linked_immediate |= link->at == one.immediate_at;
      if (compare_field(*link, link->formula(), old.current + field, &old_bytes[field]) != Difference::none)
        return false;
    }
    return one.mnemonic == other.mnemonic && (has_linked_immediate || one.immediate == other.immediate);
  });
}

void compare_pieces(Plan& plan) {
  for (Replacement& replacement : plan.replacements) {
    Comparer comparer(plan, replacement);
    for (u32 piece = 0; piece < replacement.decisions.size(); piece++) {
      Decision& decision = replacement.decisions[piece];
      if (decision.old == nullptr) continue;
      const Difference difference = comparer.compare(piece);
      if (difference != Difference::none) decision.fate = Fate::changed;
      decision.has_new_instructions = difference == Difference::content && decision.old->kind == PieceKind::function;
    }
  }
}

}  // namespace reweld

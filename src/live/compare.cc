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

// gcc, unless it optimises, puts strings among other constants. There only their look tells them from a table or a wide
// string that ends in zeros.
bool is_padded_text(Bytes text, u64 zeros, u64 end, const SectionHeader& section) {
  const auto is_letter = [](u8 byte) { return byte >= ' ' || (byte >= '\a' && byte <= '\r') || byte == '\033'; };
  const u64 next_alignment = end < section.size ? std::min<u64>(end & -end, section.alignment) : 1;
  return zeros < next_alignment && (text.size() > 1 || zeros % 2 == 1) && std::ranges::all_of(text, is_letter);
}

Difference unless(bool is_same) { return is_same ? Difference::none : Difference::content; }

}  // namespace

void Comparer::start_comparing(u32 piece, const Entity& old) {
  home_ = &old.home;
  visited_.clear();
  code_addresses_ = {{piece, old.current}};
}

Difference Comparer::compare(u32 piece, const Entity& old, Extent ignored) {
  start_comparing(piece, old);
  const u64 size = replacement_.object->pieces()[piece].extent.size;
  return size == old.size ? compare_at(piece, old.current, size, ignored) : Difference::content;
}

Difference Comparer::compare_at(u32 index, u64 address, u64 size, Extent ignored) {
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
    std::copy_n(&old_bytes[kMargin + ignored.offset], ignored.size, &bytes[kMargin + ignored.offset]);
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
  const bool is_text =
      is_string_section || (replacement_.object->facts().is_from_gcc && (header.flags & SHF_MERGE) == 0 &&
                            is_padded_text(rest.first(terminated - 1), behind.size(), piece.extent.end(), header));
  return is_text && is_zero(behind) ? terminated : piece.extent.size;
}

RelaxedCode Comparer::relax(u32 index) const {
  const NewObject& object = *replacement_.object;
  const Piece& piece = object.pieces()[index];
  std::vector<u8> bytes(piece.extent.size + 2 * kMargin);
  copy_bytes(&bytes[kMargin], object.bytes_of(piece));
  RelaxedCode code{index};
  for (size_t i = 0; i < piece.links.size(); i++) {
    const Link& link = piece.links[i];
    const Reference reference = plan_.decode(object, piece, link, false);
    reference.relax(&bytes[kMargin + link.at]);
    if (reference.formula.field != Field::none) code.fields[link.at + reference.shift] = {&link, reference.formula};
    if (reference.absorbs_next) i++;
  }
  code.instructions = decode_instructions(Bytes(bytes).subspan(kMargin, piece.extent.size)).value();
  return code;
}

bool Comparer::does_the_same(const RelaxedCode& code, const Instruction& one, const Instruction& other) {
  const NewObject& object = *replacement_.object;
  const Entity& old = *replacement_.decisions[code.piece].old;
  bool is_same_operation = one.mnemonic == other.mnemonic;
  bool is_same_immediate = one.immediate == other.immediate;
  bool is_same_member = one.member_offset == other.member_offset;
  for (auto field = code.fields.lower_bound(one.offset); field != code.fields.lower_bound(one.end()); ++field) {
    const Link& link = *field->second.link;
    const Formula formula = field->second.formula;
    is_same_immediate |= field->first == one.immediate_at;
    is_same_member |= field->first == one.displacement_at;
    const bool leaves_for_cold_part =
        link.is_call() && !link.landings.empty() && object.pieces()[link.landings[0].piece].is_anonymous();
    if (leaves_for_cold_part || formula.base == Base::got) continue;
    // Another register may need a prefix, so fields count from the end.
    const u32 at = other.end() - (one.end() - field->first);
    if (at == 0 || (at != other.displacement_at && at != other.immediate_at && at != other.distance_at)) return false;
    const std::vector<u8> old_field = old.home.copy_at(old.current + at, sizeof(u64));
    const auto leads_alike = [&](Formula way) {
      start_comparing(code.piece, old);
      return compare_field(link, way, old.current + at, old_field.data()) == Difference::none;
    };
    if (leads_alike(formula)) continue;
    // The link may have done without the GOT, by another instruction.
    if (formula.term != Term::got_address) return false;
    if (!leads_alike(plan_.decode(object, object.pieces()[code.piece], link, true).formula)) return false;
    is_same_operation = is_same_immediate = true;
  }
  return is_same_operation && is_same_immediate && is_same_member;
}

void compare_pieces(Plan& plan) {
  for (Replacement& replacement : plan.replacements) {
    Comparer comparer(plan, replacement);
    for (u32 piece = 0; piece < replacement.decisions.size(); piece++) {
      Decision& decision = replacement.decisions[piece];
      if (decision.old == nullptr) continue;
      const Difference difference = comparer.compare(piece, *decision.old);
      if (difference != Difference::none) decision.fate = Fate::changed;
      decision.has_new_instructions = difference == Difference::content && decision.old->kind == PieceKind::function;
    }
  }
}

}  // namespace reweld

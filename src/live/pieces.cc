#include "pieces.h"

#include <algorithm>

#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

// How far outside an array an optimiser may put a pointer that it steps through the array with, or adds an index to.
constexpr i64 kPointerStray = 64;
constexpr i64 kIndexStray = 1024;

bool is_code_section(const SectionHeader& header) { return (header.flags & SHF_EXECINSTR) != 0; }

// Any other section holds one thing.
bool is_shared_section(std::string_view name) {
  return name == ".rodata" || name == ".data" || name == ".bss" || name == ".data.rel" || name == ".data.rel.local" ||
         name == ".data.rel.ro" || name == ".data.rel.ro.local" || !name.starts_with('.') ||
         name.starts_with(".gcc_except_table") || (name.starts_with(".rodata.") && !name.starts_with(".rodata..L"));
}

void sort_relocations(ObjectFile& file, u32 section) {
  std::vector<Relocation> sorted;
  for (const Relocation& relocation : file.relocations(section)) {
    if (relocation.type != R_X86_64_NONE) sorted.push_back(relocation);
  }
  std::ranges::stable_sort(sorted, [](const Relocation& a, const Relocation& b) { return a.offset < b.offset; });
  file.replace_relocations(section, std::move(sorted));
}

// The relocations for each function that has an exception table, and for the table.
std::vector<std::pair<Relocation, Relocation>> exception_tables_of(const ObjectFile& file,
                                                                   const std::vector<FrameRecord>& records) {
  std::vector<std::pair<Relocation, Relocation>> tables;
  for (const FrameRecord& record : records) {
    const std::span<const Relocation> own = file.relocations(record.section).subspan(record.first_relocation);
    if (record.function != 0 && record.relocation_count > 1) tables.emplace_back(own[0], own[1]);
  }
  return tables;
}

}  // namespace

std::string name_for_report(const Declaration& declaration, std::string_view symbol) {
  return declaration.name.empty() ? demangle(symbol, Detail::name_only) : declaration.name;
}

std::string describe(const Declaration& declaration, std::string_view symbol) {
  const std::string name = name_for_report(declaration, symbol);
  return declaration.place.empty() ? name : concat(name, " (", declaration.place, ')');
}

bool is_cold_part(std::string_view symbol) { return symbol.find(".cold") != std::string_view::npos; }

bool is_nameless_data(std::string_view symbol, const Declaration& declaration) {
  return symbol.starts_with(".L") || (declaration.name.empty() && symbol.find('.') != std::string_view::npos &&
                                      !symbol.starts_with("_Z") && !symbol.starts_with("_R"));
}

Formula Link::formula() const {
  const Relocation alone{.type = type};
  const Reference plain = x86_64_arch().decode({&alone, 1}, 0, {}, {});
  return plain.formula;
}

NewObject::NewObject(HandedObject handed, std::string bytes, DebugFacts facts)
    : handed_(std::move(handed)),
      bytes_(std::move(bytes)),
      file_(handed_.name, as_bytes(bytes_)),
      facts_(std::move(facts)),
      by_offset_(file_.sections().size()),
      by_symbol_(file_.symbols().size(), kNone) {
  if (file_.header().machine != EM_X86_64) refuse("live updates are for x86-64 only");
  file_.load_contents(nullptr);
  for (const LiveSection& section : handed_.sections) {
    addresses_[section.index] = section.address;
    sort_relocations(file_, section.index);
  }
  for (u32 section = 1; section < file_.sections().size(); section++) {
    if (file_.section_name(section) == ".eh_frame") read_frame_records(file_, section, frames_);
  }
  add_named_pieces();
  for (const auto& [section, address] : addresses_) {
    if (is_code_section(file_.sections()[section])) fill_gaps(section, {});
  }
  for (Piece& piece : pieces_) {
    if (piece.is_code) link_code(piece);
  }

  // Nothing says where a literal ends, except that something else is referred to there.
  std::vector<std::vector<u64>> cuts(file_.sections().size());
  const auto cut_at = [&](const Relocation& relocation, i64 bias) {
    const ElfSymbol& symbol = file_.symbols()[relocation.symbol];
    cuts[file_.section_of(relocation.symbol)].push_back(symbol.type() == STT_SECTION ? relocation.addend + bias
                                                                                     : u64{symbol.value});
  };
  for (const Piece& piece : pieces_) {
    for (const Link& link : piece.links) {
      if (link.relocation != kNone) cut_at(file_.relocations(piece.section)[link.relocation], link.bias);
    }
  }
  const std::vector<std::pair<Relocation, Relocation>> tables = exception_tables_of(file_, frames_);
  for (const auto& [function, table] : tables) cut_at(table, 0);
  for (const auto& [section, address] : addresses_) {
    for (const Relocation& relocation : file_.relocations(section)) {
      if (relocation.type == R_X86_64_64 && !is_code_section(file_.sections()[section])) cut_at(relocation, 0);
    }
  }
  for (const auto& [section, address] : addresses_) {
    if (!is_code_section(file_.sections()[section])) fill_gaps(section, std::move(cuts[section]));
  }

  for (Piece& piece : pieces_) {
    if (!piece.is_code) link_data(piece);
  }
  for (Piece& piece : pieces_) {
    for (Link& link : piece.links) {
      land(piece, link);
      if (!link.landings.empty()) pieces_[link.landings[0].piece].referrers++;
    }
    // An exception table may describe code that was dropped.
    std::erase_if(piece.links, [](const Link& link) { return link.global == nullptr && link.landings.empty(); });
  }
  attach_exception_tables(tables);
  attach_cold_parts();
}

const Binding* NewObject::binding_of(u32 symbol) const {
  return symbol < file_.first_global() ? nullptr : &handed_.bindings.at(symbol - file_.first_global());
}

Bytes NewObject::bytes_of(const Piece& piece) const {
  const Bytes all = file_.contents(piece.section);
  return all.empty() ? all : all.subspan(piece.extent.offset, piece.extent.size);
}

std::string_view NewObject::symbol_of(const Piece& piece) const {
  return piece.symbols.empty() ? file_.section_name(piece.section) : file_.symbol_name(piece.symbols.back());
}

std::string NewObject::describe(const Piece& piece) const {
  return reweld::describe(*piece.declaration, symbol_of(piece));
}

void NewObject::add_named_pieces() {
  for (u32 index = 1; index < file_.symbols().size(); index++) {
    const ElfSymbol& symbol = file_.symbols()[index];
    const Binding* binding = binding_of(index);
    const u8 type = symbol.type();
    const bool is_named = type == STT_FUNC || type == STT_OBJECT || type == STT_TLS || type == STT_GNU_IFUNC;
    if (binding != nullptr ? !binding->is_own : !is_named) continue;
    if (symbol.is_common() || addresses_.contains(file_.section_of(index))) add_named_piece(index);
  }
}

void NewObject::add_named_piece(u32 index) {
  const ElfSymbol& symbol = file_.symbols()[index];
  const std::string_view name = file_.symbol_name(index);
  const u32 section = file_.section_of(index);
  const SectionHeader& header = file_.sections()[section];
  Piece piece{.section = section, .extent = {section != 0 ? symbol.value : 0, symbol.size}, .symbols = {index}};
  if (section != 0 && (symbol.value > header.size || symbol.size > header.size - symbol.value))
    file_.reject(name, " reaches beyond its section");
  piece.is_code = is_code_section(header);
  piece.is_writable = section == 0 || ((header.flags & SHF_WRITE) != 0 &&
                                       !has_section_prefix(file_.section_name(section), ".data.rel.ro"));
  const bool is_thread_local = symbol.type() == STT_TLS;
  piece.declaration = &facts_.declaration_at(
      section != 0 ? addresses_[section] + symbol.value : binding_of(index)->address, is_thread_local);
  if (piece.is_code) {
    piece.kind = is_cold_part(name) ? PieceKind::anonymous : PieceKind::function;
  } else if (is_thread_local) {
    piece.kind = PieceKind::thread_variable;
  } else if (binding_of(index) != nullptr || !is_nameless_data(name, *piece.declaration)) {
    piece.kind = piece.is_writable ? PieceKind::variable : PieceKind::constant;
  }

  const auto same_place = by_offset_[section].find(symbol.value);
  const bool is_taken = section != 0 && same_place != by_offset_[section].end();
  if (is_taken && pieces_[same_place->second].extent == piece.extent) {
    Piece& known = pieces_[by_symbol_[index] = same_place->second];
    known.symbols.push_back(index);
    if (known.is_anonymous()) known.kind = piece.kind;
    return;
  }
  if (is_taken && symbol.size != 0 && pieces_[same_place->second].extent.size != 0)
    refuse(name, " overlaps another symbol in ", handed_.name);
  by_symbol_[index] = pieces_.size();
  if (section != 0 && (!is_taken || symbol.size != 0)) by_offset_[section][symbol.value] = pieces_.size();
  pieces_.push_back(std::move(piece));
}

void NewObject::fill_gaps(u32 section, std::vector<u64> cuts) {
  const SectionHeader& header = file_.sections()[section];
  const std::string_view name = file_.section_name(section);
  if (!is_shared_section(name)) cuts.clear();
  std::erase_if(cuts, [&](u64 cut) { return cut > header.size; });
  cuts.insert(cuts.end(), {0, header.size});
  std::map<u64, u32>& by_offset = by_offset_[section];
  for (const auto& [offset, piece] : by_offset) cuts.insert(cuts.end(), {offset, pieces_[piece].extent.end()});
  std::ranges::sort(cuts);
  u64 covered = 0;
  for (size_t i = 0; i + 1 < cuts.size(); i++) {
    const auto known = by_offset.find(cuts[i]);
    if (known != by_offset.end()) covered = std::max(covered, pieces_[known->second].extent.end());
    if (cuts[i] < covered || (cuts[i] == cuts[i + 1] && header.size != 0)) continue;
    by_offset[cuts[i]] = pieces_.size();
    pieces_.push_back({.section = section,
                       .extent = {cuts[i], cuts[i + 1] - cuts[i]},
                       .is_code = is_code_section(header),
                       .is_writable = (header.flags & SHF_WRITE) != 0 && !has_section_prefix(name, ".data.rel.ro"),
                       .declaration = &facts_.declaration_at(0, false)});
  }
}

std::span<const Relocation> NewObject::relocations_of(const Piece& piece) const {
  const std::span<const Relocation> all = file_.relocations(piece.section);
  const auto from = [&](u64 offset) {
    return std::ranges::partition_point(all, [&](const Relocation& one) { return one.offset < offset; });
  };
  return {from(piece.extent.offset), from(piece.extent.end())};
}

Link NewObject::make_link(const Piece& piece, u32 index, const Instruction& instruction) const {
  const Relocation& relocation = file_.relocations(piece.section)[index];
  Link link{.at = static_cast<u32>(relocation.offset - piece.extent.offset),
            .relocation = index,
            .type = relocation.type,
            .instruction = instruction};
  const Formula formula = link.formula();
  if (link.at + size_of(formula.field) > piece.extent.size) file_.reject("a relocation spans two symbols");
  if (formula.base != Base::place) return link;
  // The entries of a jump table count from its start.
  const bool is_table = !file_.section_name(piece.section).starts_with(".gcc_except_table");
  link.bias = piece.is_code ? instruction.end() - link.at : (is_table ? -i64{link.at} : 0);
  return link;
}

void NewObject::link_code(Piece& piece) const {
  const std::optional<std::vector<Instruction>> instructions = decode_instructions(bytes_of(piece));
  if (!instructions && piece.symbols.empty() && relocations_of(piece).empty()) return;
  if (!instructions) refuse(describe(piece), " holds bytes that are not instructions");
  std::span<const Relocation> rest = relocations_of(piece);
  for (const Instruction& instruction : *instructions) {
    bool is_relocated = false;
    for (; !rest.empty() && rest[0].offset < piece.extent.offset + instruction.end(); rest = rest.subspan(1)) {
      piece.links.push_back(make_link(piece, rest.data() - file_.relocations(piece.section).data(), instruction));
      is_relocated |= piece.links.back().at == instruction.distance_at;
    }
    if (instruction.distance_at == 0 || is_relocated) continue;
    const bool names_itself = instruction.destination == 0 && instruction.role != Instruction::Role::jump;
    if (!names_itself && static_cast<u64>(instruction.destination) <= piece.extent.size - 1) continue;
    piece.links.push_back({.at = instruction.distance_at,
                           .type = instruction.distance_size == 1 ? u32{R_X86_64_PC8} : u32{R_X86_64_PC32},
                           .bias = instruction.end() - instruction.distance_at,
                           .instruction = instruction});
  }
}

void NewObject::link_data(Piece& piece) const {
  for (const Relocation& relocation : relocations_of(piece))
    piece.links.push_back(make_link(piece, &relocation - file_.relocations(piece.section).data(), {}));
  // gcc puts the initialiser of a local array among the variables if it holds pointers. All of those have symbols.
  if (facts_.is_from_gcc && piece.symbols.empty() && !piece.links.empty()) piece.is_writable = false;
}

Landing NewObject::landing_at(u32 section, i64 offset) const {
  const std::map<u64, u32>& by_offset = by_offset_[section];
  if (by_offset.empty()) return {};
  const auto found = offset < 0 ? by_offset.begin() : std::prev(by_offset.upper_bound(offset));
  return {found->second, offset - static_cast<i64>(found->first)};
}

Landing NewObject::landing_of(u32 symbol, i64 addend) const {
  if (by_symbol_[symbol] != kNone) return {by_symbol_[symbol], addend};
  const ElfSymbol& entry = file_.symbols()[symbol];
  if (entry.type() == STT_SECTION) return landing_at(file_.section_of(symbol), addend);
  Landing landing = landing_at(file_.section_of(symbol), static_cast<i64>(entry.value));
  landing.offset += addend;
  return landing;
}

void NewObject::land(const Piece& piece, Link& link) const {
  if (link.relocation == kNone) {
    link.landings = {landing_at(piece.section, static_cast<i64>(piece.extent.offset) + link.instruction.destination)};
    return;
  }
  const Relocation& relocation = file_.relocations(piece.section)[link.relocation];
  const Term term = link.formula().term;
  const i64 offset = is_got_entry(term) ? 0 : relocation.addend + link.bias;
  link.global = binding_of(relocation.symbol);
  link.global_offset = offset;
  if (link.global != nullptr) return;
  const Landing landing = landing_of(relocation.symbol, offset);
  if (landing.piece == kNone && file_.section_of(relocation.symbol) == 0)
    refuse(describe(piece), " refers to a fixed address");
  if (landing.piece == kNone) return;
  link.landings = {landing};
  if (file_.symbols()[relocation.symbol].type() == STT_SECTION && !pieces_[landing.piece].is_code &&
      link.instruction.access_size == 0)
    add_rivals(file_.section_of(relocation.symbol), offset, link);
}

void NewObject::add_rivals(u32 section, i64 offset, Link& link) const {
  const Instruction& instruction = link.instruction;
  const bool is_indexed =
      instruction.displacement_at == link.at && instruction.length != 0 && instruction.distance_at == 0;
  const Landing first = link.landings[0];
  const Piece& holder = pieces_[first.piece];
  // Unoptimised code goes only as far out as the source does.
  const bool may_stray =
      facts_.is_optimised && instruction.length != 0 && (first.offset != 0 || holder.symbols.empty());
  const i64 behind = may_stray ? kPointerStray : 0;
  const i64 ahead = may_stray || (is_indexed && first.offset != 0) ? (is_indexed ? kIndexStray : kPointerStray) : 0;

  const std::map<u64, u32>& by_offset = by_offset_[section];
  auto rival = by_offset.upper_bound(std::max<i64>(offset - behind - 1, 0));
  for (rival = std::prev(rival); rival != by_offset.end() && static_cast<i64>(rival->first) <= offset + ahead;
       ++rival) {
    const Piece& piece = pieces_[rival->second];
    const i64 within = offset - static_cast<i64>(rival->first);
    const i64 beyond = within - static_cast<i64>(piece.extent.size);
    // A global would have been referred to by name.
    if (rival->second == first.piece || piece.is_anonymous() || binding_of(piece.symbols[0]) != nullptr) continue;
    if (piece.declaration->is_array && beyond <= behind && !(is_indexed && beyond >= 0))
      link.landings.push_back({rival->second, within});
  }
  // gcc would have referred to the holder by name too. clang may use a local alias.
  const bool is_global = !holder.symbols.empty() && binding_of(holder.symbols[0]) != nullptr;
  if (is_global && facts_.is_from_gcc && link.landings.size() > 1) link.landings.erase(link.landings.begin());
  // Nameless zeros between variables are padding.
  if (!holder.is_writable || !holder.symbols.empty() || !holder.links.empty() || !is_zero(bytes_of(holder))) return;
  const Landing before = landing_at(section, static_cast<i64>(holder.extent.offset) - 1);
  if (link.landings.size() == 1 && !pieces_[before.piece].is_anonymous())
    link.landings.push_back({before.piece, offset - static_cast<i64>(pieces_[before.piece].extent.offset)});
  if (link.landings.size() > 1) link.landings.erase(link.landings.begin());
}

void NewObject::attach_exception_tables(const std::vector<std::pair<Relocation, Relocation>>& tables) {
  for (const auto& [function, table] : tables) {
    const Landing start = landing_of(function.symbol, function.addend);
    if (start.piece != kNone) pieces_[start.piece].exception_table = landing_of(table.symbol, table.addend);
  }
}

void NewObject::attach_cold_parts() {
  std::map<std::string_view, u32> cold_parts;
  for (u32 index = 0; index < pieces_.size(); index++) {
    const std::string_view symbol = symbol_of(pieces_[index]);
    if (pieces_[index].is_code && is_cold_part(symbol)) cold_parts[symbol.substr(0, symbol.find(".cold"))] = index;
  }
  for (Piece& piece : pieces_) {
    for (const u32 symbol : piece.symbols) {
      const auto found = cold_parts.find(file_.symbol_name(symbol));
      if (found != cold_parts.end()) piece.cold_part = found->second;
    }
  }
}

}  // namespace reweld

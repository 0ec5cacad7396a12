#include "reweld/elf/object_file.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace reweld {
namespace {

constexpr std::string_view kLinkOnce = ".gnu.linkonce.";
constexpr std::string_view kLinkOnceCode = ".gnu.linkonce.t.";
constexpr std::string_view kLinkOnceConstants = ".gnu.linkonce.r.";
constexpr u64 kMaxDecompressedSize = 4096 * kMiB;
// Beyond what zlib and zstd can reach.
constexpr u64 kMaxCompressionRatio = 50'000;

// CREL stores each relocation as its differences from the one before, in LEB128. The first number of an entry is the
// step in offset, and its low bits tell which of symbol, type and addend follow. Returns whether there are addends.
bool read_compact_relocations(const ElfFile& file, u32 section, std::vector<Relocation>& relocations) {
  Bytes rest = file.stored_bytes(section);
  auto require = [&](u64 size) {
    if (size > rest.size()) file.reject("section ", file.section_name(section), " is truncated");
  };
  auto take_byte = [&] {
    require(1);
    return std::exchange(rest, rest.subspan(1))[0];
  };
  auto take_number = [&](bool is_signed) {
    u64 value = 0;
    for (u64 shift = 0;; shift += 7) {
      const u8 next = take_byte();
      if (shift < 64) value |= u64{next & 0x7fU} << shift;
      if (next >= 0x80) continue;
      return is_signed && next >= 0x40 && shift + 7 < 64 ? value | ~u64{0} << (shift + 7) : value;
    }
  };

  const u64 header = take_number(false);
  require(header / 8);
  relocations.resize(header / 8);
  const bool has_addends = (header & 4) != 0;
  const u32 flag_bits = has_addends ? 3 : 2;
  Relocation last;
  for (Relocation& relocation : relocations) {
    const u8 first = take_byte();
    const u64 step = (first & 0x7fU) >> flag_bits | (first >= 0x80 ? take_number(false) << (7 - flag_bits) : 0);
    last.offset += step << (header & 3);
    if ((first & 1) != 0) last.symbol += take_number(true);
    if ((first & 2) != 0) last.type += take_number(true);
    if ((first & header & 4) != 0) last.addend = static_cast<i64>(last.addend + take_number(true));
    if (!file.elf_class().is_wide())
      last = {static_cast<u32>(last.offset), last.type, last.symbol, static_cast<i32>(last.addend)};
    relocation = last;
  }
  return has_addends;
}

}  // namespace

ObjectFile::ObjectFile(std::string name, Bytes content) : ElfFile(std::move(name), content) {
  bool has_checks = false;
  bool lacks_checks = false;
  for (u32 i = 1; i < sections().size(); i++) {
    const SectionHeader& section = sections()[i];
    if (section.type == SHT_SYMTAB) {
      read_symbol_table(i);
    } else if (section.type == SHT_SYMTAB_SHNDX) {
      extended_indices_ = stored_bytes(i);
    } else if (section.type == SHT_GROUP) {
      if (section.size < 4 || section.info == 0) reject("section group ", i, " is malformed");
      groups_.push_back({i, section.info, (load<u32>(stored_bytes(i).data()) & GRP_COMDAT) != 0});
    } else if (section.flags == 0 && section.size == 0) {
      has_checks = has_checks || section_name(i) == ".note.GNU-split-stack";
      lacks_checks = lacks_checks || section_name(i) == ".note.GNU-no-split-stack";
    } else if ((section.flags & (SHF_GROUP | SHF_INFO_LINK)) == 0 && section_name(i).starts_with(kLinkOnce)) {
      groups_.push_back({i, 0, true});
    }
  }
  if (has_checks) stack_checks_ = lacks_checks ? StackChecks::in_some : StackChecks::in_all;
  check_symbols();
  for (const SectionGroup& group : groups_) check_group(group);
}

void ObjectFile::read_symbol_table(u32 index) {
  if (!symbols_.empty()) reject("has more than one symbol table");
  symbols_ = read_symbols(index);
  symbol_name_table_ = sections()[index].link;
  symbol_names_ = string_table(symbol_name_table_);
  first_global_ = sections()[index].info;
  if (first_global_ > symbols_.size() || (first_global_ == 0 && !symbols_.empty())) {
    reject("the symbol table's count of local symbols is wrong");
  }
}

void ObjectFile::check_symbols() const {
  for (u32 i = 0; i < symbols_.size(); i++) {
    const ElfSymbol& symbol = symbols_[i];
    const bool indexed =
        symbol.section == SHN_XINDEX ? i < extended_indices_.size() / 4 : symbol.section < SHN_LORESERVE;
    if (indexed ? section_of(i) >= sections().size() : !symbol.is_absolute() && !symbol.is_common()) {
      reject("symbol ", symbol_name(i), " is in a section that does not exist");
    }
    if ((symbol.binding() == STB_LOCAL) != (i < first_global_)) {
      reject("symbol ", symbol_name(i), " is in the wrong half of the symbol table");
    }
    if (symbol.is_common() && (i < first_global_ || std::popcount(symbol.value) > 1 || symbol.value > kMaxAlignment ||
                               symbol.size > kMaxSectionSize / 4)) {
      reject("common symbol ", symbol_name(i), " has an invalid binding, size or alignment");
    }
  }
}

void ObjectFile::check_group(const SectionGroup& group) const {
  if (group.signature != 0 && group.signature >= symbols_.size()) reject("a section group's signature does not exist");
  for_each_member(group, [&](u32 member) {
    if (member == 0 || member >= sections().size()) reject("a section group's member does not exist");
  });
}

std::string_view ObjectFile::display_name(u32 index) const {
  return symbols_[index].type() == STT_SECTION ? section_name(section_of(index)) : symbol_name(index);
}

std::string_view ObjectFile::signature_of(const SectionGroup& group) const {
  if (group.signature != 0) return display_name(group.signature);
  // The same function may come as a .gnu.linkonce section from one file and as a group from another.
  const std::string_view name = section_name(group.section);
  return name.starts_with(kLinkOnceCode) ? name.substr(kLinkOnceCode.size()) : name;
}

std::vector<std::pair<u32, u32>> ObjectFile::link_once_pairs() const {
  std::map<std::string_view, std::pair<u32, u32>> by_name;
  for (const SectionGroup& group : groups_) {
    if (group.signature != 0) continue;
    const std::string_view name = section_name(group.section);
    if (name.starts_with(kLinkOnceCode)) by_name[name.substr(kLinkOnceCode.size())].first = group.section;
    if (name.starts_with(kLinkOnceConstants)) by_name[name.substr(kLinkOnceConstants.size())].second = group.section;
  }
  std::vector<std::pair<u32, u32>> pairs;
  for (const auto& [name, pair] : by_name) {
    if (pair.first != 0 && pair.second != 0) pairs.push_back(pair);
  }
  return pairs;
}

bool ObjectFile::has_excluded_section(std::string_view prefix) const {
  return std::ranges::any_of(sections(), [&](const SectionHeader& section) {
    return (section.flags & SHF_EXCLUDE) != 0 && section_name(&section - sections().data()).starts_with(prefix);
  });
}

bool ObjectFile::has_offload_code() const { return has_excluded_section(".gnu.offload_lto_"); }

Bytecode ObjectFile::bytecode() const {
  if (!has_excluded_section(".gnu.lto_")) return Bytecode::none;
  for (u32 i = first_global_; i < symbols_.size(); i++) {
    if (symbols_[i].is_common() && symbol_name(i) == "__gnu_lto_slim") return Bytecode::only;
  }
  return Bytecode::beside_machine_code;
}

std::vector<Bytes> ObjectFile::property_notes() const {
  std::vector<Bytes> properties;
  const u64 alignment = elf_class().word_size();
  for (u32 i = 1; i < sections().size(); i++) {
    if (sections()[i].type != SHT_NOTE || section_name(i) != ".note.gnu.property") continue;
    const Bytes notes = contents(i);
    for (u64 at = 0; at + sizeof(Elf32_Nhdr) <= notes.size();) {
      const auto note = load<Elf32_Nhdr>(&notes[at]);
      const u64 description = at + sizeof note + align_up(note.n_namesz, 4);
      if (description + note.n_descsz > notes.size()) reject(".note.gnu.property is truncated");
      if (note.n_type == NT_GNU_PROPERTY_TYPE_0) properties.push_back(notes.subspan(description, note.n_descsz));
      at = description + align_up(note.n_descsz, alignment);
    }
  }
  return properties;
}

void ObjectFile::load_contents(AddendReader read_addend) {
  relocations_.resize(sections().size());
  for (u32 i = 1; i < sections().size(); i++) {
    if ((sections()[i].flags & SHF_COMPRESSED) != 0) decompress(i);
  }
  for (u32 i = 1; i < sections().size(); i++) {
    if (sections()[i].holds_relocations()) read_relocations(i, read_addend);
  }
}

void ObjectFile::decompress(u32 section) {
  const u64 word = elf_class().word_size();
  const Bytes stored = stored_bytes(section);
  if (stored.size() < 3 * word || sections()[section].is_allocated() || sections()[section].type != SHT_PROGBITS) {
    reject("compressed section ", section_name(section), " is malformed");
  }
  const u32 method = load<u32>(stored.data());
  const u64 size = elf_class().read_word(&stored[word]);
  const u64 alignment = elf_class().read_word(&stored[2 * word]);
  const Bytes packed = stored.subspan(3 * word);
  if (size > std::min(kMaxDecompressedSize, packed.size() * kMaxCompressionRatio) || alignment > kMaxAlignment ||
      std::popcount(alignment) > 1) {
    reject("compressed section ", section_name(section), " claims an impossible size or alignment");
  }
  std::vector<u8>& plain = own_contents_[section];
  plain.resize(size);
  uLongf produced = size;
  if (method == ELFCOMPRESS_ZLIB) {
    if (uncompress(plain.data(), &produced, packed.data(), packed.size()) != Z_OK) produced = size + 1;
  } else if (method == kCompressZstd) {
    produced = ZSTD_decompress(plain.data(), size, packed.data(), packed.size());
  } else {
    reject("section ", section_name(section), " uses the unknown compression method ", method);
  }
  if (produced != size) reject("compressed section ", section_name(section), " is damaged");
  SectionHeader& header = edit_section(section);
  header.size = size;
  header.alignment = alignment;
  header.flags &= ~u64{SHF_COMPRESSED};
}

void ObjectFile::read_relocations(u32 index, AddendReader read_addend) {
  const u32 target = sections()[index].info;
  if (target == 0 || target >= sections().size() || !relocations_[target].empty()) {
    reject("section ", section_name(index), " relocates no section, or one that already has relocations");
  }
  // Clang keeps its call graph profile in REL sections on every target; nothing applies those.
  if ((sections()[target].flags & SHF_EXCLUDE) != 0 && sections()[index].type == SHT_REL && read_addend == nullptr)
    return;
  const Bytes bytes = stored_bytes(index);
  const u64 count = bytes.size() / elf_class().relocation_size();
  std::vector<Relocation> relocations;
  bool has_addends = false;
  if (sections()[index].type == kSectionCrel) {
    has_addends = read_compact_relocations(*this, index, relocations);
  } else if ((sections()[index].type == SHT_RELA) != elf_class().has_addends()) {
    reject("section ", section_name(index), " has the wrong kind of relocations for this machine");
  } else if (elf_class().has_addends()) {
    relocations_[target] = {reinterpret_cast<const Relocation*>(bytes.data()), count};
    return;
  } else {
    relocations.reserve(count);
    for (u64 i = 0; i < count; i++)
      relocations.push_back(elf_class().read_relocation(&bytes[i * elf_class().relocation_size()]));
  }
  const Bytes relocated = contents(target);
  for (Relocation& relocation : relocations) {
    if (!has_addends && read_addend != nullptr && relocation.offset < relocated.size())
      relocation.addend = read_addend(relocation.type, relocated.subspan(relocation.offset));
  }
  replace_relocations(target, std::move(relocations));
}

MutableBytes ObjectFile::edit_contents(u32 section) {
  const Bytes stored = stored_bytes(section);
  return own_contents_.try_emplace(section, stored.begin(), stored.end()).first->second;
}

void ObjectFile::add_weak_reference(std::string_view name) {
  const Bytes names = stored_bytes(symbol_name_table_);
  added_to_names_.assign(names.begin(), names.end());
  added_to_names_.insert(added_to_names_.end(), name.begin(), name.end());
  added_to_names_.push_back(0);
  symbol_names_ = StringTable(added_to_names_);
  added_to_symbols_.assign(symbols_.begin(), symbols_.end());
  added_to_symbols_.push_back({.name = static_cast<u32>(names.size()), .info = symbol_info(STB_WEAK, STT_NOTYPE)});
  symbols_ = added_to_symbols_;
}

std::vector<Relocation> ObjectFile::effective_relocations(u32 section) const {
  std::vector<Relocation> sorted(relocations_[section].begin(), relocations_[section].end());
  std::erase_if(sorted, [](const Relocation& relocation) { return relocation.type == 0; });
  std::ranges::stable_sort(sorted, {}, [](const Relocation& relocation) { return u64{relocation.offset}; });
  return sorted;
}

void ObjectFile::replace_relocations(u32 section, std::vector<Relocation> relocations) {
  relocations_[section] = own_relocations_.emplace_back(std::move(relocations));
}

}  // namespace reweld

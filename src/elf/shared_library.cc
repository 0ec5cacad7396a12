#include "reweld/elf/shared_library.h"

#include <unordered_map>

#include "reweld/base/serialization.h"

namespace reweld {

SharedLibrary::SharedLibrary(std::string name, Bytes content) : ElfFile(std::move(name), content) {
  if (const u32 index = find_section(SHT_DYNAMIC)) read_dynamic_section(index);
  if (const u32 index = find_section(SHT_GNU_verdef)) read_version_definitions(index);
  if (const u32 index = find_section(SHT_GNU_verneed)) read_version_needs(index);
  if (const u32 index = find_section(SHT_DYNSYM)) symbol_table_ = read_symbols(index);
}

void SharedLibrary::read_dynamic_section(u32 index) {
  const Bytes entries = stored_bytes(index);
  const StringTable strings = string_table(sections()[index].link);
  const u64 word = elf_class().word_size();
  for (u64 at = 0; at + 2 * word <= entries.size(); at += 2 * word) {
    const u64 tag = elf_class().read_word(&entries[at]);
    const u64 value = elf_class().read_word(&entries[at + word]);
    if (tag == DT_NULL) break;
    if (tag == DT_FLAGS_1 && (value & DF_1_PIE) != 0) reject("is an executable, and cannot be linked against");
    const auto text = [&] {
      if (!strings.contains(value)) reject("a library name lies outside the table of names");
      return strings[value];
    };
    if (tag == DT_NEEDED) needed_.emplace_back(text());
    if (tag == DT_SONAME) soname_ = text();
    if (tag == DT_AUDIT) auditors_ = text();
    if (tag == DT_RUNPATH || (tag == DT_RPATH && run_path_.empty())) run_path_ = text();
  }
}

void SharedLibrary::name_version(u16 index, const StringTable& strings, u32 name) {
  if (!strings.contains(name) || index >= kHiddenVersion) reject("a version record is malformed");
  versions_.resize(std::max<size_t>(versions_.size(), index + 1));
  versions_[index] = strings[name];
}

// Both classes have the same version records.
void SharedLibrary::read_version_definitions(u32 index) {
  const Bytes records = stored_bytes(index);
  const StringTable strings = string_table(sections()[index].link);
  for (u64 at = 0; at + sizeof(Elf64_Verdef) <= records.size();) {
    const auto definition = load<Elf64_Verdef>(&records[at]);
    const u64 name_at = at + definition.vd_aux;
    if (name_at + sizeof(Elf64_Verdaux) > records.size()) reject("a version record is malformed");
    name_version(definition.vd_ndx, strings, load<u32>(&records[name_at]));
    if (definition.vd_next == 0) break;
    at += definition.vd_next;
  }
}

void SharedLibrary::read_version_needs(u32 index) {
  const Bytes records = stored_bytes(index);
  const StringTable strings = string_table(sections()[index].link);
  u64 unread = records.size() / sizeof(Elf64_Vernaux);  // Lists that overlap must not be read again and again.
  for (u64 at = 0; at + sizeof(Elf64_Verneed) <= records.size();) {
    const auto library = load<Elf64_Verneed>(&records[at]);
    for (u64 version_at = at + library.vn_aux, count = 0; count < library.vn_cnt; count++) {
      if (version_at + sizeof(Elf64_Vernaux) > records.size() || unread-- == 0) reject("a version record is malformed");
      const auto version = load<Elf64_Vernaux>(&records[version_at]);
      name_version(version.vna_other & ~kHiddenVersion, strings, version.vna_name);
      version_at += version.vna_next;
    }
    if (library.vn_next == 0) break;
    at += library.vn_next;
  }
}

void SharedLibrary::list_symbols() const {
  const std::span<const ElfSymbol> table = symbol_table_;
  const StringTable names = string_table(sections()[find_section(SHT_DYNSYM)].link);
  const Bytes version_of = stored_bytes(find_section(SHT_GNU_versym));
  std::unordered_map<u64, u32> first_at_address;
  symbols_.reserve(table.size());
  for (size_t i = 1; i < table.size(); i++) {
    const ElfSymbol& entry = table[i];
    const u16 raw_version = i < version_of.size() / 2 ? load<u16>(&version_of[2 * i]) : VER_NDX_GLOBAL;
    const u16 version = raw_version & ~kHiddenVersion;
    if (entry.binding() == STB_LOCAL || (!entry.is_undefined() && version == VER_NDX_LOCAL)) continue;

    LibrarySymbol symbol{.name = names[entry.name], .first_alias = static_cast<u32>(symbols_.size())};
    symbol.defined = !entry.is_undefined();
    symbol.weak = entry.binding() == STB_WEAK;
    symbol.version = version > VER_NDX_GLOBAL ? version : 0;
    if (symbol.version != 0 && version >= versions_.size()) reject("symbol ", symbol.name, " has an unknown version");
    if (symbol.defined) {
      symbol.type = entry.type() == STT_GNU_IFUNC ? STT_FUNC : entry.type();
      symbol.is_default_version = (raw_version & kHiddenVersion) == 0;
      symbol.is_protected = entry.visibility() == STV_PROTECTED;
      symbol.marks = entry.other ^ entry.visibility();
    }
    if (symbol.defined && symbol.type != STT_FUNC && symbol.type != STT_TLS && entry.section < sections().size()) {
      const SectionHeader& section = sections()[entry.section];
      symbol.size = std::min(u64{entry.size}, kMaxSectionSize);
      symbol.alignment = std::max<u64>(u64{section.alignment}, 1);
      symbol.read_only = (section.flags & SHF_WRITE) == 0 || section_name(entry.section) == ".data.rel.ro";
      symbol.initialised = section.type != SHT_NOBITS && entry.size != 0;
      // A marker without a size, like __bss_start, is no name for the data that happens to follow it.
      if (entry.size != 0)
        symbol.first_alias = first_at_address.try_emplace(u64{entry.value}, symbol.first_alias).first->second;
    }
    symbols_.push_back(symbol);
  }
  symbol_table_ = {};
}

Hash SharedLibrary::interface_hash() const {
  RecordWriter writer;
  writer(soname_, needed_, auditors_, versions_);
  for (const LibrarySymbol& symbol : symbols()) {
    writer(hash_text(symbol.name), symbol.size, symbol.alignment, symbol.first_alias, symbol.version, symbol.type,
           symbol.marks, symbol.defined, symbol.weak, symbol.is_default_version, symbol.read_only, symbol.initialised,
           symbol.is_protected);
  }
  for (const SymbolWarning& warning : symbol_warnings()) writer(hash_text(warning.symbol), hash_text(warning.text));
  return hash_bytes(writer.bytes());
}

}  // namespace reweld

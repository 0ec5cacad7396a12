#include "image.h"

#include <elfutils/libdw.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "reweld/elf/eh_frame.h"

namespace reweld {
namespace {

template <class Record>
std::span<const Record> records_in(Bytes bytes) {
  return {reinterpret_cast<const Record*>(bytes.data()), bytes.size() / sizeof(Record)};
}

}  // namespace

Image::Image(const File& opened)
    : mapping_(opened, MappedFile::Access::read),
      file_(opened.path(), mapping_.bytes()),
      dynamic_symbols_(section(".dynsym")) {
  const FileHeader& header = file_.header();
  const u64 each = file_.elf_class().program_header_size();
  if (header.program_headers > bytes().size() ||
      header.program_header_count * each > bytes().size() - header.program_headers)
    file_.reject("its program headers are cut short");
  for (u32 i = 0; i < header.program_header_count; i++) {
    segments_.push_back(file_.elf_class().read_program_header(&bytes()[header.program_headers + i * each]));
    if (segments_.back().offset > bytes().size() ||
        segments_.back().file_size > bytes().size() - segments_.back().offset)
      file_.reject("a segment is cut short");
  }
  elf_version(EV_CURRENT);
  elf_ = elf_memory(const_cast<char*>(as_text(bytes()).data()), bytes().size());
}

Image::~Image() {
  dwarf_cfi_end(unwind_tables_);
  elf_end(elf_);
  if (!temporary_path.empty()) unlink(temporary_path.c_str());
}

Dwarf_CFI* Image::unwind_tables() const {
  if (unwind_tables_ == nullptr) unwind_tables_ = dwarf_getcfi_elf(elf_);
  return unwind_tables_;
}

u64 Image::bias_of(const Mapping& mapping) const {
  const auto code = std::ranges::find_if(segments_, [&](const ProgramHeader& header) {
    return header.type == PT_LOAD && (header.flags & PF_X) != 0 && mapping.offset < header.offset + header.file_size;
  });
  return code == segments_.end() ? 0 : mapping.start - mapping.offset - (code->address - code->offset);
}

ProgramHeader Image::segment(u32 type) const {
  const auto found = std::ranges::find(segments_, type, &ProgramHeader::type);
  return found == segments_.end() ? ProgramHeader{} : *found;
}

Extent Image::addresses() const {
  Extent all{segment(PT_LOAD).address};
  for (const ProgramHeader& header : segments_) {
    if (header.type == PT_LOAD) all.size = header.address + header.memory_size - all.offset;
  }
  return all;
}

SectionHeader Image::section(std::string_view name) const {
  for (u32 i = 1; i < file_.sections().size(); i++) {
    if (file_.section_name(i) == name) return file_.sections()[i];
  }
  return {};
}

std::span<const ElfSymbol> Image::symbols(const SectionHeader& table, Extent in_file) const {
  if (in_file.size == 0) return {};
  if (in_file.offset < table.offset || in_file.end() > table.offset + table.size)
    file_.reject("its symbol table is not as it was linked");
  return records_in<ElfSymbol>(bytes().subspan(in_file.offset, in_file.size));
}

std::string_view Image::string_at(u32 table, u64 offset) const {
  if (table >= file_.sections().size()) return {};
  const std::string_view names = as_text(file_.stored_bytes(table));
  const std::string_view rest = names.substr(std::min<size_t>(offset, names.size()));
  return rest.substr(0, rest.find('\0'));
}

std::string_view Image::name_of(const SectionHeader& table, const ElfSymbol& symbol) const {
  return string_at(table.link, u32{symbol.name});
}

std::string_view Image::dynamic_name(u32 symbol) const {
  const std::span<const ElfSymbol> all = symbols(dynamic_symbols_);
  return symbol < all.size() ? name_of(dynamic_symbols_, all[symbol]) : "";
}

u64 Image::export_address(std::string_view name) const {
  if (!exports_) {
    exports_.emplace();
    for (const ElfSymbol& symbol : symbols(dynamic_symbols_)) {
      if (!symbol.is_undefined()) exports_->emplace(name_of(dynamic_symbols_, symbol), u64{symbol.value});
    }
  }
  const auto found = exports_->find(name);
  return found == exports_->end() ? 0 : found->second;
}

bool Image::is_bound_to(std::string_view name) const {
  if (!bound_names_) {
    bound_names_.emplace();
    for (const auto& [field, site] : import_sites) bound_names_->insert(site.symbol);
    for (const Relocation& relocation : relocations(addresses())) {
      if (relocation.symbol != 0) bound_names_->insert(dynamic_name(relocation.symbol));
    }
  }
  return bound_names_->contains(name);
}

std::vector<std::string_view> Image::dynamic_strings(i64 tag) const {
  const SectionHeader table = section(".dynamic");
  std::vector<std::string_view> strings;
  for (const Elf64_Dyn& entry : records_in<Elf64_Dyn>(bytes_at(table.address, table.size))) {
    if (entry.d_tag == tag) strings.push_back(string_at(table.link, entry.d_un.d_val));
  }
  return strings;
}

Bytes Image::bytes_at(u64 address, u64 size) const {
  for (const ProgramHeader& header : segments_) {
    if (header.type != PT_LOAD || !holds({header.address, header.file_size}, address)) continue;
    const u64 within = address - header.address;
    return bytes().subspan(header.offset + within, std::min(size, header.file_size - within));
  }
  return {};
}

bool Image::is_constant(u64 address) const {
  return std::ranges::any_of(segments_,
                             [&](const ProgramHeader& header) {
                               return header.type == PT_LOAD && (header.flags & PF_W) == 0 &&
                                      holds({header.address, header.memory_size}, address);
                             }) ||
         holds({section(".data.rel.ro").address, section(".data.rel.ro").size}, address);
}

void Image::read_relocations() const {
  std::vector<Relocation>& all = relocations_.emplace();
  std::vector<u64> packed;
  for (u32 i = 1; i < file_.sections().size(); i++) {
    const SectionHeader& header = file_.sections()[i];
    if (header.type == kSectionRelr)
      std::ranges::copy(unpack_relative_relocations(file_.stored_bytes(i), file_.elf_class()),
                        std::back_inserter(packed));
    if (header.type != SHT_RELA || !header.is_allocated()) continue;
    const std::span<const Relocation> table = records_in<Relocation>(file_.stored_bytes(i));
    all.insert(all.end(), table.begin(), table.end());
  }
  for (const u64 place : packed) {
    const Bytes word = bytes_at(place, sizeof(u64));
    if (word.size() == sizeof(u64)) all.push_back({place, R_X86_64_RELATIVE, 0, load<i64>(word.data())});
  }
  std::ranges::stable_sort(all, [](const Relocation& a, const Relocation& b) { return a.offset < b.offset; });
}

std::span<const Relocation> Image::relocations(Extent addresses) const {
  if (!relocations_) read_relocations();
  const auto from = [&](u64 address) {
    return std::ranges::partition_point(*relocations_, [&](const Relocation& one) { return one.offset < address; });
  };
  return {from(addresses.offset), from(addresses.end())};
}

std::vector<u8> LoadedImage::copy_at(u64 address, u64 size) const {
  std::vector<u8> copy(size);
  copy_bytes(copy.data(), bytes_at(address, size));
  return copy;
}

FieldValue LoadedImage::word_at(u64 address) const {
  for (const Relocation& relocation : image->relocations({address - bias, 1})) {
    const u64 addend = relocation.addend;
    if (relocation.type == R_X86_64_RELATIVE) return {bias + addend};
    return {addend, image->dynamic_name(relocation.symbol)};
  }
  return {load<u64>(copy_at(address, sizeof(u64)).data())};
}

// The linker's index has a header, and then the distances from itself to each function and its entry. Compilers write
// the fields of an entry as 32-bit distances, or as 32-bit addresses if the code is not position-independent.
UnwindEntry LoadedImage::unwind_entry(u64 function) const {
  struct Row {
    i32 function;
    i32 entry;
  };
  constexpr u64 kHeaderSize = 12;
  constexpr u64 kCieFieldOffset = 4;
  constexpr u64 kSizeOffset = kFrameFunctionOffset + 4;
  constexpr u64 kExtraLengthOffset = kSizeOffset + 4;
  constexpr u8 kRelativeToField = 0x10;

  const ProgramHeader index = image->segment(PT_GNU_EH_FRAME);
  const Bytes table = image->bytes_at(index.address, index.file_size);
  if (table.size() < kHeaderSize) return {};
  std::span<const Row> rows = records_in<Row>(table.subspan(kHeaderSize));
  rows = rows.first(std::min<size_t>(rows.size(), load<u32>(&table[kHeaderSize - 4])));
  const auto distance = static_cast<i64>(function - bias - index.address);
  const auto row = std::ranges::lower_bound(rows, distance, {}, &Row::function);
  if (row == rows.end() || row->function != distance) return {};

  const u64 entry = bias + index.address + row->entry;
  const std::vector<u8> fields = copy_at(entry, kExtraLengthOffset + 5);
  UnwindEntry found{load<u32>(&fields[kSizeOffset])};
  const i32 pointer = load<i32>(&fields[kExtraLengthOffset + 1]);
  if (fields[kExtraLengthOffset] != 4 || pointer == 0) return found;
  // Its CIE says "zPLR", and ends its extra data with the encodings of this pointer and of the function's.
  constexpr u64 kCieExtraLengthOffset = 17;
  const std::vector<u8> cie = copy_at(entry + kCieFieldOffset - load<u32>(&fields[kCieFieldOffset]), 64);
  const u8 encoding = cie[kCieExtraLengthOffset + std::clamp<u8>(cie[kCieExtraLengthOffset], 1, 32) - 1];
  found.exception_table = pointer + ((encoding & kRelativeToField) != 0 ? entry + kExtraLengthOffset + 1 : 0);
  return found;
}

}  // namespace reweld

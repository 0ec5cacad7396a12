#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "reweld/base/error.h"
#include "reweld/elf/sframe.h"

namespace reweld {
namespace {

constexpr u16 kSframeMagic = 0xdee2;
constexpr u32 kSectionSframe = 0x6ffffff4;
constexpr u8 kSframeSorted = 1;
constexpr u8 kSframeFromEntry = 4;
// Version 1 cannot say how long a repeated block is, since only the PLT had any.
constexpr u8 kFirstBlockSize = 16;

struct [[gnu::packed]] SframeHeader {
  u16 magic;
  u8 version;
  u8 flags;
  u8 abi;
  i8 frame_pointer_offset;
  i8 return_address_offset;
  u8 extension_size;
  u32 functions;
  u32 rows;
  u32 row_bytes;
  u32 index_offset;  // These two count from the end of the header's extension.
  u32 rows_offset;
};

// Version 2 adds the block size and two bytes of padding.
struct [[gnu::packed]] SframeEntry1 {
  i32 start;
  u32 size;
  u32 row_offset;
  u32 row_count;
  u8 info;
};

struct [[gnu::packed]] SframeEntry3 {
  i64 start;
  u32 size;
  u32 row_offset;
};

// Version 3 has the rest of an entry before the function's rows.
struct [[gnu::packed]] SframeAttributes {
  u16 row_count;
  u8 info;
  u8 more_info;
  u8 block_size;
};

u64 entry_size_in(SframeFormat format) {
  if (format == SframeFormat::version3) return sizeof(SframeEntry3);
  return sizeof(SframeEntry1) + (format == SframeFormat::version1 ? 0 : 3);
}

u64 attributes_size_in(SframeFormat format) { return format == SframeFormat::version3 ? sizeof(SframeAttributes) : 0; }
bool counts_from_entry(SframeFormat format) { return format >= SframeFormat::version2_from_entry; }

SframeFormat sframe_format_of(const SframeHeader& header) {
  const bool from_entry = (header.flags & kSframeFromEntry) != 0;
  switch (header.version) {
    case 1: return SframeFormat::version1;
    case 2: return from_entry ? SframeFormat::version2_from_entry : SframeFormat::version2;
    case 3: return SframeFormat::version3;
    default: return SframeFormat::none;
  }
}

u8 version_number_of(SframeFormat format) {
  if (format == SframeFormat::version1) return 1;
  return format == SframeFormat::version3 ? 3 : 2;
}

// Nothing if the function is gone, as after GNU ld -r has dropped its group.
std::optional<SectionPlace> function_start(const ObjectFile& object, const Relocation& relocation, u64 size) {
  if (relocation.symbol >= object.symbols().size()) object.reject(".sframe has an invalid relocation");
  const SectionPlace start{object.section_of(relocation.symbol),
                           object.symbols()[relocation.symbol].value + relocation.addend};
  const SectionHeader& code = object.sections()[start.section];
  constexpr u64 kCode = SHF_ALLOC | SHF_EXECINSTR;
  if (start.section == 0 || (code.flags & (kCode | SHF_MERGE | SHF_TLS)) != kCode) return std::nullopt;
  if (start.offset > code.size || size > code.size - start.offset)
    object.reject(".sframe describes a function outside section ", object.section_name(start.section));
  return start;
}

}  // namespace

void SframeTotals::add(const SframeTotals& other) {
  const u64 most_bytes = (u64{functions} + other.functions) * 32 + row_bytes + other.row_bytes;
  if (most_bytes > INT32_MAX) fail(".sframe exceeds the limit of 2 GiB; link with --discard-sframe");
  functions += other.functions;
  rows += other.rows;
  row_bytes += other.row_bytes;
  format = std::max(format, other.format);
}

u64 SframeTotals::entry_offset(u64 index) const { return sizeof(SframeHeader) + index * entry_size_in(format); }

u64 SframeTotals::section_size() const {
  return format == SframeFormat::none ? 0
                                      : entry_offset(functions) + functions * attributes_size_in(format) + row_bytes;
}

// The type came with the same release of binutils as that way of counting.
u32 SframeTotals::section_type() const { return counts_from_entry(format) ? kSectionSframe : SHT_PROGBITS; }

SframeReader::SframeReader(std::string_view file, Bytes bytes) : file_(file), bytes_(bytes) {
  require(bytes.size() >= sizeof(SframeHeader) && load<u16>(bytes.data()) == kSframeMagic);
  const auto header = load<SframeHeader>(bytes.data());
  format_ = sframe_format_of(header);
  if (format_ == SframeFormat::none) return;
  abi_ = {header.abi, header.frame_pointer_offset, header.return_address_offset};
  const u64 origin = sizeof header + header.extension_size;
  index_offset_ = origin + header.index_offset;
  count_ = header.functions;
  require(entry_offset(count_) <= bytes.size() && origin + header.rows_offset + header.row_bytes <= bytes.size());
  rows_ = bytes.subspan(origin + header.rows_offset, header.row_bytes);
}

void SframeReader::require(bool is_sound) const {
  if (!is_sound) fail(file_, ": .sframe is truncated or damaged");
}

u64 SframeReader::entry_offset(u32 index) const { return index_offset_ + index * entry_size_in(format_); }

i64 SframeReader::start_of(u32 index) const {
  const u64 at = entry_offset(index);
  const i64 field = format_ == SframeFormat::version3 ? load<i64>(&bytes_[at]) : load<i32>(&bytes_[at]);
  return static_cast<i64>(field + (counts_from_entry(format_) ? at : 0));
}

u32 SframeReader::row_offset(u32 index) const {
  if (index == count_) return rows_.size();
  const u8* entry = &bytes_[entry_offset(index)];
  return format_ == SframeFormat::version3 ? load<SframeEntry3>(entry).row_offset
                                           : load<SframeEntry1>(entry).row_offset;
}

SframeEntry SframeReader::operator[](u32 index) const {
  const u8* entry = &bytes_[entry_offset(index)];
  const u64 first_row = row_offset(index) + attributes_size_in(format_);
  require(first_row <= rows_.size());
  SframeFunction function;
  if (format_ == SframeFormat::version3) {
    const auto more = load<SframeAttributes>(&rows_[row_offset(index)]);
    function = {{}, load<SframeEntry3>(entry).size, more.row_count, more.info, more.more_info, more.block_size};
  } else {
    const auto fields = load<SframeEntry1>(entry);
    function = {{}, fields.size, fields.row_count, fields.info};
    if ((fields.info & SframeFunction::kRepeats) != 0)
      function.block_size = format_ == SframeFormat::version1 ? kFirstBlockSize : entry[sizeof fields];
  }
  function.rows = measure_rows(rows_.subspan(first_row), function);
  return {start_of(index), function};
}

// A row is an offset into the function, a byte that tells how many words of which width follow, and those words.
Bytes SframeReader::measure_rows(Bytes from, const SframeFunction& function) const {
  constexpr u32 kWidestLog2 = 2;
  const u32 offset_log2 = function.info & 15;
  require(offset_log2 <= kWidestLog2);
  u64 size = 0;
  for (u32 row = 0; row < function.row_count; row++) {
    size += 1U << offset_log2;
    require(size < from.size());
    const u32 word_count = from[size] >> 1 & 15;
    const u32 word_log2 = from[size] >> 5 & 3;
    size += 1 + (word_count << word_log2);
    require(word_log2 <= kWidestLog2 && size <= from.size());
  }
  return from.first(size);
}

SframeWriter::SframeWriter(const SframeTotals& totals, SframeAbi abi, bool is_sorted, Region region)
    : totals_(totals), region_(std::move(region)) {
  const u64 rows_start = totals.entry_offset(totals.functions);
  const u8 flags = (is_sorted ? kSframeSorted : 0) | (counts_from_entry(totals.format) ? kSframeFromEntry : 0);
  store(region_(0, sizeof(SframeHeader)),
        SframeHeader{kSframeMagic, version_number_of(totals.format), flags, abi.id, abi.frame_pointer_offset,
                     abi.return_address_offset, 0, totals.functions, totals.rows,
                     static_cast<u32>(totals.section_size() - rows_start), 0,
                     static_cast<u32>(rows_start - sizeof(SframeHeader))});
}

void SframeWriter::append(std::span<const SframeEntry> entries) {
  if (entries.empty()) return;
  const u64 first_row = row_offset_;
  u64 row_bytes = 0;
  for (const SframeEntry& entry : entries) row_bytes += attributes_size_in(totals_.format) + entry.function.rows.size();
  const u64 each = entry_size_in(totals_.format);
  u8* const index = region_(totals_.entry_offset(count_), entries.size() * each);
  u8* const rows = region_(totals_.entry_offset(totals_.functions) + first_row, row_bytes);
  for (size_t i = 0; i < entries.size(); i++)
    write_entry(entries[i], index + i * each, rows + (row_offset_ - first_row));
}

void SframeWriter::write_entry(const SframeEntry& entry, u8* to, u8* rows) {
  const SframeFormat format = totals_.format;
  const SframeFunction& function = entry.function;
  const auto start = static_cast<i64>(entry.start - (counts_from_entry(format) ? totals_.entry_offset(count_) : 0));
  const auto row_offset = static_cast<u32>(row_offset_);
  if (format == SframeFormat::version3) {
    store(to, SframeEntry3{start, function.size, row_offset});
    store(rows, SframeAttributes{static_cast<u16>(function.row_count), function.info, function.more_info,
                                 function.block_size});
  } else {
    if (start != static_cast<i32>(start))
      fail("a function lies more than 2 GiB from .sframe; link with --discard-sframe");
    store(to, SframeEntry1{static_cast<i32>(start), function.size, row_offset, function.row_count, function.info});
    if (format != SframeFormat::version1) to[sizeof(SframeEntry1)] = function.block_size;
  }
  copy_bytes(rows + attributes_size_in(format), function.rows);
  row_offset_ += attributes_size_in(format) + function.rows.size();
  count_++;
}

void SframeWriter::keep(const SframeReader& old, u32 first, u32 end) {
  if (first == end) return;
  if (old.format() == totals_.format && old.size() == totals_.functions && first == count_ &&
      old.row_offset(first) == row_offset_) {
    count_ = end;
    row_offset_ = old.row_offset(end);
    return;
  }
  std::vector<SframeEntry> entries;
  entries.reserve(end - first);
  for (u32 i = first; i < end; i++) entries.push_back(old[i]);
  append(entries);
}

void ObjectSframe::read(const ObjectFile& object, u32 section, SframeAbi abi) {
  if (object.contents(section).empty()) return;
  const SframeReader table(object.name(), object.contents(section));
  if (table.format() == SframeFormat::none || abi.id == 0 || table.abi() != abi) {
    objection = "is of an unknown version or for another machine";
    return;
  }
  const std::vector<Relocation> relocations = object.effective_relocations(section);
  auto next = relocations.begin();
  std::vector<Function> found;
  u64 row_bytes = 0;
  for (u32 i = 0; i < table.size() && next != relocations.end(); i++) {
    if (next->offset != table.entry_offset(i)) continue;
    const SframeFunction function = table[i].function;
    // Functions that shared rows could make the work and the output grow with the square of the input.
    row_bytes += function.rows.size();
    if (row_bytes > table.row_offset(table.size())) object.reject(".sframe has functions whose rows overlap");
    const std::optional<SectionPlace> start = function_start(object, *next++, function.size);
    if (start && function.size != 0 && function.row_count <= UINT16_MAX) found.push_back({*start, function});
  }
  if (next != relocations.end()) {
    objection = "has relocations that miss its entries, as older versions of GNU ld leave them after -r";
    return;
  }
  if (found.empty()) return;
  functions.insert(functions.end(), found.begin(), found.end());
  if (table.format() > format) std::tie(format, relocation_type) = std::pair(table.format(), u32{relocations[0].type});
}

}  // namespace reweld

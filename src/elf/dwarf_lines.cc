// .debug_line, versions 2 to 5. A table lists its files, then holds a program for a small machine whose registers
// are an address, a file and a line. Each row that the program emits holds until the next one.
#include <optional>

#include "dwarf_reader.h"

namespace reweld {
namespace {

// DW_LNS_*, DW_LNE_* and DW_LNCT_*
enum Standard : u8 { kExtended, kCopy, kAdvancePc, kAdvanceLine, kSetFile, kConstAddPc = 8, kFixedAdvancePc };
enum Extended : u8 { kEndSequence = 1, kSetAddress };
enum Content : u8 { kPath = 1, kDirectoryIndex };

constexpr size_t kMaxFiles = 250'000;

struct PathEntry {
  std::string_view path;
  u64 directory = 0;
};

// Version 5 describes the fields of its entries.
std::vector<PathEntry> read_described_entries(DwarfReader& reader) {
  std::vector<std::pair<u64, u64>> fields(reader.fixed(1));
  for (auto& [content, form] : fields) {
    content = reader.unsigned_leb();
    form = reader.unsigned_leb();
  }
  std::vector<PathEntry> entries;
  for (u64 count = reader.unsigned_leb(); count != 0 && !fields.empty(); count--) {
    PathEntry& entry = entries.emplace_back();
    for (const auto& [content, form] : fields) {
      const DwarfValue value = reader.value(form);
      if (content == kPath) entry.path = value.text;
      if (content == kDirectoryIndex) entry.directory = value.number;
    }
  }
  return entries;
}

// Earlier versions count from 1 and end with an empty name.
std::vector<PathEntry> read_listed_entries(DwarfReader& reader, bool of_files) {
  std::vector<PathEntry> entries(1);
  for (std::string_view path = reader.text(); !path.empty(); path = reader.text()) {
    entries.push_back({path, of_files ? reader.unsigned_leb() : 0});
    for (int unused = of_files ? 2 : 0; unused != 0; unused--) reader.unsigned_leb();  // Its time and size.
  }
  return entries;
}

class LineTable {
 public:
  LineTable(const ObjectFile& object, DwarfReader unit, SourceLines& lines)
      : object_(object), reader_(unit), lines_(lines) {}

  void read(u64 offset) {
    if (reader_.version() >= 5) reader_.skip(2);  // The sizes of an address and a segment selector.
    const u64 header_size = reader_.offset();
    read_header(reader_.take(header_size));
    lines_.tables[offset] = files_;
    while (!reader_.at_end()) execute(reader_.fixed(1));
  }

 private:
  struct Row {
    SectionPlace place{};
    u64 file = 1;
    u32 line = 1;
  };

  void read_header(DwarfReader header) {
    instruction_size_ = header.fixed(1);
    header.skip(header.version() >= 4 ? 2 : 1);
    line_base_ = static_cast<i64>(header.fixed(1) ^ 0x80) - 0x80;  // A signed byte.
    line_range_ = header.fixed(1);
    operand_counts_.resize(header.fixed(1));
    if (line_range_ == 0 || operand_counts_.empty()) object_.reject("a line table's header is malformed");
    for (u8& count : std::span(operand_counts_).subspan(1)) count = header.fixed(1);

    const bool described = header.version() >= 5;
    const auto directories = described ? read_described_entries(header) : read_listed_entries(header, false);
    const auto files = described ? read_described_entries(header) : read_listed_entries(header, true);
    if (lines_.files.size() + files.size() > kMaxFiles) object_.reject("its line tables name too many files");
    files_ = {static_cast<u32>(lines_.files.size()), static_cast<u32>(files.size())};
    for (const PathEntry& file : files) {
      // Directory 0 is where the compiler ran. Without it, the path is the one that the compiler's own messages use.
      const bool alone = file.directory == 0 || file.directory >= directories.size() || file.path.starts_with('/');
      lines_.files.push_back(alone ? concat(file.path) : concat(directories[file.directory].path, '/', file.path));
    }
  }

  void execute(u64 opcode) {
    const u64 first_special = operand_counts_.size();
    if (opcode >= first_special) {
      advance((opcode - first_special) / line_range_);
      row_.line += line_base_ + (opcode - first_special) % line_range_;
      return emit();
    }
    switch (opcode) {
      case kExtended: return execute_extended();
      case kCopy: return emit();
      case kAdvancePc: return advance(reader_.unsigned_leb());
      case kAdvanceLine: row_.line += static_cast<u32>(reader_.signed_leb()); return;
      case kSetFile: row_.file = reader_.unsigned_leb(); return;
      case kConstAddPc: return advance((255 - first_special) / line_range_);
      case kFixedAdvancePc: row_.place.offset += reader_.fixed(2); return;
      default:
        for (u8 count = operand_counts_[opcode]; count != 0; count--) reader_.unsigned_leb();
    }
  }

  void execute_extended() {
    const u64 size = reader_.unsigned_leb();
    DwarfReader instruction = reader_.take(size);
    const u64 opcode = instruction.fixed(1);
    if (opcode == kSetAddress) row_.place = instruction.pointer(size - 1);
    if (opcode != kEndSequence) return;
    emit();
    previous_.reset();
    row_ = {};
  }

  void advance(u64 instructions) { row_.place.offset += instructions * instruction_size_; }

  void emit() {
    if (previous_ && previous_->place.section == row_.place.section && previous_->place.offset < row_.place.offset &&
        previous_->file < files_.count) {
      const SourceLines::Line line{static_cast<u32>(files_.first + previous_->file), previous_->line};
      lines_.code.push_back({previous_->place, row_.place.offset - previous_->place.offset, line});
    }
    previous_ = row_;
  }

  const ObjectFile& object_;
  DwarfReader reader_;
  SourceLines& lines_;
  SourceLines::FileRange files_{};
  u64 instruction_size_ = 1;
  i64 line_base_ = 0;
  u64 line_range_ = 1;
  std::vector<u8> operand_counts_;  // By standard opcode.
  Row row_;
  std::optional<Row> previous_;
};

}  // namespace

void read_line_tables(const ObjectFile& object, SourceLines& lines) {
  const DwarfSection section(object, ".debug_line");
  for (DwarfReader reader(section); !reader.at_end();) {
    const u64 offset = reader.position();
    LineTable(object, reader.unit(), lines).read(offset);
  }
}

}  // namespace reweld

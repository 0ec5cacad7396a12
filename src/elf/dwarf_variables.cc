// Line tables cover only code. Where a variable was declared is in .debug_info, a tree of entries whose fields are
// described by the abbreviations in .debug_abbrev.
#include <optional>

#include "dwarf_abbreviations.h"

namespace reweld {
namespace {

constexpr u64 kCompilationUnit = 1;
enum VariableAttribute : u8 {
  kLocation = 0x02,
  kLineTable = 0x10,
  kFile = 0x3a,
  kLine = 0x3b,
  kSpecification = 0x47,
  kAddressBase = 0x73,
};

class VariableFinder {
 public:
  VariableFinder(const ObjectFile& object, SourceLines& lines)
      : object_(object),
        lines_(lines),
        addresses_(object, ".debug_addr"),
        tables_(read_abbreviations(DwarfSection(object, ".debug_abbrev"))) {}

  void read_unit(DwarfReader unit, u64 start) {
    if (unit.version() >= 5 && (unit.fixed(2) & 0xff) != kCompilationUnit) return;
    const Abbreviations& abbreviations = tables_[unit.offset()];
    if (unit.version() < 5) unit.skip(1);  // The size of an address.
    declarations_.clear();
    definitions_.clear();
    while (!unit.at_end()) {
      const u64 offset = unit.position() - start;
      const u64 code = unit.unsigned_leb();
      if (code == 0) continue;
      read_entry(unit, abbreviations.find(code, object_), offset);
    }
    for (const auto& [place, definition] : definitions_) record(place, definition);
  }

 private:
  struct Declaration {
    std::optional<u64> file;
    std::optional<u64> line;
    u64 specification = 0;  // The entry that declares it, which may come later.
  };

  void read_entry(DwarfReader& unit, const Abbreviation& abbreviation, u64 offset) {
    Declaration own;
    SectionPlace place{};
    for (const Abbreviation::Field& field : abbreviation.fields) {
      const DwarfValue value =
          takes_no_room(field.form) ? DwarfValue{field.constant} : unit.value(index_of(field.form));
      switch (field.attribute) {
        case kLineTable: files_ = lines_.tables[value.number]; break;
        case kAddressBase: address_base_ = value.number; break;
        case kFile: own.file = value.number; break;
        case kLine: own.line = value.number; break;
        case kSpecification: own.specification = value.number; break;
        case kLocation: place = static_place(unit.last(value.block_size)); break;
        default: break;
      }
    }
    if (abbreviation.tag != Tag::variable && abbreviation.tag != Tag::member) return;
    declarations_[offset] = own;
    if (place.section != 0) definitions_.emplace_back(place, own);
  }

  // A definition states only what differs from its declaration.
  void record(SectionPlace place, const Declaration& own) {
    const Declaration& declared = declarations_[own.specification];
    const u64 file = own.file.value_or(declared.file.value_or(files_.count));
    if (file >= files_.count) return;
    const u64 line = own.line.value_or(declared.line.value_or(0));
    lines_.variables[place] = {static_cast<u32>(files_.first + file), static_cast<u32>(line)};
  }

  // A thread-local's location begins with its offset as a constant.
  [[nodiscard]] SectionPlace static_place(DwarfReader location) const {
    const u64 word = object_.elf_class().word_size();
    switch (location.at_end() ? 0 : location.fixed(1)) {
      case kAddress: return location.pointer(word);
      case kConstant4: return location.pointer(4);
      case kConstant8: return location.pointer(8);
      case kAddressIndex: return addresses_.relocated(address_base_ + word * location.unsigned_leb(), 0);
      default: return {};
    }
  }

  const ObjectFile& object_;
  SourceLines& lines_;
  const DwarfSection addresses_;
  std::map<u64, Abbreviations> tables_;
  SourceLines::FileRange files_{};
  u64 address_base_ = 0;
  std::map<u64, Declaration> declarations_;  // By offset in the unit.
  std::vector<std::pair<SectionPlace, Declaration>> definitions_;
};

}  // namespace

void read_variable_lines(const ObjectFile& object, SourceLines& lines) {
  const DwarfSection section(object, ".debug_info");
  VariableFinder finder(object, lines);
  for (DwarfReader reader(section); !reader.at_end();) {
    const u64 start = reader.position();
    finder.read_unit(reader.unit(), start);
  }
}

}  // namespace reweld

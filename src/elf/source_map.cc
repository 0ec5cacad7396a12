#include "reweld/elf/source_map.h"

#include <algorithm>

#include "dwarf_reader.h"

namespace reweld {

SourceMap::SourceMap(const ObjectFile& object) : object_(object) {
  // Of several names for one place the last is kept, and global names come last.
  for (u32 i = 1; i < object.symbols().size(); i++) {
    const ElfSymbol& symbol = object.symbols()[i];
    if (symbol.size != 0 && object.section_of(i) != 0) symbols_[{object.section_of(i), symbol.value}] = i;
  }
  try {
    read_line_tables(object, lines_);
    read_variable_lines(object, lines_);
  } catch (const Error&) {
    // The message that wanted a line is about something else, and is still worth giving without one.
  }
  std::ranges::sort(lines_.code, {}, &SourceLines::Stretch::start);
}

u32 SourceMap::symbol_at(SectionPlace place) const {
  const auto after = symbols_.upper_bound(place);
  if (after == symbols_.begin()) return 0;
  const auto& [start, symbol] = *std::prev(after);
  return start.section == place.section && place.offset - start.offset < object_.symbols()[symbol].size ? symbol : 0;
}

std::string SourceMap::line_at(SectionPlace place) const {
  auto spelled = [&](SourceLines::Line line) {
    return line.number == 0 ? lines_.files[line.file] : concat(lines_.files[line.file], ':', line.number);
  };
  const auto after = std::ranges::upper_bound(lines_.code, place, {}, &SourceLines::Stretch::start);
  if (after != lines_.code.begin()) {
    const SourceLines::Stretch& stretch = *std::prev(after);
    if (stretch.start.section == place.section && place.offset - stretch.start.offset < stretch.size) {
      return spelled(stretch.line);
    }
  }
  if (const u32 holder = symbol_at(place)) place.offset = object_.symbols()[holder].value;
  const auto variable = lines_.variables.find(place);
  return variable == lines_.variables.end() ? "" : spelled(variable->second);
}

}  // namespace reweld

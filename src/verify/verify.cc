// Checks that the output is what the inputs give in the recorded placement. Nothing else is taken on trust.
#include "reweld/verify/verify.h"

#include <unistd.h>

#include <algorithm>
#include <boost/filesystem/operations.hpp>

#include "reweld/report/explanations.h"
#include "reweld/report/side_outputs.h"
#include "reweld/state/recorded_command.h"
#include "reweld/verify/audit.h"
#include "reweld/verify/replay.h"

namespace reweld {
namespace {

bool lies_in(SectionOffset offset, SectionOffset start, u64 size) { return offset - start < size; }

std::string describe_within(const Program& program, const OpenInput& input, const Contribution& part,
                            SectionOffset offset) {
  if (part.content != Content::section) return "";
  const ObjectFile& object = *input.object;
  std::string text;
  for (u32 i = 0; i < object.symbols().size() && text.empty(); i++) {
    const ElfSymbol& symbol = object.symbols()[i];
    if (object.section_of(i) == part.index && lies_in(offset, part.offset + symbol.value, symbol.size))
      text = concat(", symbol ", program.readable(object.symbol_name(i)));
  }
  const Relocation* nearest = nullptr;
  for (const Relocation& relocation : object.relocations(part.index)) {
    if (lies_in(offset, part.offset + relocation.offset, program.arch.elf_class.word_size()) &&
        (nearest == nullptr || relocation.offset > nearest->offset))
      nearest = &relocation;
  }
  return nearest == nullptr
             ? text
             : concat(text, ", at its reference to ", program.readable(object.display_name(nearest->symbol)));
}

bool has_entry_at(const Program& program, const Placement& placement, SymbolId id, SectionId section,
                  SectionOffset offset) {
  const Layout& layout = placement.layout;
  const SymbolPlace& place = layout[id];
  const u64 each = layout[section].entry_size;
  const PltShape& plt = layout.kind.plt;
  auto is_entry = [&](u32 number, u64 first) {
    return number != 0 && lies_in(offset, SectionOffset{first + (number - 1) * each}, each);
  };
  switch (section) {
    case SectionId::got: return lies_in(offset, *place.got, got_word_count(place.got_entries) * each);
    case SectionId::dynamic_relocations: return lies_in(offset, *place.relocations, place.relocation_count * each);
    case SectionId::plt: return is_entry(place.plt, plt.header_size);
    case SectionId::plt_calls:
    case SectionId::plt_relocations: return is_entry(place.plt, 0);
    case SectionId::plt_got: return is_entry(place.plt, plt.reserved_slots * each);
    case SectionId::dynamic_symbols: return is_entry(layout.dynamic_index(id), each);
    case SectionId::global_symbols: return is_entry(place.symtab, 0);
    case SectionId::dynamic_strings:
      return place.dynamic != 0 && lies_in(offset, SectionOffset{layout.dynamic_places[place.dynamic - 1].name},
                                           placement.new_dynamic_symbols[layout.dynamic_index(id) - 1].name.size() + 1);
    case SectionId::symbol_strings:
      return place.symtab != 0 && lies_in(offset, *place.symtab_name, program.symbols[id].name_size + 1);
    default: return false;
  }
}

// Names what an offset within an output section belongs to.
std::string describe_owner(const Program& program, const Placement& placement, SectionId section,
                           SectionOffset offset) {
  for (const OpenInput* input : program.rendered()) {
    for (const Contribution& part : placement[input->id].contributions) {
      if (part.output == section && lies_in(offset, part.offset, part.capacity))
        return concat(", input ", program.inputs.name_of(input->id), describe_within(program, *input, part, offset));
    }
  }
  for (u32 index = 0; index < program.symbols.size(); index++) {
    if (has_entry_at(program, placement, SymbolId{index}, section, offset))
      return concat(", the entry of symbol ", program.readable(program.symbols.name(SymbolId{index})));
  }
  return "";
}

void compare(const Program& program, const Placement& placement, Bytes expected, Bytes found) {
  if (expected.size() != found.size())
    throw Mismatch{concat("the file has ", found.size(), " bytes instead of ", expected.size())};
  if (as_text(expected) == as_text(found)) return;
  const u64 at = std::ranges::mismatch(expected, found).in1 - expected.begin();
  std::string place = "between sections";
  const Layout& layout = placement.layout;
  for (const SectionId id : layout.ids()) {
    const OutputSection& section = layout[id];
    const u64 within = FileOffset{at} - section.offset;
    if (!section.present || !section.is_in_file() || within >= section.capacity) continue;
    const std::string& name = layout[layout.whole_of(id)].name;
    place = concat(name.empty() ? "in the headers or a reserve" : "in section " + name, " at ", hex(within),
                   describe_owner(program, placement, id, SectionOffset{within}));
  }
  throw Mismatch{
      concat("the byte at ", hex(at), " is ", hex(found[at]), " instead of ", hex(expected[at]), ", ", place)};
}

void check(const Replay& replay, const std::string& output, Diagnostics& diagnostics) {
  const Program& program = replay.program;
  const Placement& placement = replay.placement;
  Image image = Image::whole(placement.layout.file_size);
  for (const Pool& pool : placement.layout.pools) {
    const FileOffset offset = placement.layout[pool.section].offset + pool.extent.offset;
    image.put(offset, replay.image.subspan(raw(offset), pool.extent.size));
  }
  const Rendering rendering = replay.render({}, {}, image, diagnostics);
  compare(program, placement, image.bytes(), replay.image);
  audit_image(program.arch, output, replay.image);
  audit_records(replay, rendering);
  if (!std::ranges::equal(program.warnings, replay.record.warnings, {}, &Warning::text, &Warning::text))
    throw Mismatch{"the recorded warnings are not those of a full link"};
}

}  // namespace

Verdict verify_locked(const StateDirectory& directory, const std::string& output,
                      std::span<const std::string> arguments, const std::string& map_file) {
  Diagnostics diagnostics;
  try {
    replay_link(directory, arguments, output, diagnostics, [&](const Replay& replay) {
      check(replay, output, diagnostics);
      if (!map_file.empty()) write_explanation(map_file, link_map_of(replay.program, replay.placement));
    });
    return {};
  } catch (const Mismatch& mismatch) {
    return {Verdict::Kind::differs, mismatch.explanation};
  } catch (const ErrorsReported&) {
    return {Verdict::Kind::differs, concat("a full link of the same inputs fails:\n", diagnostics.format(false, 1))};
  } catch (const InputChanged& changed) {
    return {Verdict::Kind::cannot_check, concat(changed.path, " has changed since the link")};
  } catch (const Error& error) {
    return {Verdict::Kind::cannot_check, error.what()};
  }
}

Verdict verify(const std::string& output, const std::string& map_file) {
  const std::string map_path =
      map_file.empty() || map_file == "-" ? map_file : boost::filesystem::absolute(map_file).string();
  const std::string path = boost::filesystem::absolute(output).string();
  const std::optional<StateDirectory> directory = StateDirectory::open(path);
  const std::optional<RecordedCommand> command = directory ? read_recorded_command(directory->path()) : std::nullopt;
  if (!command) return {Verdict::Kind::cannot_check, "no incremental link of it is recorded"};
  if (chdir(command->directory.c_str()) != 0)
    return {Verdict::Kind::cannot_check, concat("the link's directory, ", command->directory, ", is gone")};
  return verify_locked(*directory, path, command->arguments, map_path);
}

}  // namespace reweld

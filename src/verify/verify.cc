// Checks that the output is what the inputs give in the recorded placement. Nothing else is taken on trust.
#include "reweld/verify/verify.h"

#include <unistd.h>

#include <algorithm>
#include <boost/filesystem/operations.hpp>

#include "reweld/report/side_outputs.h"
#include "reweld/state/recorded_command.h"
#include "reweld/verify/audit.h"
#include "reweld/verify/recorded_mode.h"
#include "reweld/verify/replay.h"

namespace reweld {
namespace {

// Names what an offset within an output section belongs to.
class Explainer {
 public:
  Explainer(const Program& program, const Placement& placement, SectionId id, SectionOffset offset)
      : program_(program), placement_(placement), layout_(placement.layout), id_(id), offset_(offset) {}

  [[nodiscard]] std::string explain() const {
    for (const OpenInput* input : program_.rendered()) {
      for (const Contribution& part : placement_[input->id].contributions) {
        if (part.output == id_ && covers(part.offset, part.capacity))
          return concat(", input ", program_.inputs.name_of(input->id), within(*input, part));
      }
    }
    for (u32 index = 0; index < program_.symbols.size(); index++) {
      if (has_entry_here(SymbolId{index}))
        return concat(", the entry of symbol ", program_.readable(program_.symbols.name(SymbolId{index})));
    }
    return "";
  }

 private:
  [[nodiscard]] bool covers(SectionOffset start, u64 size) const { return offset_ - start < size; }

  [[nodiscard]] std::string within(const OpenInput& input, const Contribution& part) const {
    if (part.content != Content::section) return "";
    const ObjectFile& object = *input.object;
    std::string text;
    for (u32 i = 0; i < object.symbols().size() && text.empty(); i++) {
      const ElfSymbol& symbol = object.symbols()[i];
      if (object.section_of(i) == part.index && covers(part.offset + symbol.value, symbol.size))
        text = concat(", symbol ", program_.readable(object.symbol_name(i)));
    }
    const Relocation* nearest = nullptr;
    for (const Relocation& relocation : object.relocations(part.index)) {
      if (covers(part.offset + relocation.offset, program_.arch.elf_class.word_size()) &&
          (nearest == nullptr || relocation.offset > nearest->offset))
        nearest = &relocation;
    }
    return nearest == nullptr
               ? text
               : concat(text, ", at its reference to ", program_.readable(object.display_name(nearest->symbol)));
  }

  [[nodiscard]] bool has_entry_here(SymbolId id) const {
    const SymbolPlace& place = layout_[id];
    const u64 each = layout_[id_].entry_size;
    const PltShape& plt = layout_.kind.plt;
    auto is_entry = [&](u32 number, u64 first) {
      return number != 0 && covers(SectionOffset{first + (number - 1) * each}, each);
    };
    switch (id_) {
      case SectionId::got: return covers(*place.got, got_word_count(place.got_entries) * each);
      case SectionId::dynamic_relocations: return covers(*place.relocations, place.relocation_count * each);
      case SectionId::plt: return is_entry(place.plt, plt.header_size);
      case SectionId::plt_calls:
      case SectionId::plt_relocations: return is_entry(place.plt, 0);
      case SectionId::plt_got: return is_entry(place.plt, plt.reserved_slots * each);
      case SectionId::dynamic_symbols: return is_entry(layout_.dynamic_index(id), each);
      case SectionId::global_symbols: return is_entry(place.symtab, 0);
      case SectionId::dynamic_strings:
        return place.dynamic != 0 &&
               covers(SectionOffset{layout_.dynamic_places[place.dynamic - 1].name},
                      placement_.new_dynamic_symbols[layout_.dynamic_index(id) - 1].name.size() + 1);
      case SectionId::symbol_strings:
        return place.symtab != 0 && covers(*place.symtab_name, program_.symbols[id].name_size + 1);
      default: return false;
    }
  }

  const Program& program_;
  const Placement& placement_;
  const Layout& layout_;
  SectionId id_;
  SectionOffset offset_;
};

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
                   Explainer(program, placement, id, SectionOffset{within}).explain());
  }
  throw Mismatch{
      concat("the byte at ", hex(at), " is ", hex(found[at]), " instead of ", hex(expected[at]), ", ", place)};
}

void check(const StateDirectory& directory, const std::string& output, std::span<const std::string> arguments,
           const std::string& map_file, Diagnostics& diagnostics) {
  Replay replay(directory, arguments, diagnostics);
  const Program& program = replay.program();
  const MappedFile found(output);
  replay.run(found.bytes(), [&](const Placement& placement, const Render& render) {
    Image image = Image::whole(placement.layout.file_size);
    for (const Pool& pool : placement.layout.pools) {
      const FileOffset offset = placement.layout[pool.section].offset + pool.extent.offset;
      image.put(offset, found.bytes().subspan(raw(offset), pool.extent.size));
    }
    const Rendering rendering = render({}, {}, image, diagnostics);
    compare(program, placement, image.bytes(), found.bytes());
    audit_image(program.arch, output, found.bytes());
    audit_records(program, placement, rendering, replay.store(), replay.record());
    if (!std::ranges::equal(program.warnings, replay.record().warnings, {}, &Warning::text, &Warning::text))
      throw Mismatch{"the recorded warnings are not those of a full link"};
    if (!map_file.empty()) write_file(map_file, link_map_of(program, &placement));
  });
}

}  // namespace

Verdict verify_locked(const StateDirectory& directory, const std::string& output,
                      std::span<const std::string> arguments, const std::string& map_file) {
  Diagnostics diagnostics;
  try {
    check(directory, output, arguments, map_file, diagnostics);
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
  const std::string map_path = map_file.empty() ? "" : boost::filesystem::absolute(map_file).string();
  const std::string path = boost::filesystem::absolute(output).string();
  const std::optional<StateDirectory> directory = StateDirectory::open(path);
  const std::optional<RecordedCommand> command = directory ? read_recorded_command(directory->path()) : std::nullopt;
  if (!command) return {Verdict::Kind::cannot_check, "no incremental link of it is recorded"};
  if (chdir(command->directory.c_str()) != 0)
    return {Verdict::Kind::cannot_check, concat("the link's directory, ", command->directory, ", is gone")};
  return verify_locked(*directory, path, command->arguments, map_path);
}

}  // namespace reweld

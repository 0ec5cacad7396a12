// The map has GNU ld's headings and columns, because that is what tools which read maps expect.
#include <algorithm>

#include "reweld/layout/contents.h"
#include "reweld/report/explanations.h"
#include "reweld/report/side_outputs.h"

namespace reweld {
namespace {

std::string padded_left(const std::string& text, size_t width, char fill) {
  return std::string(width - std::min(width, text.size()), fill) + text;
}

// A name that is too long for its column gets a line to itself.
std::string column(const std::string& name, size_t width) {
  return name.size() < width ? name + std::string(width - name.size(), ' ')
                             : concat(name, '\n', std::string(width, ' '));
}

class MapWriter {
 public:
  explicit MapWriter(const Program& program) : program_(program) {}

  [[nodiscard]] const std::string& text() const { return text_; }

  void list_members() {
    text_ += "Archive member included to satisfy reference by file (symbol)\n\n";
    std::map<InputId, std::string> reasons;
    for (const auto& [extracted, user, symbol] : list_extractions(program_))
      reasons[extracted] =
          concat(user == InputId::none ? "" : program_.inputs.name_of(user) + ' ', '(', name_of(symbol), ')');
    for (const OpenInput* input : program_.rendered()) {
      if (!input->object || program_.inputs.file_of(input->id).archive.empty()) continue;
      text_ += concat(column(input->object->name(), 30),
                      reasons.try_emplace(input->id, "(--whole-archive)").first->second, '\n');
    }
  }

  void list_discarded_sections() {
    text_ += "\nDiscarded input sections\n\n";
    for (const OpenInput* input : program_.rendered()) {
      for (u32 i = 1; i < input->states.size(); i++) {
        if (input->states[i] != SectionState::dead && input->states[i] != SectionState::discarded &&
            !input->is_folded(i))
          continue;
        text_ += concat(row(concat(' ', input->object->section_name(i)), {}, input->object->sections()[i].size), ' ',
                        input->object->name(), '\n');
      }
    }
  }

  void list_sections(const Placement& placement) {
    const Layout& layout = placement.layout;
    std::vector<std::vector<Entry>> entries(layout.sections.size());
    for (const OpenInput* input : program_.rendered()) {
      add_contributions(*input, placement, entries);
      if (program_.options.explanations.map_has_locals) add_local_symbols(*input, placement, entries);
    }
    for (u32 i = 0; i < program_.symbols.size(); i++) {
      const Symbol& symbol = program_.symbols[SymbolId{i}];
      const SymbolPlace& place = layout[SymbolId{i}];
      const bool exists = symbol.copied || (symbol.is(Trait::defined) && symbol.live && !symbol.is(Trait::alias));
      if (!exists || (symbol.is(Trait::provided) && !symbol.is(Trait::referenced))) continue;
      entries[index_of(place.section)].push_back(
          {place.value, true, concat(kIndent, address(place.value), kIndent, name_of(SymbolId{i}))});
    }

    text_ += "\nLinker script and memory map\n";
    std::vector<SectionId> order = layout.ids();
    std::erase_if(order, [&](SectionId id) { return !layout[id].present || !layout[id].has_header; });
    std::ranges::sort(order, {}, [&](SectionId id) { return layout[id].header_index; });
    list_entries(entries[index_of(SectionId::none)]);
    for (const SectionId id : order) {
      const OutputSection& section = layout[id];
      const bool is_moved = section.is_allocated() && section.load_address != section.address;
      text_ += concat('\n', row(section.name, section.address, section.visible_size()),
                      is_moved ? " load address " + address(section.load_address) : "", '\n');
      list_entries(entries[index_of(id)]);
    }
  }

  // The definition comes first, then the users.
  void list_cross_references() {
    constexpr size_t kWidth = 50;
    std::multimap<std::string, SymbolId> names;
    for (u32 i = 0; i < program_.symbols.size(); i++) {
      const Symbol& symbol = program_.symbols[SymbolId{i}];
      const bool is_own = symbol.is(Trait::defined) && !symbol.traits.has_any({Trait::provided, Trait::alias});
      if (is_own || symbol.is(Trait::referenced)) names.emplace(name_of(SymbolId{i}), SymbolId{i});
    }
    text_ += concat("\nCross Reference Table\n\n", column("Symbol", kWidth), "File\n");
    for (const auto& [name, id] : names) {
      std::vector<InputId> inputs =
          loaded_with(id, kOwnDefinitions | Roles{Role::strong_reference, Role::weak_reference});
      const InputId winner = program_.symbols[id].winner;
      std::erase(inputs, winner);
      if (winner != InputId::none) inputs.insert(inputs.begin(), winner);
      std::erase(inputs, InputId::linker);
      for (const InputId input : inputs) {
        text_ += concat(column(input == inputs.front() ? name : "", kWidth), program_.inputs.name_of(input), '\n');
      }
    }
  }

 private:
  static constexpr std::string_view kIndent = "                ";

  struct Entry {
    Address address;
    bool is_symbol;
    std::string line;
    auto operator<=>(const Entry&) const = default;
  };

  [[nodiscard]] std::string name_of(SymbolId id) const { return program_.readable(program_.symbols.name(id)); }
  [[nodiscard]] std::string address(Address value) const {
    return "0x" + padded_left(hex(raw(value)).substr(2), 2 * program_.arch.elf_class.word_size(), '0');
  }
  [[nodiscard]] std::string row(const std::string& name, Address start, u64 size) const {
    return concat(column(name, kIndent.size()), address(start), ' ', padded_left(hex(size), 10, ' '));
  }

  // In link order.
  [[nodiscard]] std::vector<InputId> loaded_with(SymbolId id, Roles roles) const {
    std::vector<InputId> inputs;
    program_.symbols.for_each_xref(id, [&](const Xref& xref) {
      if (xref.roles.has_any(roles) && program_.is_loaded(xref)) inputs.push_back(xref.input);
    });
    std::ranges::sort(inputs, {}, [&](InputId input) { return program_.inputs[input].order; });
    inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
    return inputs;
  }

  void add_local_symbols(const OpenInput& input, const Placement& placement,
                         std::vector<std::vector<Entry>>& entries) const {
    for_each_local_symbol(program_, input, [&](const LocalSymbol& local) {
      if (local.use != kNoUse || input.object->section_of(local.index) == 0) return;
      const Location place =
          placement.locate(input, input.object->section_of(local.index), input.object->symbols()[local.index].value);
      entries[index_of(place.section)].push_back(
          {place.address, true,
           concat(kIndent, address(place.address), "        (local) ", program_.readable(local.name))});
    });
  }

  void add_contributions(const OpenInput& input, const Placement& placement,
                         std::vector<std::vector<Entry>>& entries) const {
    for (const Contribution& part : placement[input.id].contributions) {
      std::string_view name;
      switch (part.content) {
        case Content::section:
        case Content::pooled_section: name = input.object->section_name(part.index); break;
        case Content::common: name = "COMMON"; break;
        case Content::copy: name = ".dynbss"; break;
        case Content::frames: name = ".eh_frame"; break;
        default: continue;
      }
      // Detours around errata are no part of the input. Merged strings have no place of their own, so the first stands
      // in.
      const bool is_section = part.content == Content::section || part.content == Content::pooled_section;
      const u64 size = is_section ? input.object->sections()[part.index].size : part.size;
      if (size == 0) continue;
      const Address start = is_section ? placement.locate(input, part.index, 0).address : placement.address_of(part);
      entries[index_of(part.output)].push_back(
          {start, false, concat(row(concat(' ', name), start, size), ' ', program_.inputs.name_of(input.id))});
    }
  }

  void list_entries(std::vector<Entry>& entries) {
    std::ranges::sort(entries);
    for (const Entry& entry : entries) text_ += concat(entry.line, '\n');
  }

  const Program& program_;
  std::string text_;
};

}  // namespace

// As in GNU ld, a directory gets OUTPUT.map, and % stands for the output's path.
std::string map_path(const Options& options) {
  std::string path = options.map_file.value_or("-");
  if (path == "-") return path;
  if (const size_t at = path.find('%'); at != std::string::npos) {
    return concat(path.substr(0, at), options.output, at + 1 == path.size() ? ".map" : path.substr(at + 1));
  }
  const std::optional<FileStatus> status = status_of(path);
  return status && status->directory ? concat(path, '/', file_name_of(options.output), ".map") : path;
}

std::string link_map_of(const Program& program, const Placement& placement) {
  MapWriter writer(program);
  writer.list_members();
  if (program.options.explanations.map_has_discarded) writer.list_discarded_sections();
  writer.list_sections(placement);
  return writer.text();
}

void write_link_map(const Program& program, const Placement& placement) {
  const Options& options = program.options;
  if (!options.map_file && !options.cross_reference) return;
  MapWriter references(program);
  if (options.cross_reference) references.list_cross_references();
  const std::string text = (options.map_file ? link_map_of(program, placement) : "") + references.text();
  write_explanation(map_path(options), text);
}

}  // namespace reweld

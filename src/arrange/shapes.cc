// A function's unwind records are part of its shape. They lead to its exception table and personality routine, so
// functions with the same code stay apart if they catch different types.

#include <algorithm>

#include "reweld/layout/default_layout.h"
#include "reweld/script/layout_script.h"
#include "shapes.h"

namespace reweld {
namespace {

// The string or constant that `offset` lies in. Empty if it is too long to be worth finding for each reference.
Extent piece_around(Bytes content, const SectionHeader& header, u64 offset) {
  constexpr u64 kLongest = 4096;
  const u64 unit = header.entry_size;
  if (unit == 0 || unit > kLongest || offset >= content.size() || content.size() % unit != 0) return {};
  u64 first = offset - offset % unit;
  if ((header.flags & SHF_STRINGS) == 0) return {first, unit};
  const auto ends_string = [&](u64 at) {
    return std::ranges::all_of(content.subspan(at, unit), [](u8 byte) { return byte == 0; });
  };
  u64 last = first;
  while (last - first < kLongest && first != 0 && !ends_string(first - unit)) first -= unit;
  while (last - first < kLongest && last + unit < content.size() && !ends_string(last)) last += unit;
  return last - first < kLongest ? Extent{first, last + unit - first} : Extent{};
}

class ShapeReader {
 public:
  ShapeReader(const Program& program, const SectionNumbers& numbers, const FoldingNodes& nodes, const OpenInput& input)
      : program_(program), numbers_(numbers), nodes_(nodes), input_(input), object_(*input.object) {}

  ShapeGraph read() {
    std::vector<std::pair<u32, u32>> frames;  // A function, and its record.
    for (u32 i = 0; i < input_.frames.size(); i++) frames.emplace_back(input_.frames[i].function, i);
    std::ranges::sort(frames);
    targets_.resize(object_.symbols().size());
    for (u32 section = 1; section < input_.states.size(); section++) {
      if (nodes_.by_number[numbers_.of({&input_, section})] == FoldingNodes::kNone) continue;
      add_section(section);
      for (auto at = std::ranges::lower_bound(frames, std::pair(section, 0U));
           at != frames.end() && at->first == section; ++at) {
        add_frame(input_.frames[at->second]);
        add_frame(input_.frames[input_.frames[at->second].cie]);
      }
      graph_.shapes.push_back(hash_bytes(bytes_of_all(words_)));
      graph_.first_edges.push_back(graph_.edges.size());
      words_.clear();
    }
    return std::move(graph_);
  }

 private:
  enum class Kind : u8 { unknown, symbol, missing_symbol, constant, section, node, piece };

  // What a relocation's symbol is, in terms that hold across objects.
  struct Referent {
    Kind kind = Kind::unknown;
    u32 which = 0;
    DefinedPlace place;
  };

  void add(std::initializer_list<u64> words) { words_.insert(words_.end(), words); }
  void add(Hash hash) { add({hash.low, hash.high}); }

  void add_section(u32 section) {
    const SectionHeader& header = object_.sections()[section];
    const SectionId output = default_output_of(object_, section);
    const ScriptMatch* match = program_.script.match(program_.inputs, input_, section);
    add({header.flags & ~(SHF_GROUP | kSectionRetain), index_of(output)});
    // Each of a script's patterns may stand between symbols of its own.
    if (match != nullptr)
      add(combine(hash_text(match->output->where), combine(hash_text(match->output->name), match->command)));
    if (output == SectionId::none) add(hash_text(object_.section_name(section)));
    add_bytes(object_.contents(section), object_.relocations(section), 0);
  }

  // A record begins with its length and its distance from the CIE.
  void add_frame(const FrameRecord& record) {
    const u32 start = record.offset + std::min(kFrameFunctionOffset, record.size);
    add_bytes(object_.contents(record.section).subspan(start, record.offset + record.size - start),
              object_.relocations(record.section).subspan(record.first_relocation, record.relocation_count), start);
  }

  // `start` is where the bytes lie in their section.
  void add_bytes(Bytes bytes, std::span<const Relocation> relocations, u64 start) {
    // An implicit addend may be the place of a string among those of its object, and counts with its relocation.
    if (program_.arch.read_addend != nullptr) {
      blanked_.assign(bytes.begin(), bytes.end());
      for (const Relocation& relocation : relocations) {
        const u64 at = std::min<u64>(relocation.offset - start, bytes.size());
        std::fill_n(blanked_.data() + at,
                    std::min(size_of(program_.arch.plain_formula(relocation.type).field), bytes.size() - at), 0);
      }
      bytes = blanked_;
    }
    add(hash_bytes(bytes));
    add({relocations.size()});
    for (const Relocation& relocation : relocations) {
      add({relocation.offset - start, relocation.type});
      add_target(relocation);
    }
  }

  [[nodiscard]] Referent find_referent(u32 symbol) const {
    const DefinedPlace place = place_of(program_, input_, symbol);
    if (const u32 use = input_.use_of(symbol); use != kNoUse) {
      const Use& entry = input_.uses[use];
      const Traits traits = program_.symbols[entry.symbol].traits;
      // A weak reference must not stand for a strong one, which is an error.
      const bool is_missing =
          entry.roles.has(Role::strong_reference) && !traits.has_any({Trait::defined, Trait::imported});
      if (place.input == nullptr || traits.has_any({Trait::preemptible, Trait::indirect}))
        return {is_missing ? Kind::missing_symbol : Kind::symbol, static_cast<u32>(entry.symbol)};
    }
    if (place.input == nullptr) return {Kind::constant, 0, {{}, object_.symbols()[symbol].value}};
    const u32 number = numbers_.of(place);
    if (nodes_.by_number[number] != FoldingNodes::kNone) return {Kind::node, nodes_.by_number[number], place};
    const ObjectFile& definer = *place.input->object;
    const bool merges = (definer.sections()[place.section].flags & (SHF_MERGE | SHF_WRITE | SHF_TLS)) == SHF_MERGE &&
                        place.input->is_live(place.section) && definer.relocations(place.section).empty() &&
                        default_output_of(definer, place.section) == SectionId::rodata;
    return {merges ? Kind::piece : Kind::section, number, place};
  }

  void add_target(const Relocation& relocation) {
    // Scanning reports it, in whichever section is left.
    if (relocation.symbol >= targets_.size()) return add({index_of(Kind::unknown)});
    Referent& target = targets_[relocation.symbol];
    if (target.kind == Kind::unknown) target = find_referent(relocation.symbol);
    if (program_.arch.plain_formula(relocation.type).term == Term::size) add({index_of(input_.id), relocation.symbol});
    if (target.kind == Kind::piece && add_piece(target.place, relocation)) return;
    if (target.kind == Kind::node) graph_.edges.push_back(target.which);
    add({index_of(target.kind), target.kind == Kind::node ? 0 : target.which, target.place.offset,
         static_cast<u64>(relocation.addend)});
  }

  // Strings and constants that will be merged count by their content. With a section's symbol the addend picks one.
  bool add_piece(const DefinedPlace& place, const Relocation& relocation) {
    const SectionHeader& header = place.input->object->sections()[place.section];
    const Bytes content = place.input->object->contents(place.section);
    const u64 step = object_.symbols()[relocation.symbol].type() == STT_SECTION ? relocation.addend : 0;
    const Extent piece = piece_around(content, header, place.offset + step);
    if (piece.size == 0) return false;
    add({UINT64_MAX, header.alignment, place.offset + step - piece.offset, relocation.addend - step});
    add(hash_bytes(content.subspan(piece.offset, piece.size)));
    return true;
  }

  const Program& program_;
  const SectionNumbers& numbers_;
  const FoldingNodes& nodes_;
  const OpenInput& input_;
  const ObjectFile& object_;
  std::vector<Referent> targets_;  // By symbol.
  std::vector<u64> words_;         // Of the current section.
  std::vector<u8> blanked_;
  ShapeGraph graph_;
};

}  // namespace

ShapeGraph describe_shapes(const Program& program, const SectionNumbers& numbers, const FoldingNodes& nodes) {
  const std::vector<const OpenInput*>& objects = numbers.objects();
  std::vector<ShapeGraph> parts(objects.size());
  program.workers.for_each(objects.size(),
                           [&](size_t i) { parts[i] = ShapeReader(program, numbers, nodes, *objects[i]).read(); });
  ShapeGraph graph;
  for (const ShapeGraph& part : parts) {
    for (const u32 end : std::span(part.first_edges).subspan(1)) graph.first_edges.push_back(graph.edges.size() + end);
    graph.shapes.insert(graph.shapes.end(), part.shapes.begin(), part.shapes.end());
    graph.edges.insert(graph.edges.end(), part.edges.begin(), part.edges.end());
  }
  return graph;
}

}  // namespace reweld

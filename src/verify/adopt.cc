#include "reweld/verify/adopt.h"

#include <algorithm>

#include "reweld/base/serialization.h"
#include "reweld/layout/steps.h"

namespace reweld {
namespace {

template <class... Parts>
[[noreturn]] void differs(const Parts&... parts) {
  throw Mismatch{concat("the placement is wrong: ", parts...)};
}

class Adopter {
 public:
  Adopter(const Program& program, const Store& store)
      : program_(program), store_(store), elf_class_(program.arch.elf_class) {
    stored_.load(store);
    RecordReader(store.get({Table::layout}))(layout_);
    placement_.inputs.resize(program.inputs.size());
    allocations_.resize(layout_.sections.size());
  }

  Placement adopt(const ProgramRecord& record, Bytes image) {
    if (!layout_.kind.serves(layout_kind_of(program_, true))) differs("it was made for another kind of output");
    for (const OpenInput* input : program_.rendered()) adopt_slots(*input);
    adopt_pools(image);
    adopt_runs();
    adopt_symbol_entries(record);
    build_dynamic_tables(program_, placement_);
    check_sizes();
    check_access();
    check_tiling();
    check_sections_are_disjoint();
    locate_symbols(program_, placement_);
    const Hash digest = layout_.digest;
    advance_digest(program_, layout_);
    if (layout_.inputs_digest != stored_.inputs_digest) differs("the build id was made from other inputs");
    layout_.digest = digest;
    return std::move(placement_);
  }

 private:
  struct Allocation {
    Extent extent;
    InputId input{};
    std::optional<SymbolId> symbol;
  };

  [[nodiscard]] std::string describe(const Allocation& allocation) const {
    if (allocation.symbol) return concat("the entry of ", program_.symbols.name(*allocation.symbol));
    return allocation.input == InputId::none ? "a hole or pool"
                                             : concat("a slot of ", program_.inputs.name_of(allocation.input));
  }

  void adopt_slots(const OpenInput& input) {
    const std::string name = program_.inputs.name_of(input.id);
    InputPlacement& placed = placement_[input.id] =
        list_contributions(program_, input, layout_, layout_.uses_pools[index_of(input.id)] != 0);
    assign_outputs(input, placed, layout_, [&](OutputSection& section, const SectionHeader&) {
      differs("section ", section.name, " cannot hold its part of ", name);
    });
    const std::span<const Slot> slots =
        store_.get_array<Slot>({Table::slots, static_cast<u32>(input.id), program_.inputs[input.id].content});
    if (slots.size() != placed.contributions.size())
      differs(name, " needs ", placed.contributions.size(), " slots and has ", slots.size());
    for (size_t i = 0; i < slots.size(); i++) {
      Contribution& part = placed.contributions[i];
      const Slot& slot = slots[i];
      const OutputSection& section = layout_[part.output];
      asked_access_[part.output] |= part.permissions;
      if (std::tie(slot.key, slot.content, slot.index, slot.output, slot.size, slot.permissions) !=
          std::tie(part.key, part.content, part.index, part.output, part.size, part.permissions)) {
        differs("the slot of ", name, " in section ", section.name, " was made for something else");
      }
      if (section.packing != Packing::slots || part.size == 0) continue;
      if (slot.capacity < part.size || !gap_rule(section.filler, elf_class_).allows(slot.capacity - part.size) ||
          (section.address + slot.offset) % part.alignment() != 0 ||
          (section.is_thread_local() && part.alignment() > layout_.thread_alignment())) {
        differs("the slot of ", name, " in section ", section.name, " is too small or misaligned");
      }
      part.offset = slot.offset;
      part.capacity = slot.capacity;
      allocations_[index_of(part.output)].push_back({{slot.offset, slot.capacity}, input.id});
    }
  }

  // Pooled pieces may outlive their users, so the pools are taken from the image and checked by their hashes.
  void adopt_pools(Bytes image) {
    std::vector<Bytes> contents;
    for (const Pool& pool : layout_.pools) {
      const u64 offset = layout_[pool.section].offset + pool.extent.offset;
      if (offset + pool.extent.size > image.size() ||
          hash_bytes(image.subspan(offset, pool.extent.size)) != pool.content) {
        throw Mismatch{concat("the merged strings or constants in section ", layout_[pool.section].name,
                              " differ from their hash")};
      }
      contents.push_back(image.subspan(offset, pool.extent.size));
      allocations_[index_of(pool.section)].push_back({pool.extent});
    }
    fill_pools(program_, placement_, contents);
    if (!std::ranges::equal(layout_.pools, stored_.pools, {}, &Pool::extent, &Pool::extent))
      differs("a string or constant is missing from its pool");
  }

  void adopt_runs() {
    std::map<SectionId, RunList> needed;
    for (const OpenInput* input : program_.rendered()) {
      for (const auto& [id, run] : form_runs(program_, *input, placement_[input->id], layout_))
        needed[id].push_back(run);
    }
    for (const SectionId id : layout_.ids()) {
      const OutputSection& section = layout_[id];
      if (section.packing != Packing::dense && section.packing != Packing::chain) continue;
      RunList& runs = needed[id];
      const RunList& stored = stored_.runs(id);
      if (runs.size() != stored.size())
        differs("section ", section.name, " needs ", runs.size(), " runs and has ", stored.size());
      section.packing == Packing::dense ? static_cast<void>(pack_densely(program_, runs)) : order_like(runs, stored);
      for (size_t i = 0; i < runs.size(); i++) {
        runs[i].edited = stored[i].edited;
        const bool overlaps = i + 1 < runs.size() && runs[i + 1].extent.offset < runs[i].extent.end();
        if (runs[i] != stored[i] || overlaps ||
            (section.packing == Packing::chain && !gap_rule(section.filler, elf_class_).allows(gap_behind(runs, i)))) {
          differs("the run of ", program_.inputs.name_of(runs[i].input), " in section ", section.name,
                  " is out of place");
        }
      }
      if (section.size != (runs.empty() ? 0 : runs.back().extent.end()) ||
          (!runs.empty() && runs[0].extent.offset != 0)) {
        differs("section ", section.name, " does not begin and end with its runs");
      }
      layout_.set_runs(id, std::move(runs));
    }
    settle_in_runs(program_, placement_, layout_.ids());
  }

  static void order_like(RunList& runs, const RunList& stored) {
    std::map<InputId, u64> offsets;
    for (const Run& run : stored) offsets[run.input] = run.extent.offset;
    for (Run& run : runs) run.extent.offset = offsets[run.input];
    std::ranges::sort(runs, {}, &Run::extent);
  }

  // The fresh table numbers its symbols differently, so they are matched by name.
  void adopt_symbol_entries(const ProgramRecord& record) {
    SymbolTable names;
    names.attach(store_, record.symbols);
    layout_.symbols.grow_to(program_.symbols.size());
    layout_.plt_symbols.grow_to(stored_.plt_symbols.size());
    layout_.symtab_symbols.grow_to(stored_.symtab_symbols.size());
    std::vector<SymbolPlace> adopted(program_.symbols.size());
    size_t indexed = 0;
    for (u32 index = 0; index < adopted.size(); index++) {
      const SymbolId id{index};
      const std::optional<SymbolId> old = names.find(program_.symbols[id].name_hash);
      if (!old) differs("symbol ", program_.symbols.name(id), " is not in the database");
      const SymbolPlace& stored = stored_[*old];
      SymbolPlace& place = adopted[index];
      place = {.got_entries = stored.got_entries,
               .got = stored.got,
               .relocations = stored.relocations,
               .plt = stored.plt,
               .symtab = stored.symtab,
               .symtab_name = stored.symtab_name,
               .relocation_count = stored.relocation_count};
      layout_.symbols.set(index, place);
      indexed += adopt_index(id, *old, place.plt, stored_.plt_symbols, layout_.plt_symbols) +
                 adopt_index(id, *old, place.symtab, stored_.symtab_symbols, layout_.symtab_symbols);
      add_entries(id, place);
    }
    if (indexed != layout_.plt_symbols.size() + layout_.symtab_symbols.size())
      differs("section .plt or .symtab has an entry for a symbol that is gone");
    // This changes nothing if every symbol has exactly the entries that it needs.
    update_symbol_entries(program_, placement_);
    for (u32 index = 0; index < adopted.size(); index++) {
      if (layout_.symbols[index] != adopted[index])
        differs("symbol ", program_.symbols.name(SymbolId{index}), " has other table entries than it needs");
    }
  }

  size_t adopt_index(SymbolId id, SymbolId old, u32 index, const PagedVector<SymbolId>& stored,
                     PagedVector<SymbolId>& table) const {
    if (index == 0) return 0;
    if (index > stored.size() || stored[index - 1] != old)
      differs("symbol ", program_.symbols.name(id), " has another symbol's table entry");
    table.edit(index - 1) = id;
    return 1;
  }

  void add_entries(SymbolId id, const SymbolPlace& place) {
    auto add = [&](SectionId section, u64 offset, u64 size) {
      if (size != 0) allocations_[index_of(section)].push_back({{offset, size}, InputId::none, id});
    };
    add(SectionId::got, place.got, got_word_count(place.got_entries) * elf_class_.word_size());
    add(SectionId::dynamic_relocations, place.relocations, place.relocation_count * elf_class_.relocation_size());
    add(SectionId::symbol_strings, place.symtab_name, place.symtab != 0 ? program_.symbols[id].name_size + 1 : 0);
  }

  void check_sizes() {
    u64 frame_count = 0;
    for (const OpenInput* input : program_.rendered()) frame_count += count_frames(*input);
    size_tables(program_, placement_, frame_count);
    size_section_tables(program_, layout_);
    for (const SectionId id : layout_.ids()) {
      const OutputSection& section = layout_[id];
      if (section.size != stored_[id].size)
        differs("section ", section.name, " needs ", section.size, " bytes and has ", stored_[id].size);
      if (section.present && section.visible_size() > section.capacity)
        differs("section ", section.name, " exceeds its capacity");
    }
  }

  void check_access() {
    for (const SectionId id : layout_.ids()) {
      if (layout_[id].size != 0 && (layout_[id].flags & kAccessFlags) != (inherent_access_of(id) | asked_access_[id]))
        differs("section ", layout_[id].name, " has other permissions than its inputs ask for");
    }
  }

  // Slots, entries, pools and holes must cover each section exactly once.
  void check_tiling() {
    const std::vector<OutputSection> empty = known_sections(program_, layout_.kind);
    for (const SectionId id : layout_.ids()) {
      const OutputSection& section = layout_[id];
      if (section.packing != Packing::slots) continue;
      std::vector<Allocation>& allocations = allocations_[index_of(id)];
      for (const Extent hole : section.holes) allocations.push_back({hole});
      std::ranges::sort(allocations, {}, &Allocation::extent);
      u64 end = empty[index_of(id)].size;
      for (const Allocation& allocation : allocations) {
        if (allocation.extent.offset != end)
          differs("in section ", section.name, ", ", describe(allocation),
                  allocation.extent.offset < end ? " overlaps its neighbour" : " follows space that nothing owns");
        end = allocation.extent.end();
      }
      if (end != section.size) differs("section ", section.name, " does not end with its last slot");
    }
  }

  void check_sections_are_disjoint() const {
    std::vector<std::pair<Extent, std::string_view>> extents;
    for (const OutputSection& section : layout_.sections) {
      if (section.present && section.is_in_file() && section.capacity != 0)
        extents.push_back({{section.offset, section.capacity}, section.name});
    }
    std::ranges::sort(extents);
    for (size_t i = 0; i < extents.size(); i++) {
      if (extents[i].first.end() > (i + 1 == extents.size() ? layout_.file_size : extents[i + 1].first.offset))
        differs("section ", extents[i].second, " overlaps what follows it");
    }
  }

  const Program& program_;
  const Store& store_;
  ElfClass elf_class_;
  Layout stored_;
  Placement placement_;
  Layout& layout_ = placement_.layout;
  std::vector<std::vector<Allocation>> allocations_;  // By section.
  std::map<SectionId, u64> asked_access_;
};

}  // namespace

Placement adopt_placement(const Program& program, const Store& store, const ProgramRecord& record, Bytes image) {
  return Adopter(program, store).adopt(record, image);
}

}  // namespace reweld

#include "reweld/verify/recorded_mode.h"

#include <algorithm>

#include "reweld/base/serialization.h"
#include "reweld/layout/steps.h"
#include "reweld/synthetic/synthetic.h"

namespace reweld {
namespace {

template <class... Parts>
[[noreturn]] void differs(const Parts&... parts) {
  throw Mismatch{concat("the placement is wrong: ", parts...)};
}

class RecordedMode final : public Mode {
 public:
  RecordedMode(const Program& program, Placement& placement, const Store& store, const ProgramRecord& record,
               Bytes image, const UseReplay& use)
      : program_(program),
        placement_(placement),
        store_(store),
        record_(record),
        image_(image),
        use_(use),
        elf_class_(program.arch.elf_class) {
    stored_.load(store);
    allocations_.resize(stored_.sections.size());
  }

  LastLink last_link() override { return {&store_, image_}; }

  Layout start(const Program& /*program*/) override {
    if (!stored_.kind.serves(layout_kind_of(program_, true))) differs("it was made for another kind of output");
    Layout layout;
    RecordReader(store_.get({Table::layout}))(layout);
    layout.thunks.attach(store_);
    return layout;
  }

  void admit(Layout& /*layout*/, OutputSection& section, const SectionHeader& /*input*/) override {
    differs("section ", section.name, " cannot hold a part of an input");
  }

  std::vector<InputId> place_contributions(const Program& /*program*/, Placement& /*placement*/) override {
    for (const OpenInput* input : program_.rendered()) adopt_slots(*input);
    adopt_pools(image_);
    adopt_runs();
    adopt_islands();
    adopt_symbol_entries();
    return {};
  }

  void place_sections(const Program& /*program*/, Placement& /*placement*/) override {
    check_symbol_entries();
    check_sizes();
    check_access();
    check_tiling();
    check_sections_are_disjoint();
  }

  bool place_thunks(const Program& /*program*/, Placement& /*placement*/,
                    std::span<const FarBranch> branches) override {
    add_thunks(program_, placement_, branches);
    if (!placement_.changed_thunks.empty())
      differs("the thunk to ", hex(raw(placement_.changed_thunks.front().second.target)),
              " is missing or leads elsewhere");
    return true;
  }

  void write(Placement& /*placement*/, const Render& render) override {
    if (layout_.inputs_digest != stored_.inputs_digest) differs("the build id was made from other inputs");
    layout_.digest = stored_.digest;
    use_({program_, placement_, render, store_, record_, image_});
  }

 private:
  struct Allocation {
    SectionExtent extent;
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
    InputPlacement& placed = placement_[input.id];
    const std::span<const Slot> slots =
        store_.get_array<Slot>({Table::slots, static_cast<u32>(input.id), program_.inputs[input.id].content});
    if (slots.size() != placed.contributions.size())
      differs(name, " needs ", placed.contributions.size(), " slots and has ", slots.size());
    for (size_t i = 0; i < slots.size(); i++) {
      Contribution& part = placed.contributions[i];
      const Slot& slot = slots[i];
      const OutputSection& section = layout_[part.output];
      asked_access_[part.output] |= part.permissions;
      if (std::tuple(slot.key, slot.content, slot.index, SectionId{slot.output}, slot.size, slot.permissions) !=
          std::tie(part.key, part.content, part.index, part.output, part.size, part.permissions)) {
        differs("the slot of ", name, " in section ", section.name, " was made for something else");
      }
      if (section.packing != Packing::slots || part.size == 0) continue;
      if (slot.capacity < part.size || !gap_rule(section.filler, elf_class_).allows(slot.capacity - part.size) ||
          !is_aligned(section.address + slot.offset, part.alignment()) ||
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
      const u64 offset = raw(layout_[pool.section].offset + pool.extent.offset);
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

  void adopt_islands() {
    for (u32 i = 0; i < layout_.thunks.islands.size(); i++) {
      const Island& island = layout_.thunks.islands[i];
      if (layout_.thunks.of(i).size() != island.thunk_count ||
          room_for_thunks(program_.arch, island.thunk_count) > island.extent.size)
        differs("the thunks in section ", layout_[island.section].name, " do not fit their island");
      allocations_[index_of(island.section)].push_back({island.extent});
    }
  }

  void adopt_runs() {
    NewRuns needed = form_runs(program_, placement_);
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
      if (section.size != (runs.empty() ? 0 : raw(runs.back().extent.end())) ||
          (!runs.empty() && runs[0].extent.offset != SectionOffset{})) {
        differs("section ", section.name, " does not begin and end with its runs");
      }
      layout_.set_runs(id, std::move(runs));
    }
    settle_in_runs(program_, placement_, layout_.ids());
  }

  static void order_like(RunList& runs, const RunList& stored) {
    std::map<InputId, SectionOffset> offsets;
    for (const Run& run : stored) offsets[run.input] = run.extent.offset;
    for (Run& run : runs) run.extent.offset = offsets[run.input];
    std::ranges::sort(runs, {}, &Run::extent);
  }

  // The fresh table numbers its symbols differently, so they are matched by name.
  void adopt_symbol_entries() {
    SymbolTable names;
    names.attach(store_, record_.symbols);
    layout_.plt_symbols.grow_to(stored_.plt_symbols.size());
    layout_.symtab_symbols.grow_to(stored_.symtab_symbols.size());
    layout_.dynamic_symbols.grow_to(stored_.dynamic_symbols.size());
    adopted_.resize(program_.symbols.size());
    size_t indexed = 0;
    for (u32 index = 0; index < adopted_.size(); index++) {
      const SymbolId id{index};
      const std::optional<SymbolId> old = names.find(program_.symbols[id].name_hash);
      if (!old) differs("symbol ", program_.symbols.name(id), " is not in the database");
      const SymbolPlace& stored = stored_[*old];
      SymbolPlace& place = adopted_[index];
      place = {.got_entries = stored.got_entries,
               .got = stored.got,
               .relocations = stored.relocations,
               .symtab_name = stored.symtab_name,
               .plt = stored.plt,
               .symtab = stored.symtab,
               .dynamic = stored.dynamic,
               .relocation_count = stored.relocation_count};
      layout_.symbols.set(index, place);
      indexed += adopt_index(id, *old, place.plt, stored_.plt_symbols, layout_.plt_symbols) +
                 adopt_index(id, *old, place.symtab, stored_.symtab_symbols, layout_.symtab_symbols) +
                 adopt_index(id, *old, place.dynamic, stored_.dynamic_symbols, layout_.dynamic_symbols);
      add_entries(id, place);
    }
    if (indexed != layout_.plt_symbols.size() + layout_.symtab_symbols.size() + layout_.dynamic_symbols.size())
      differs("section .plt, .dynsym or .symtab has an entry for a symbol that is gone");
  }

  // Updating the entries has changed nothing if every symbol had exactly those that it needs.
  void check_symbol_entries() const {
    for (u32 index = 0; index < adopted_.size(); index++) {
      if (layout_.symbols[index] != adopted_[index])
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
    auto add = [&](SectionId section, ShortOffset offset, u64 size) {
      if (size != 0) allocations_[index_of(section)].push_back({{*offset, size}, InputId::none, id});
    };
    add(SectionId::got, place.got, got_word_count(place.got_entries) * elf_class_.word_size());
    add(SectionId::dynamic_relocations, place.relocations, place.relocation_count * elf_class_.relocation_size());
    add(SectionId::symbol_strings, place.symtab_name, place.symtab != 0 ? program_.symbols[id].name_size + 1 : 0);
  }

  void check_sizes() {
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
      if (layout_[id].access_matters() &&
          (layout_[id].flags & kAccessFlags) != (inherent_access_of(layout_, id) | asked_access_[id]))
        differs("section ", layout_[id].name, " has other permissions than its inputs ask for");
    }
  }

  // Slots, entries, pools and holes must cover each section exactly once.
  void check_tiling() {
    const Layout empty = empty_layout(program_, layout_.kind);
    for (const SectionId id : layout_.ids()) {
      const OutputSection& section = layout_[id];
      if (section.packing != Packing::slots) continue;
      std::vector<Allocation>& allocations = allocations_[index_of(id)];
      for (const SectionExtent hole : section.holes) allocations.push_back({hole});
      std::ranges::sort(allocations, {}, &Allocation::extent);
      SectionOffset end = empty[id].end();
      for (const Allocation& allocation : allocations) {
        if (allocation.extent.offset != end)
          differs("in section ", section.name, ", ", describe(allocation),
                  allocation.extent.offset < end ? " overlaps its neighbour" : " follows space that nothing owns");
        end = allocation.extent.end();
      }
      if (end != section.end()) differs("section ", section.name, " does not end with its last slot");
    }
  }

  void check_sections_are_disjoint() const {
    std::vector<std::pair<Extent, std::string_view>> extents;
    for (const OutputSection& section : layout_.sections) {
      if (section.present && section.is_in_file() && section.capacity != 0)
        extents.push_back({{raw(section.offset), section.capacity}, section.name});
    }
    std::ranges::sort(extents);
    for (size_t i = 0; i < extents.size(); i++) {
      if (extents[i].first.end() > (i + 1 == extents.size() ? layout_.file_size : extents[i + 1].first.offset))
        differs("section ", extents[i].second, " overlaps what follows it");
    }
  }

  const Program& program_;
  Placement& placement_;
  Layout& layout_ = placement_.layout;
  const Store& store_;
  const ProgramRecord& record_;
  Bytes image_;
  const UseReplay& use_;
  ElfClass elf_class_;
  Layout stored_;
  std::vector<SymbolPlace> adopted_;
  std::vector<std::vector<Allocation>> allocations_;  // By section.
  std::map<SectionId, u64> asked_access_;
};

}  // namespace

void run_steps_as_recorded(Program& program, const Store& store, const ProgramRecord& record, Bytes image,
                           Diagnostics& diagnostics, const UseReplay& use) {
  Placement placement;
  RecordedMode mode(program, placement, store, record, image, use);
  TimeTrace trace;
  run_steps(program, placement, mode, diagnostics, trace);
}

}  // namespace reweld

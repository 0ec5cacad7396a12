// The address of each global symbol.
#include <algorithm>
#include <mutex>

#include "reweld/layout/steps.h"
#include "reweld/resolve/linker_symbols.h"

namespace reweld {
namespace {

Location start_of(const Layout& layout, SectionId id) { return {id, layout[id].address}; }
Location end_of(const Layout& layout, SectionId id) { return {id, layout[id].address + layout[id].visible_size()}; }

Location end_of_last(const Layout& layout, auto predicate) {
  Location last = end_of(layout, SectionId::file_header);
  for (const SectionId id : layout.ids()) {
    const OutputSection& section = layout[id];
    if (section.present && section.has_header && section.is_allocated() && predicate(section) &&
        end_of(layout, id).address >= last.address)
      last = end_of(layout, id);
  }
  return last;
}

// Code adds module offsets to this. In an executable those have been relaxed to offsets from the thread pointer.
Location module_base(const Program& program, const Layout& layout) {
  const AddressRange block = layout.thread_block();
  if (program.options.is_shared_library()) return {SectionId::tdata, block.start};
  return {SectionId::tdata, program.arch.thread_pointer(block, layout.thread_alignment())};
}

Location locate_boundary(const Program& program, const Layout& layout, Boundary boundary) {
  auto is_data = [&](const OutputSection& section) {
    return (section.flags & program.arch.large_flag) == 0 && !section.is_thread_local();
  };
  switch (boundary) {
    case Boundary::image_start: return start_of(layout, SectionId::file_header);
    case Boundary::code_end:
      return end_of_last(layout, [](const OutputSection& section) { return (section.flags & SHF_EXECINSTR) != 0; });
    case Boundary::data_end:
      return end_of_last(layout,
                         [&](const OutputSection& section) { return is_data(section) && section.is_in_file(); });
    case Boundary::bss_start:
      return layout[SectionId::bss].present ? start_of(layout, SectionId::bss)
                                            : locate_boundary(program, layout, Boundary::data_end);
    case Boundary::image_end:
      return end_of_last(layout, [](const OutputSection& section) { return !section.is_thread_local(); });
    case Boundary::got_base: return start_of(layout, got_base_section(program.arch));
    case Boundary::dynamic: return start_of(layout, SectionId::dynamic);
    case Boundary::frame_index: return start_of(layout, SectionId::frame_index);
    case Boundary::thread_block: return module_base(program, layout);
    case Boundary::preinit_start: return start_of(layout, SectionId::preinit_array);
    case Boundary::preinit_end: return end_of(layout, SectionId::preinit_array);
    case Boundary::init_start: return start_of(layout, SectionId::init_array);
    case Boundary::init_end: return end_of(layout, SectionId::init_array);
    case Boundary::fini_start: return start_of(layout, SectionId::fini_array);
    case Boundary::fini_end: return end_of(layout, SectionId::fini_array);
    case Boundary::indirect_start: return start_of(layout, SectionId::plt_relocations);
    case Boundary::indirect_end:  // With a dynamic section, start-up code finds the relocations through that.
      return program.is_dynamic ? start_of(layout, SectionId::plt_relocations)
                                : end_of(layout, SectionId::plt_relocations);
  }
  return {};
}

class Locator {
 public:
  Locator(const Program& program, Placement& placement)
      : program_(program), symbols_(program.symbols), placement_(placement), layout_(placement.layout) {}

  void run() {
    const std::vector<const OpenInput*> inputs = program_.rendered();
    program_.workers.for_each(inputs.size(), [&](size_t i) { locate_definitions(*inputs[i]); });
    symbols_.for_each_touched(program_.workers, [&](SymbolId id) {
      if (!symbols_[id].is(Trait::defined) && !symbols_[id].copied) set(id, {});
    });
    // The value of a closed input's symbol stays, but its PLT entry may have come, gone or moved.
    for (const SymbolId id : std::vector(placement_.stale_symbols)) set(id, {layout_[id].section, layout_[id].value});
    locate_section_boundaries();
    locate_linker_symbols(*program_.find_open(InputId::linker));
  }

 private:
  void set(SymbolId id, Location location) {
    SymbolPlace place = layout_[id];
    place.section = location.section;
    place.value = location.address;
    place.address = layout_.address_for_references(symbols_[id], place);
    if (place == layout_[id]) return;
    if (program_.previous != nullptr) {
      const std::lock_guard lock(mutex_);
      placement_.stale_symbols.push_back(id);
      if (place.address != layout_[id].address) placement_.moved_symbols.push_back(id);
    }
    layout_.symbols.edit(index_of(id)) = place;
  }

  void locate_definitions(const OpenInput& input) {
    const InputPlacement& placed = placement_[input.id];
    for (const Contribution& contribution : placed.contributions) {
      const Location location{contribution.output, placement_.address_of(contribution)};
      if (contribution.content == Content::common) set(input.uses[contribution.index].symbol, location);
      if (contribution.content != Content::copy) continue;
      for (const u32 use : input.copies[contribution.index].uses) set(input.uses[use].symbol, location);
    }
    if (!input.object) return;
    for (u32 use = 0; use < input.uses.size(); use++) {
      if (input.origins[use] == kNoUse || !program_.wins(input, use)) continue;
      const ElfSymbol& symbol = input.object->symbols()[input.origins[use]];
      if (symbol.is_common()) continue;
      set(input.uses[use].symbol,
          symbol.is_absolute() ? Location{SectionId::none, Address{symbol.value}}
                               : placement_.locate(input, input.object->section_of(input.origins[use]), symbol.value));
    }
  }

  void locate_section_boundaries() {
    auto set_if_provided = [&](std::string_view prefix, SectionId section, Location location) {
      const std::optional<SymbolId> id = symbols_.find(concat(prefix, layout_[section].name));
      if (!id || !symbols_[*id].is(Trait::provided) || symbols_[*id].winner == InputId::linker) return;
      // A patch keeps the header of a section whose last part was collected, and a full link has no such section.
      const bool is_gone =
          layout_.kind.padded && layout_[section].packing == Packing::dense && layout_.runs(section).empty();
      set(*id, is_gone ? Location{} : location);
    };
    for (const SectionId id : layout_.ids()) {
      if (!is_c_identifier(layout_[id].name)) continue;
      set_if_provided(kSectionStartPrefix, id, start_of(layout_, id));
      set_if_provided(kSectionStopPrefix, id, end_of(layout_, id));
    }
  }

  void locate_linker_symbols(const OpenInput& linker) {
    std::map<SymbolId, Location> places;
    for (u32 use = 0; use < linker.uses.size(); use++) {
      if (program_.wins(linker, use)) places[linker.uses[use].symbol] = {};
    }
    for (const LinkerSymbol& known : linker_symbols(program_.arch)) {
      const std::optional<SymbolId> id = symbols_.find(known.name);
      if (id && places.contains(*id)) places[*id] = locate_boundary(program_, layout_, known.boundary);
    }
    // Assignments may read the others, and set their own symbols once they have.
    for (const auto& [id, location] : places) {
      if (!symbols_[id].definition.traits.has(Trait::assigned)) set(id, location);
    }
    if (program_.options.script_only_assigns) placement_.assigned = evaluate_assignments(program_, placement_);
    for (const auto& [id, location] : placement_.assigned) set(id, location);
  }

  const Program& program_;
  const SymbolTable& symbols_;
  Placement& placement_;
  Layout& layout_;
  std::mutex mutex_;
};

}  // namespace

Location Placement::locate(const OpenInput& input, u32 section, u64 offset) const {
  // crtbegin.o marks the start of the frames with an empty section, and a static program's unwinder walks from there.
  if (input.states[section] == SectionState::frames) return {SectionId::frames, layout[SectionId::frames].address};
  const InputPlacement& placed = (*this)[input.id];
  const Contribution* contribution = placed.of_section(section);
  if (contribution == nullptr)
    return input.is_folded(section) ? locate(*input.twins[section].input, input.twins[section].section, offset)
                                    : Location{};
  if (contribution->content != Content::pooled_section)
    return {contribution->output, address_of(*contribution) + offset};
  const PooledSection& pooled = placed.pooled[contribution->pooled];
  return {contribution->output, layout[contribution->output].address + layout.pools[pooled.pool].extent.offset +
                                    pooled.offset_in_pool(offset)};
}

void locate_symbols(const Program& program, Placement& placement) {
  Locator(program, placement).run();
  for (std::vector<SymbolId>* ids : {&placement.stale_symbols, &placement.moved_symbols}) {
    std::ranges::stable_sort(*ids);  // It profits from what order there is.
    ids->erase(std::unique(ids->begin(), ids->end()), ids->end());
  }
}

}  // namespace reweld

// The address of each global symbol.
#include <algorithm>
#include <mutex>

#include "reweld/layout/steps.h"
#include "reweld/resolve/linker_symbols.h"

namespace reweld {
namespace {

class Boundaries {
 public:
  Boundaries(const Program& program, const Layout& layout) : program_(program), layout_(layout) {}

  [[nodiscard]] Location start_of(SectionId id) const { return {id, layout_[id].address}; }
  [[nodiscard]] Location end_of(SectionId id) const { return {id, layout_[id].address + layout_[id].visible_size()}; }

  [[nodiscard]] Location locate(Boundary boundary) const {
    auto is_data = [&](const OutputSection& section) {
      return (section.flags & program_.arch.large_flag) == 0 && !section.is_thread_local();
    };
    switch (boundary) {
      case Boundary::image_start: return start_of(SectionId::file_header);
      case Boundary::code_end:
        return end_of_last([](const OutputSection& section) { return (section.flags & SHF_EXECINSTR) != 0; });
      case Boundary::data_end:
        return end_of_last([&](const OutputSection& section) { return is_data(section) && section.is_in_file(); });
      case Boundary::bss_start:
        return layout_[SectionId::bss].present ? start_of(SectionId::bss) : locate(Boundary::data_end);
      case Boundary::image_end:
        return end_of_last([](const OutputSection& section) { return !section.is_thread_local(); });
      case Boundary::got_base: return start_of(got_base_section(program_.arch));
      case Boundary::dynamic: return start_of(SectionId::dynamic);
      case Boundary::frame_index: return start_of(SectionId::frame_index);
      case Boundary::thread_block: return module_base();
      case Boundary::preinit_start: return start_of(SectionId::preinit_array);
      case Boundary::preinit_end: return end_of(SectionId::preinit_array);
      case Boundary::init_start: return start_of(SectionId::init_array);
      case Boundary::init_end: return end_of(SectionId::init_array);
      case Boundary::fini_start: return start_of(SectionId::fini_array);
      case Boundary::fini_end: return end_of(SectionId::fini_array);
      case Boundary::indirect_start: return start_of(SectionId::plt_relocations);
      case Boundary::indirect_end:  // With a dynamic section, start-up code finds the relocations through that.
        return program_.is_dynamic ? start_of(SectionId::plt_relocations) : end_of(SectionId::plt_relocations);
    }
    return {};
  }

 private:
  template <class Predicate>
  [[nodiscard]] Location end_of_last(Predicate predicate) const {
    Location last = end_of(SectionId::file_header);
    for (const SectionId id : layout_.ids()) {
      const OutputSection& section = layout_[id];
      if (section.present && section.has_header && section.is_allocated() && predicate(section) &&
          end_of(id).address >= last.address)
        last = end_of(id);
    }
    return last;
  }

  // Code adds module offsets to this. In an executable those have been relaxed to offsets from the thread pointer.
  [[nodiscard]] Location module_base() const {
    const AddressRange block = layout_.thread_block();
    return {SectionId::tdata, program_.options.is_shared_library()
                                  ? block.start
                                  : program_.arch.thread_pointer(block, layout_.thread_alignment())};
  }

  const Program& program_;
  const Layout& layout_;
};

class Locator {
 public:
  Locator(const Program& program, Placement& placement)
      : program_(program),
        symbols_(program.symbols),
        placement_(placement),
        layout_(placement.layout),
        boundaries_(program, layout_) {}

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
      if (id && symbols_[*id].is(Trait::provided) && symbols_[*id].winner != InputId::linker) set(*id, location);
    };
    for (const SectionId id : layout_.ids()) {
      if (!is_c_identifier(layout_[id].name)) continue;
      set_if_provided(kSectionStartPrefix, id, boundaries_.start_of(id));
      set_if_provided(kSectionStopPrefix, id, boundaries_.end_of(id));
    }
  }

  void locate_linker_symbols(const OpenInput& linker) {
    std::map<SymbolId, Location> places;
    for (u32 use = 0; use < linker.uses.size(); use++) {
      if (program_.wins(linker, use)) places[linker.uses[use].symbol] = {};
    }
    for (const LinkerSymbol& known : linker_symbols(program_.arch)) {
      const std::optional<SymbolId> id = symbols_.find(known.name);
      if (id && places.contains(*id)) places[*id] = boundaries_.locate(known.boundary);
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
  Boundaries boundaries_;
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

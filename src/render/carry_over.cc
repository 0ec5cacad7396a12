// What a patch takes over from the old image without reading the inputs that it came from.

#include "reweld/render/render.h"

namespace reweld {
namespace {

class Carrier {
 public:
  explicit Carrier(const Output& output) : output_(output), layout_(output.layout) {}

  void run() {
    for (const SectionId id : layout_.ids()) {
      if (has_moved(id)) output_.image.region(output_.old_section(id).offset, output_.old_section(id).visible_size());
    }
    for (const SectionId id : layout_.ids()) {
      if (!layout_[id].present || !layout_[id].is_in_file()) continue;
      if (has_moved(id)) copy(id, {{}, std::min(output_.old_section(id).size, layout_[id].size)}, {});
      if (layout_[id].packing == Packing::dense && layout_.has_new_runs(id)) shift_runs(id);
    }
    list_new_dynamic_indices();
    if (!shifts_.empty()) mend_relocations(SectionId::relative_relocations);
    for (const SectionId id :
         {SectionId::dynamic_relocations, SectionId::resolving_relocations, SectionId::plt_relocations})
      mend_relocations(id);
  }

 private:
  [[nodiscard]] bool has_moved(SectionId id) const {
    return layout_[id].is_in_file() && !layout_[id].is_allocated() &&
           layout_[id].offset != output_.old_section(id).offset;
  }

  void copy(SectionId id, SectionExtent to, SectionOffset from) const {
    copy_bytes(output_.region(id, to).data(),
               output_.old_image.subspan(raw(output_.old_section(id).offset + from), to.size));
  }

  void shift_runs(SectionId id) {
    std::map<std::pair<InputId, u32>, SectionOffset> old_offsets;
    for (const Run& run : output_.old_layout.runs(id)) old_offsets[{run.input, run.priority}] = run.extent.offset;
    for (const Run& run : layout_.runs(id)) {
      const SectionOffset from = old_offsets[{run.input, run.priority}];
      if (output_.program.find_open(run.input) != nullptr || from == run.extent.offset) continue;
      copy(id, run.extent, from);
      if (layout_[id].is_allocated() && run.extent.size != 0)
        shifts_[layout_[id].address + from + run.extent.size] = {run.extent.size, run.extent.offset - from};
    }
  }

  void list_new_dynamic_indices() {
    if (!output_.placement.has_new_dynamic_symbols) return;
    const PagedVector<DynamicPlace>& old = output_.old_layout.dynamic_places;
    new_indices_.resize(old.size() + 1);
    for (size_t i = 0; i < old.size(); i++) {
      const SymbolId id = old[i].facts.symbol;
      const bool stayed = i < layout_.dynamic_places.size() && layout_.dynamic_places[i].facts.symbol == id;
      new_indices_[old[i].index] = stayed ? layout_.dynamic_places[i].index : layout_.dynamic_index(id);
    }
  }

  // One flat pass, for the symbols whose numbers changed and the runs that shifted.
  void mend_relocations(SectionId id) {
    if (new_indices_.empty() && shifts_.empty()) return;
    const ElfClass elf_class = output_.program.arch.elf_class;
    const OutputSection& table = output_.old_section(id);
    const Address shifted_start = shifts_.empty() ? Address{} : shifts_.begin()->first - shifts_.begin()->second.size;
    const Address shifted_end = shifts_.empty() ? Address{} : shifts_.rbegin()->first;
    for (FileOffset at = table.offset; at < table.offset + table.size; at += table.entry_size) {
      const Relocation old = elf_class.read_relocation(&output_.old_image[raw(at)]);
      Relocation relocation = old;
      if (!new_indices_.empty()) relocation.symbol = new_indices_[old.symbol];
      if (const Address place{old.offset}; place >= shifted_start && place < shifted_end) {
        const auto& [end, shift] = *shifts_.upper_bound(place);
        if (end - place <= shift.size) relocation.offset += shift.distance;
      }
      if (relocation.symbol != old.symbol || relocation.offset != old.offset)
        elf_class.write(output_.image.region(at, table.entry_size).data(), relocation);
    }
  }

  struct Shift {
    u64 size;
    u64 distance;
  };

  const Output& output_;
  const Layout& layout_;
  std::map<Address, Shift> shifts_;  // By the old address of the run's end.
  std::vector<u32> new_indices_;     // By old index, if .dynsym changed.
};

}  // namespace

const OutputSection& Output::old_section(SectionId id) const {
  return index_of(id) < old_layout.sections.size() && old_layout[id].present ? old_layout[id] : layout[SectionId::none];
}

void carry_over(const Output& output) {
  if (!output.old_image.empty()) Carrier(output).run();
}

}  // namespace reweld

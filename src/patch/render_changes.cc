// The order matters, since later writes count: first what is carried over from the old image, then filler, then
// whatever is rendered anew.
#include <algorithm>

#include "reweld/errors/errors.h"
#include "reweld/patch/patch.h"
#include "reweld/render/chain_gaps.h"

namespace reweld {
namespace {

class ChangeRenderer {
 public:
  ChangeRenderer(const Program& program, const Placement& placement, const Layout& before, Bytes old_image,
                 Image& image)
      : program_(program),
        placement_(placement),
        layout_(placement.layout),
        before_(before),
        old_image_(old_image),
        image_(image) {}

  Rendering render() {
    for (const SectionId id : layout_.ids()) {
      if (has_moved(id)) image_.region(old_section(id).offset, old_section(id).visible_size());
    }
    for (const SectionId id : layout_.ids()) {
      if (layout_[id].present && layout_[id].is_in_file()) carry_over(id);
    }
    if (!shifts_.empty()) mend_relocations(SectionId::relative_relocations);
    mend_relocations(SectionId::dynamic_relocations);
    mend_relocations(SectionId::resolving_relocations);
    mend_relocations(SectionId::plt_relocations);
    for (const SectionId id : layout_.ids()) {
      if (layout_[id].present && layout_[id].is_in_file()) fill_freed_space(id);
    }

    Problems problems;
    Diagnostics unused;
    Rendering rendering = render_inputs(program_, placement_, image_, problems);
    stop_if_any(problems, program_, unused);
    rewrite_sites(program_, placement_, image_);
    rewrite_size_sites(program_, layout_, rendering.size_users, image_);
    for (const SectionId id : layout_.ids()) {
      if (may_have_other_gaps(id)) cover_changed_gaps(id);
    }
    const Evaluator evaluator(program_, layout_);
    for (const SymbolId id : placement_.stale_symbols) render_symbol_entries(program_, layout_, evaluator, id, image_);
    render_dynamic_tables(program_, placement_, image_);
    patch_frame_index(program_, layout_, before_, rendering, old_image_, image_);
    render_headers(program_, layout_, image_, 0);
    return rendering;
  }

 private:
  [[nodiscard]] const OutputSection& old_section(SectionId id) const {
    return before_[index_of(id) < before_.sections.size() && before_[id].present ? id : SectionId::none];
  }

  [[nodiscard]] bool has_moved(SectionId id) const {
    return layout_[id].is_in_file() && !layout_[id].is_allocated() && layout_[id].offset != old_section(id).offset;
  }

  void carry_over(SectionId id) {
    const OutputSection& old = old_section(id);
    const OutputSection& section = layout_[id];
    if (has_moved(id)) image_.put(section.offset, old_image_.subspan(old.offset, std::min(old.size, section.size)));
    if (section.packing != Packing::dense || !layout_.has_new_runs(id)) return;

    std::map<std::pair<InputId, u32>, u64> old_offsets;
    for (const Run& run : before_.runs(id)) old_offsets[{run.input, run.priority}] = run.extent.offset;
    const RunList& run_list = layout_.runs(id);
    for (size_t i = 0; i < run_list.size(); i++) {
      const Run& run = run_list[i];
      const u64 from = old_offsets[{run.input, run.priority}];
      if (program_.find_open(run.input) != nullptr) {
        fill(program_, layout_, section, run.extent, image_);
      } else if (from != run.extent.offset) {
        image_.put(section.offset + run.extent.offset, old_image_.subspan(old.offset + from, run.extent.size));
        if (section.is_allocated() && run.extent.size != 0)
          shifts_[section.address + from + run.extent.size] = {run.extent.size, run.extent.offset - from};
      }
      fill(program_, layout_, section, {run.extent.end(), gap_behind(run_list, i)}, image_);
    }
  }

  // One flat pass, for the symbols whose numbers changed and the runs that shifted.
  void mend_relocations(SectionId id) {
    const std::vector<u32>& indices = placement_.new_dynamic_indices;
    if (indices.empty() && shifts_.empty()) return;
    const ElfClass elf_class = program_.arch.elf_class;
    const OutputSection& table = old_section(id);
    const u64 shifted_start = shifts_.empty() ? 0 : shifts_.begin()->first - shifts_.begin()->second.size;
    const u64 shifted_end = shifts_.empty() ? 0 : shifts_.rbegin()->first;
    for (u64 at = table.offset; at < table.offset + table.size; at += table.entry_size) {
      const Relocation old = elf_class.read_relocation(&old_image_[at]);
      Relocation relocation = old;
      if (!indices.empty()) relocation.symbol = indices[old.symbol];
      if (old.offset >= shifted_start && old.offset < shifted_end) {
        const auto& [end, shift] = *shifts_.upper_bound(old.offset);
        if (end - old.offset <= shift.size) relocation.offset += shift.distance;
      }
      if (relocation.symbol != old.symbol || relocation.offset != old.offset)
        elf_class.write(image_.region(at, table.entry_size).data(), relocation);
    }
  }

  void fill_freed_space(SectionId id) {
    const OutputSection& old = old_section(id);
    const OutputSection& section = layout_[id];
    for (const Extent hole : section.holes) {
      if (!std::ranges::binary_search(old.holes, hole)) fill(program_, layout_, section, hole, image_);
    }
    const bool stayed = old.offset == section.offset;
    if (section.padded) {
      const bool was_filled = stayed && old.padded && old.capacity == section.capacity;
      const u64 end = std::max(old.size, was_filled ? section.size : section.capacity);
      fill(program_, layout_, section, {section.size, end - section.size}, image_);
    } else if (const u64 end = old.padded ? old.capacity : old.size; stayed && section.size < end) {
      image_.region(section.offset + section.size, end - section.size);
    }
  }

  [[nodiscard]] bool may_have_other_gaps(SectionId id) const {
    auto is_new = [&](SectionId chain) { return layout_.has_new_runs(chain); };
    if (id != SectionId::debug_info && !is_location_chain(id))
      return layout_[id].packing == Packing::chain && is_new(id);
    // Gaps in these refer to each other.
    return is_new(SectionId::debug_info) || std::ranges::any_of(kLocationChains, is_new);
  }

  void cover_changed_gaps(SectionId id) {
    const RunList& run_list = layout_.runs(id);
    if (run_list.empty()) return;
    std::vector<ChainGap> covered(program_.inputs.size());
    const RunList& old = before_.runs(id);
    const std::vector<ChainGap> old_gaps = gaps_of(before_, id);
    for (size_t i = 0; i < old.size(); i++) {
      if (program_.find_open(old[i].input) == nullptr) covered[index_of(old[i].input)] = old_gaps[i];
    }
    const std::vector<ChainGap> gaps = gaps_of(layout_, id);
    for (size_t i = 0; i < run_list.size(); i++) {
      if (gaps[i] != covered[index_of(run_list[i].input)])
        cover_gap(program_, layout_, layout_[id], run_list[i], gaps[i], image_);
    }
  }

  struct Shift {
    u64 size;
    u64 distance;
  };

  const Program& program_;
  const Placement& placement_;
  const Layout& layout_;
  const Layout& before_;
  Bytes old_image_;
  Image& image_;
  std::map<u64, Shift> shifts_;  // By the old address of the run's end.
};

}  // namespace

Rendering render_changes(const Program& program, const Placement& placement, const Layout& before, Bytes old_image,
                         Image& image, TimeTrace& trace) {
  const auto span = trace.span("render changes");
  return ChangeRenderer(program, placement, before, old_image, image).render();
}

}  // namespace reweld

// The layout engine. Addresses may depend on sizes and symbols further on, and sizes on addresses: as that of the
// headers does. So the plan is carried out again until nothing changes, and only the last pass's complaints count.

#include <algorithm>

#include "machine.h"
#include "reweld/base/text.h"
#include "reweld/layout/segments.h"
#include "reweld/layout/steps.h"

namespace reweld {
namespace {

constexpr u64 kSpareProgramHeaders = 8;  // For patches to add.
constexpr u64 kMaxPadding = 4096 * kMiB;

class Engine {
 public:
  Engine(const Program& program, const LayoutScript& script, Placement& placement, const std::function<void()>& resize)
      : program_(program),
        resize_(resize),
        script_(script),
        placement_(placement),
        layout_(placement.layout),
        plan_(make_plan(program, script, placement)),
        machine_(program, script, plan_, placement) {}

  void run() {
    layout_.reserve_scale = reserve_scale_of(layout_);
    for (const SectionId id : plan_.discarded_tables) {
      // Still written, but where nothing looks.
      layout_[id].flags = 0;
      layout_[id].has_header = false;
    }
    // Only strings of one output section merge, and a script has only now chosen those.
    if (program_.options.chooses_addresses()) fill_pools(program_, placement_, {});
    mark_unreadable_code(program_, placement_);
    settle();
    if (adjust_data_segment()) settle();
    check();
    anchor_unused_sections();
    open_last_reserve();
    placement_.assigned = machine_.assigned_locations();
    if (program_.options.print_memory_usage && program_.options.chooses_addresses()) describe_memory_usage();
  }

 private:
  void pass(bool headers_may_shrink) {
    const ElfClass elf_class = program_.arch.elf_class;
    run_pass(program_, plan_, machine_, placement_);
    if (!machine_.data_segment.relro_end) {
      for (const PlannedSection* planned : plan_.sections())
        layout_[planned->id].relro &= planned->is_usual || planned->is_among_protected;
    }
    number_section_headers();
    resize_();
    lay_out_file(program_, script_, plan_, machine_, layout_);
    if (machine_.reads_other_symbols) locate_symbols(program_, placement_);
    if (program_.options.is_relocatable()) return;

    u64& header_size = layout_[SectionId::file_header].size;
    const u64 needed = elf_class.file_header_size() +
                       (program_headers(program_, layout_).size() + (layout_.kind.padded ? kSpareProgramHeaders : 0)) *
                           elf_class.program_header_size();
    header_size = headers_may_shrink ? needed : std::max(header_size, needed);
  }

  [[nodiscard]] std::vector<u64> outcome() const {
    std::vector<u64> numbers;
    for (const OutputSection& section : layout_.sections)
      numbers.insert(numbers.end(), {raw(section.address), raw(section.load_address), section.size});
    for (const auto& [name, assigned] : machine_.symbols) numbers.push_back(assigned.value.value);
    for (const RegionState& region : machine_.regions) numbers.insert(numbers.end(), {region.origin, region.length});
    return numbers;
  }

  void settle() {
    // Twice without change, since the symbols that a pass reads from objects are those of the pass before.
    int calm_passes = 0;
    for (int count = 0; calm_passes < 2; count++) {
      if (count == kMaxPasses)
        fail("the script's addresses do not settle in ", kMaxPasses, " passes: some value depends on itself");
      const std::vector<u64> before = outcome();
      // One more segment may save one, and the other way round, for ever.
      pass(count < kMaxPasses / 8);
      calm_passes = outcome() == before ? calm_passes + 1 : 0;
    }
  }

  // Moves the data so that its protected part ends with a page, or else so that it takes a page less.
  bool adjust_data_segment() {
    DataSegment& data = machine_.data_segment;
    if (data.page_size == 0) return false;
    if (data.relro_end) {
      u64 start = align_up(*data.relro_end + data.relro_overhang, data.page_size) - data.relro_overhang;
      std::vector<PlannedSection*> sections = plan_.sections();
      std::ranges::reverse(sections);
      for (const PlannedSection* planned : sections) {
        const OutputSection& section = layout_[planned->id];
        if (!section.relro || section.size == 0) continue;
        const u64 alignment = section.is_thread_local() ? layout_.thread_alignment() : section.alignment;
        start = (start - (section.is_in_file() ? section.size : 0)) / alignment * alignment;
      }
      data.adjusted_start = std::max(start, data.start);
      return true;
    }
    const u64 page = data.common_page_size;
    const u64 head = -data.start % page;
    const u64 tail = data.end % page;
    if (head == 0 || tail == 0 || data.start / page == data.end / page || head + tail > page) return false;
    data.adjusted_start = align_up(data.start, page) - (data.page_size == page ? page : 0);
    return true;
  }

  // A section without a header borrows that of the one before it.
  [[nodiscard]] std::vector<SectionId> header_order() const {
    std::vector<SectionId> order;
    if (!plan_.is_default) order.push_back(SectionId::file_header);
    for (const bool allocated : {true, false}) {
      for (const PlannedSection* planned : plan_.sections()) {
        if (layout_[planned->id].is_allocated() != allocated) continue;
        if (planned->sole_table != SectionId::none) order.push_back(planned->sole_table);
        order.push_back(planned->id);
        for (const SectionId table : planned->tables) {
          if (table != planned->sole_table) order.push_back(table);
        }
      }
    }
    return order;
  }

  void number_section_headers() {
    u16 count = 0;
    for (const SectionId id : header_order()) {
      if (layout_[id].present && layout_[id].has_header) count++;
      layout_[id].header_index = std::max<u16>(count, 1);
    }
  }

  // Nothing follows the last section in memory, so it can grow freely.
  void open_last_reserve() {
    OutputSection* last = nullptr;
    for (const PlannedSection* planned : plan_.sections()) {
      if (layout_[planned->id].segment != 0) last = &layout_[planned->id];
    }
    if (layout_.kind.padded && !last->is_in_file()) last->capacity += kMaxAlignment;
  }

  void check_overlaps(Address SectionFacts::*place, std::string_view what) {
    const bool is_run_address = place == &SectionFacts::address;
    std::vector<const OutputSection*> sections;
    size_t overlay = 0;  // Where the current one begins. Its largest section stands for all.
    for (const PlannedSection* planned : plan_.sections()) {
      const OutputSection& section = layout_[planned->id];
      if (!is_run_address || !planned->rule->overlays_previous) overlay = sections.size();
      const bool takes_room = section.is_in_file() || (is_run_address && !section.is_thread_local());
      if (!section.is_allocated() || section.size == 0 || !takes_room) continue;
      if (overlay == sections.size()) sections.push_back(&section);
      if (section.size > sections.back()->size) sections.back() = &section;
    }
    std::ranges::stable_sort(sections, {}, place);
    const auto range_of = [&](const OutputSection& section) {
      return concat(section.name, " [", hex(raw(section.*place)), ", ", hex(raw(section.*place) + section.size), ")");
    };
    for (size_t i = 1; i < sections.size(); i++) {
      if (sections[i]->*place - sections[i - 1]->*place >= sections[i - 1]->size) continue;
      machine_.complaints.push_back(
          concat("section ", range_of(*sections[i]), " overlaps ", range_of(*sections[i - 1]), what));
    }
  }

  void check_sizes() {
    const u64 highest = program_.arch.elf_class.is_wide() ? UINT64_MAX : UINT32_MAX;
    u64 content_size = 0;
    for (const PlannedSection* planned : plan_.sections()) {
      const OutputSection& section = layout_[planned->id];
      const u64 start = raw(std::max(section.address, section.load_address));
      if (section.size > kMaxSectionSize)
        fail("section ", section.name, " is larger than the limit of ", hex(kMaxSectionSize), " bytes");
      if (section.capacity != 0 && (start > highest || section.capacity - 1 > highest - start)) {
        machine_.complaints.push_back(concat("section ", section.name, " does not fit in the address space"));
      }
      if (planned->is_packed) content_size += section.capacity;
      planned->for_each_piece(
          [&](const Piece& piece) { content_size += piece.is_table() ? 0 : piece.contribution->size; });
    }
    const bool wraps = std::ranges::any_of(layout_.sections, [&](const OutputSection& section) {
      return section.present && section.is_in_file() &&
             (raw(section.offset) > layout_.file_size || section.size > layout_.file_size - raw(section.offset));
    });
    if (wraps || layout_.file_size > std::min(content_size + kMaxPadding, highest)) {
      machine_.complaints.push_back(
          concat("the layout makes the output too large: the limit for padding is ", readable_size(kMaxPadding)));
    }
  }

  void check() {
    check_sizes();
    check_reference_bans(program_, script_, placement_, machine_.complaints);
    const bool forbids_overlaps = program_.options.check_section_overlap && !program_.options.is_relocatable();
    if (forbids_overlaps && machine_.complaints.empty()) check_overlaps(&SectionFacts::address, "");
    if (forbids_overlaps && machine_.complaints.empty())
      check_overlaps(&SectionFacts::load_address, " where they are loaded");
    if (machine_.complaints.empty()) return;
    constexpr size_t kMostShown = 10;
    std::string text = machine_.complaints.front();
    for (size_t i = 1; i < std::min(machine_.complaints.size(), kMostShown); i++)
      text += "\n>>> " + machine_.complaints[i];
    fail(text);
  }

  // Symbols like __init_array_start mark sections that the script may not have. Code must still be able to reach them.
  void anchor_unused_sections() {
    const std::vector<SectionId> order = header_order();
    const std::set<SectionId> used(order.begin(), order.end());
    const auto first =
        std::ranges::find_if(order, [&](SectionId id) { return layout_[id].present && layout_[id].is_allocated(); });
    if (first == order.end()) return;
    for (const SectionId id : layout_.ids()) {
      if (used.contains(id)) continue;
      layout_[id].address = layout_[id].load_address = layout_[*first].address;
      layout_[id].header_index = layout_[*first].header_index;
    }
  }

  // In GNU ld's format, which tools parse.
  void describe_memory_usage() {
    const auto right_aligned = [](const std::string& text, size_t width) {
      return std::string(width - std::min(width, text.size()), ' ') + text;
    };
    const auto size_text = [](u64 size) {
      for (const auto& [unit, name] : {std::pair(1024 * kMiB, " GB"), {kMiB, " MB"}, {kKiB, " KB"}}) {
        if (size % unit == 0) return concat(size / unit, name);
      }
      return concat(size, " B");
    };
    std::string& text = layout_.scripted.memory_usage;
    text = "Memory region         Used Size  Region Size  %age Used\n";
    for (const RegionState& region : machine_.regions) {
      if (region.rule == nullptr) continue;
      const u64 used = region.next - region.origin;
      const double share =
          region.length == 0 ? 0 : 100.0 * static_cast<double>(used) / static_cast<double>(region.length);
      text += concat(right_aligned(region.rule->names[0], 16), ": ", right_aligned(size_text(used), 13),
                     right_aligned(size_text(region.length), 13), right_aligned(fixed_point(share, 2), 10), "%\n");
    }
  }

  const Program& program_;
  const std::function<void()>& resize_;
  const LayoutScript& script_;
  Placement& placement_;
  Layout& layout_;
  Plan plan_;
  ScriptMachine machine_;
};

}  // namespace

void assign_addresses(const Program& program, Placement& placement, const std::function<void()>& resize) {
  const LayoutScript none;
  const Options& options = program.options;
  Engine(program, options.layout_script && !options.script_only_assigns ? *options.layout_script : none, placement,
         resize)
      .run();
}

}  // namespace reweld

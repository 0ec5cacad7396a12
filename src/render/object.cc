// One object's bytes: its sections, relocated, its frames, and its own GOT entries and dynamic relocations.
#include <algorithm>
#include <map>

#include "reweld/layout/contents.h"
#include "reweld/render/far_branches.h"
#include "reweld/render/piece_index.h"
#include "reweld/render/render.h"

namespace reweld {
namespace {

class ObjectRenderer {
 public:
  ObjectRenderer(const Output& output, const OpenInput& input, Problems& problems)
      : output_(output),
        program_(output.program),
        placement_(output.placement),
        layout_(output.layout),
        input_(input),
        object_(*input.object),
        placed_(placement_[input.id]),
        problems_(problems),
        evaluator_(output.evaluator),
        elf_class_(program_.arch.elf_class) {}

  RenderedInput render() {
    for (const Use& use : input_.uses) layout_.symbols.prefetch(index_of(use.symbol));
    locate_locals();
    relocations_ = claim_relocations(Content::dynamic_relocations);
    resolving_relocations_ = claim_relocations(Content::resolving_relocations);
    relative_relocations_ = claim_relocations(Content::relative_relocations);
    if (const Contribution* got = placed_.find(Content::local_got)) render_local_got(*got);
    for (const Contribution& contribution : placed_.contributions) {
      if (contribution.content == Content::section) render_section(contribution);
      if (contribution.content == Content::pooled_section) render_pieces(contribution);
      if (contribution.content == Content::common) claim(contribution);
      if (contribution.content == Content::frames) render_frames(contribution);
      if (contribution.content == Content::packed_relocations) render_packed_relocations(contribution);
    }
    if (!detours_.empty()) follow_detours();
    std::ranges::stable_sort(result_.sites, {}, &Site::symbol);
    std::ranges::sort(result_.frames);
    return std::move(result_);
  }

 private:
  struct Local {
    Address address{};
    // A section symbol of a pooled section: the addend picks the piece, and `address` is the pool's.
    const PieceIndex* pieces = nullptr;
  };

  // A stretch of an input section, and where it is in the output.
  struct Window {
    u32 section;
    SectionId output;
    u8* bytes;             // Of the section's offset 0, even if that lies outside the stretch.
    SectionOffset offset;  // Likewise, in the output section.
  };

  u8* claim(const Contribution& contribution) { return claim_slot(output_, contribution); }

  // The object's slot in a table of dynamic relocations, as it fills up.
  struct RelocationSlot {
    const Contribution* contribution = nullptr;
    u8* first = nullptr;
    u8* next = nullptr;
  };

  RelocationSlot claim_relocations(Content content) {
    const Contribution* contribution = placed_.find(content);
    u8* const bytes = contribution != nullptr ? claim(*contribution) : nullptr;
    return {contribution, bytes, bytes};
  }

  void locate_locals() {
    locals_.resize(object_.first_global());
    for (u32 i = 0; i < locals_.size(); i++) {
      const ElfSymbol& symbol = object_.symbols()[i];
      const u32 section = object_.section_of(i);
      const Contribution* contribution = placed_.of_section(section);
      if (symbol.type() == STT_SECTION && contribution != nullptr && contribution->content == Content::pooled_section) {
        const PooledSection& pieces = placed_.pooled[contribution->pooled];
        locals_[i] = {layout_[contribution->output].address + layout_.pools[pieces.pool].extent.offset,
                      &piece_indexes_.try_emplace(section, pieces).first->second};
      } else {
        locals_[i].address =
            section == 0 ? Address{symbol.value} : placement_.locate(input_, section, symbol.value).address;
      }
    }
    is_self_contained_.resize(input_.uses.size());
    for (u32 use = 0; use < input_.uses.size() && layout_.kind.padded; use++) {
      is_self_contained_[use] =
          program_.wins(input_, use) && !program_.symbols[input_.uses[use].symbol].traits.has_any(
                                            {Trait::provided, Trait::preemptible, Trait::indirect});
    }
  }

  [[nodiscard]] Address local_address(u32 symbol, i64 addend) const {
    const Local& local = locals_[symbol];
    return local.pieces == nullptr ? local.address : local.address + local.pieces->offset_in_pool(addend) - addend;
  }

  [[nodiscard]] Target target_of(u32 symbol, Term term, i64 addend) const {
    const u32 use = input_.symbols[symbol].use;
    if (use != kNoUse && term != Term::got_module) return evaluator_.target_of(input_.uses[use].symbol, term);
    if (is_got_entry(term)) {
      const auto entry =
          std::ranges::lower_bound(input_.local_got, LocalGotEntry{term == Term::got_module ? 0 : symbol, term});
      return {.got = local_got_[entry - input_.local_got.begin()]};
    }
    const Address address = local_address(symbol, addend);
    return {address, address, {}, object_.symbols()[symbol].size};
  }

  void render_local_got(const Contribution& contribution) {
    u8* const bytes = claim(contribution);
    u64 offset = 0;
    for (const LocalGotEntry& entry : input_.local_got) {
      local_got_.push_back(placement_.address_of(contribution) + offset);
      evaluator_.write_got_entry(entry.term, input_.symbols[entry.symbol].traits, local_address(entry.symbol, 0), 0,
                                 local_got_.back(), bytes + offset, relocations_.next);
      offset += got_word_count(entry.term) * elf_class_.word_size();
    }
  }

  // The address of the object's own symbol changes only when the object is rendered again anyway.
  void record_site(u32 use, SectionId section, SectionOffset offset, Formula formula, i64 addend) {
    if (use == kNoUse || !layout_.kind.padded || formula.term == Term::got_base || formula.term == Term::got_module)
      return;
    if (is_self_contained_[use] && !is_got_entry(formula.term)) return;
    result_.uses_sizes = result_.uses_sizes || formula.term == Term::size;
    result_.sites.push_back(Site::of(input_.uses[use].symbol, section, offset, formula, addend));
  }

  [[gnu::noinline]] void handle_overflow(const Window& window, const Relocation& relocation, u64 at, Field field,
                                         u64 value) {
    const Address place = layout_[window.output].address + window.offset + at;
    const Hash key = thunk_key(program_, input_, relocation.symbol, relocation.addend);
    if (store_through_thunk(output_, window.bytes + at, field, {window.output, place, key, place + value})) return;
    // A relaxation that does not reach is undone instead.
    if (!program_.options.check_overflow && program_.arch.plain_formula(relocation.type).field == field) return;
    problems_.add(&Problems::relocations,
                  {RelocationFault::overflow, input_.id, window.section, relocation, value, field});
  }

  [[nodiscard]] u64 value_of(const Relocation& relocation, Formula formula, i64 addend, Address place) const {
    return evaluator_.evaluate(formula, target_of(relocation.symbol, formula.term, addend), addend, place);
  }

  // Returns the value stored.
  u64 store_relocation(const Window& window, const Relocation& relocation, u64 at, Formula formula, i64 addend) {
    const u64 value = value_of(relocation, formula, addend, layout_[window.output].address + window.offset + at);
    if (!store_field(window.bytes + at, formula.field, value)) [[unlikely]]
      handle_overflow(window, relocation, at, formula.field, value);
    record_site(input_.symbols[relocation.symbol].use, window.output, window.offset + at, formula, addend);
    return value;
  }

  void append(RelocationSlot& slot, const Relocation& relocation) {
    elf_class_.write(slot.next, relocation);
    slot.next += elf_class_.relocation_size();
  }

  void apply(const Window& window, const Relocation& relocation, const Action& action) {
    const Reference& reference = action.reference;
    reference.relax(window.bytes + relocation.offset);
    if (reference.formula.field == Field::none) return;
    const u64 at = relocation.offset + reference.shift;
    const Address address = layout_[window.output].address + window.offset + at;
    const u32 use = input_.symbols[relocation.symbol].use;
    const DynamicRelocationTypes& types = program_.arch.dynamic;
    if (action.at_load == AtLoad::symbolic || action.at_load == AtLoad::resolving) {
      std::ignore = store_field(window.bytes + at, reference.formula.field,
                                evaluator_.stores_addend(false) ? reference.addend : 0);
      u32 type = reference.formula.base == Base::place ? types.displacement : types.word;
      if (reference.formula.term == Term::size) type = relocation.type;
      if (reference.formula.term == Term::thread_offset) type = types.thread_offset;
      return append(action.at_load == AtLoad::resolving ? resolving_relocations_ : relocations_,
                    {raw(address), type, layout_.dynamic_index(input_.uses[use].symbol), reference.addend});
    }
    const bool is_relative = action.at_load == AtLoad::relative;
    if (!is_relative && action.at_load != AtLoad::thread_relative) {
      store_relocation(window, relocation, at, reference.formula, reference.addend);
      return;
    }
    const u64 value = evaluator_.stores_addend(true)
                          ? store_relocation(window, relocation, at, reference.formula, reference.addend)
                          : value_of(relocation, reference.formula, reference.addend, address);
    RelocationSlot& slot = is_relative && relative_relocations_.first != nullptr ? relative_relocations_ : relocations_;
    if (elf_class_.has_addends()) {
      const SectionOffset addend_offset =
          slot.contribution->offset + (slot.next - slot.first) + offsetof(Relocation, addend);
      record_site(use, slot.contribution->output, addend_offset, reference.formula, reference.addend);
    }
    append(slot, {raw(address), is_relative ? types.relative : types.thread_offset, 0, static_cast<i64>(value)});
  }

  void render_section(const Contribution& contribution) {
    u8* const bytes = claim(contribution);
    if (bytes == nullptr) return;
    const Window window{contribution.index, contribution.output, bytes, contribution.offset};
    copy_bytes(bytes, object_.contents(window.section));
    if (!object_.relocations(window.section).empty())
      object_.sections()[window.section].is_allocated() ? relocate_loaded(window) : relocate_unloaded(window);
    if (!placed_.hazards.empty()) make_detours(contribution, bytes);
  }

  void relocate_loaded(const Window& window) {
    RelocationRule(program_, input_, window.section).for_each([&](const Relocation& relocation, const Action& action) {
      apply(window, relocation, action);
    });
  }

  void make_detours(const Contribution& part, u8* bytes) {
    const std::span<const Hazard> hazards = placed_.hazards_in(part.index);
    if (hazards.empty()) return;
    const auto detours = program_.arch.errata->make_detours({bytes, part.size}, object_.sections()[part.index].size,
                                                            placement_.address_of(part), hazards);
    if (!detours)
      object_.reject("section ", object_.section_name(part.index), " is too large to work around an erratum in it");
    for (const Detour detour : *detours) detours_[{part.output, part.offset + detour.from}] = part.offset + detour.to;
  }

  // A site goes with its instruction.
  void follow_detours() {
    for (Site& site : result_.sites) {
      const auto moved = detours_.find({site.section, *site.offset});
      if (moved != detours_.end()) site.offset = ShortOffset(moved->second);
    }
  }

  [[nodiscard]] u64 tombstone_for(const Window& window) const {
    u64 tombstone = tombstone_in(window.output);
    for (const auto& [sections, value] : program_.options.tombstones) {
      if (sections.matches(object_.section_name(window.section))) tombstone = value;
    }
    return tombstone;
  }

  [[nodiscard]] bool is_folded_code(u32 symbol) const {
    const u32 section = object_.section_of(symbol);
    return input_.is_folded(section) && (object_.sections()[section].flags & SHF_EXECINSTR) != 0;
  }

  // Debug information has most of a program's relocations, and nearly all of those are plain local offsets.
  void relocate_unloaded(const Window& window) {
    const std::span<const Formula> formulas = program_.arch.plain_formulas;
    const u64 size = object_.contents(window.section).size();
    const u64 tombstone = tombstone_for(window);
    // Two units must not claim the same code. Line tables keep its address, so that breakpoints in either still work.
    const bool hides_folded = !input_.twins.empty() && window.output != SectionId::debug_line &&
                              object_.section_name(window.section).starts_with(".debug");
    for (const Relocation& relocation : object_.relocations(window.section)) {
      const Formula formula = relocation.type < formulas.size() ? formulas[relocation.type] : Formula{};
      if (formula.field == Field::none || relocation.symbol >= input_.symbols.size() || relocation.offset > size ||
          size_of(formula.field) > size - relocation.offset) [[unlikely]] {
        const RelocationFault fault =
            formula.field == Field::none ? RelocationFault::unknown_type : RelocationFault::malformed;
        if (relocation.type != 0) problems_.add(&Problems::relocations, {fault, input_.id, window.section, relocation});
        continue;
      }
      const InputSymbol target = input_.symbols[relocation.symbol];
      u8* const place = window.bytes + relocation.offset;
      const bool stored =
          target.traits.has(Trait::discarded) || (hides_folded && is_folded_code(relocation.symbol))
              ? (std::ignore = store_field(place, formula.field, tombstone), true)
              : target.use == kNoUse && formula.term == Term::address && formula.base == Base::zero &&
                    store_field(place, formula.field,
                                raw(local_address(relocation.symbol, relocation.addend)) + relocation.addend);
      if (!stored) store_relocation(window, relocation, relocation.offset, formula, relocation.addend);
    }
  }

  void render_pieces(const Contribution& contribution) {
    const PooledSection& section = placed_.pooled[contribution.pooled];
    const FileOffset pool = layout_[contribution.output].offset + layout_.pools[section.pool].extent.offset;
    for (const u32 piece : section.owned) output_.image.put(pool + section.targets[piece], section.piece(piece));
  }

  void render_frames(const Contribution& contribution) {
    u8* const bytes = claim(contribution);
    copy_frames(input_, input_.live_frames, bytes, [&](const FrameRecord& record, u32 offset) {
      const Window window{record.section, SectionId::frames, bytes + offset - record.offset,
                          contribution.offset + offset - record.offset};
      RelocationRule(program_, input_, record.section)
          .for_each(record.first_relocation, record.first_relocation + record.relocation_count,
                    [&](const Relocation& relocation, const Action& action) {
                      const u64 end = relocation.offset + size_of(action.reference.formula.field);
                      if (end > record.offset + record.size || action.reference.rewrite != nullptr)
                        object_.reject(".eh_frame has a relocation that does not suit it");
                      apply(window, relocation, action);
                    });
      if (record.function != 0 && layout_[SectionId::frame_index].present)
        index_frame(record, placement_.address_of(contribution) + offset);
    });
  }

  void index_frame(const FrameRecord& record, Address address) {
    const Relocation& start = object_.relocations(record.section)[record.first_relocation];
    const Address function =
        placement_.locate(input_, record.function, object_.symbols()[start.symbol].value + start.addend).address;
    const Address origin = layout_[SectionId::frame_index].address;
    if (elf_class_.is_wide() &&
        !(range_of(Field::signed32).holds(function - origin) && range_of(Field::signed32).holds(address - origin))) {
      object_.reject("a function lies more than 2 GiB from .eh_frame_hdr");
    }
    result_.frames.push_back({static_cast<i32>(function - origin), static_cast<i32>(address - origin)});
  }

  void render_packed_relocations(const Contribution& contribution) {
    u8* next = claim(contribution);
    encode_packed_relocations(input_.packed_relocations, elf_class_.word_size(), [&](u32 section, u64 word) {
      elf_class_.write_word(next, word % 2 != 0 ? word : raw(placement_.locate(input_, section, word).address));
      next += elf_class_.word_size();
    });
  }

  const Output& output_;
  const Program& program_;
  const Placement& placement_;
  const Layout& layout_;
  const OpenInput& input_;
  const ObjectFile& object_;
  const InputPlacement& placed_;

  Problems& problems_;
  Evaluator evaluator_;
  ElfClass elf_class_;

  std::vector<Local> locals_;
  std::map<u32, PieceIndex> piece_indexes_;  // By section.
  std::vector<bool> is_self_contained_;      // By use.
  std::vector<Address> local_got_;
  RelocationSlot relocations_;
  RelocationSlot relative_relocations_;
  RelocationSlot resolving_relocations_;
  std::map<std::pair<SectionId, SectionOffset>, SectionOffset> detours_;
  RenderedInput result_;
};

}  // namespace

RenderedInput render_object(const Output& output, const OpenInput& input, Problems& problems) {
  return ObjectRenderer(output, input, problems).render();
}

void copy_frames(const OpenInput& input, std::span<const u32> records, u8* to,
                 const std::function<void(const FrameRecord&, u32)>& copied) {
  std::vector<u32> offsets(input.frames.size());
  u32 offset = 0;
  for (const u32 index : records) {
    const FrameRecord& record = input.frames[index];
    offsets[index] = offset;
    copy_bytes(to + offset, input.object->contents(record.section).subspan(record.offset, record.size));
    if (record.cie != index) store<u32>(to + offset + 4, offset + 4 - offsets[record.cie]);
    copied(record, offset);
    offset += record.size;
  }
}

}  // namespace reweld

// What each input puts into the output.
#include <bit>

#include "reweld/layout/contents.h"
#include "reweld/layout/separate_sections.h"
#include "reweld/layout/steps.h"
#include "reweld/scan/relocation_rule.h"
#include "reweld/script/layout_script.h"

namespace reweld {
namespace {

u8 log2_of(u64 alignment) { return std::countr_zero(std::max<u64>(alignment, 1)); }

bool can_be_pooled(const ObjectFile& object, u32 section, const OutputSection& output) {
  const SectionHeader& header = object.sections()[section];
  return (header.flags & (SHF_MERGE | SHF_WRITE | SHF_TLS)) == SHF_MERGE && header.type == SHT_PROGBITS &&
         header.entry_size != 0 && header.size != 0 && header.size % header.entry_size == 0 &&
         header.size <= INT32_MAX && object.relocations(section).empty() && output.packing == Packing::slots &&
         output.filler == Filler::zeros;
}

class Lister {
 public:
  Lister(const Program& program, const OpenInput& input, const Layout& layout)
      : program_(program), input_(input), layout_(layout), elf_class_(program.arch.elf_class) {}

  InputPlacement list(Merging merging) {
    if (input_.object) {
      list_sections(*input_.object, merging);
      if (program_.arch.errata != nullptr && !is_relocatable_) add_room_for_detours(*input_.object);
      if (!is_relocatable_ || program_.options.allocate_commons) list_commons(*input_.object);
      list_tables();
    } else if (input_.library != nullptr) {
      list_copies();
    } else if (!is_relocatable_) {
      add(Content::signature, SectionId::comment, linker_signature(layout_).size() + 1);
      if (layout_.kind.padded && layout_[SectionId::debug_info].present) {
        add(Content::filler_abbreviation, SectionId::debug_abbrev, kFillerAbbreviation.size());
      }
    }
    const u64 leading = merging == Merging::all && layout_.kind.padded ? input_.relative_relocation_count : 0;
    add(Content::relative_relocations, SectionId::relative_relocations, leading * elf_class_.relocation_size());
    add(Content::dynamic_relocations, SectionId::dynamic_relocations,
        (input_.dynamic_relocation_count - leading) * elf_class_.relocation_size());
    // A compact table is sorted once it is written.
    const SectionId last = layout_.kind.padded ? SectionId::resolving_relocations : SectionId::dynamic_relocations;
    add(Content::resolving_relocations, last, input_.resolving_relocation_count * elf_class_.relocation_size());
    add(Content::resolving_got_relocations, last,
        resolved_got_entries(program_, input_).size() * elf_class_.relocation_size());
    if (!is_relocatable_) list_symbols();
    return std::move(placed_);
  }

 private:
  void add(Content content, SectionId output, u64 size, u64 alignment = 1) {
    if (size == 0) return;
    placed_.contributions.push_back({.key = index_of(content),
                                     .size = size,
                                     .output = output,
                                     .content = content,
                                     .alignment_log2 = log2_of(alignment)});
  }

  void add_for_symbol(Content content, u32 index, SymbolId id, SectionId output, u64 size, u8 alignment_log2) {
    placed_.contributions.push_back({.key = program_.symbols[id].name_hash.low,
                                     .size = std::max<u64>(size, 1),
                                     .index = index,
                                     .output = output,
                                     .content = content,
                                     .alignment_log2 = alignment_log2,
                                     .wants_slack = false});
  }

  [[nodiscard]] bool needs_named_section(const ObjectFile& object, u32 section) const {
    return !layout_.kind.padded && (is_kept_apart(program_.options, object, section, false) ||
                                    !kept_text_prefix(program_.options, object, section).empty());
  }

  void list_sections(const ObjectFile& object, Merging merging) {
    placed_.by_section.resize(object.sections().size());
    placed_.contributions.reserve(std::ranges::count(input_.states, SectionState::live) + 8);
    for (u32 i = 1; i < object.sections().size(); i++) {
      if (!input_.is_live(i)) continue;
      const SectionHeader& header = object.sections()[i];
      const SectionId output =
          is_relocatable_ || needs_named_section(object, i) ? SectionId::none : default_output_of(object, i);
      Contribution contribution{
          .key = layout_.kind.padded ? hash_text(object.section_name(i)).low : 0,
          .size = header.size,
          .index = i,
          .priority = priority_of(object, i, output),
          .output = output,
          // Debug units follow each other directly, and a gap would be read as one.
          .alignment_log2 = layout_[output].packing == Packing::chain ? u8{0} : log2_of(header.alignment),
          // Template instances and single functions are many and small; free space serves them.
          .wants_slack =
              (header.flags & SHF_GROUP) == 0 && (header.size >= 256 || object.section_name(i) == layout_[output].name),
          .permissions = access_of(header)};
      const bool merges = merging == Merging::all || (merging == Merging::unloaded && !header.is_allocated());
      if (merges && can_be_pooled(object, i, layout_[output])) {
        contribution.content = Content::pooled_section;
        contribution.size = 0;
        contribution.pooled = placed_.pooled.size();
        placed_.pooled.emplace_back().bytes = object.contents(i);
      }
      placed_.contributions.push_back(contribution);
      placed_.by_section[i] = placed_.contributions.size();
    }
  }

  void add_room_for_detours(const ObjectFile& object) {
    const ErrataFixes& fixes = *program_.arch.errata;
    std::vector<u32> code;
    for (const Contribution& part : placed_.contributions) {
      if (part.content == Content::section && (part.permissions & SHF_EXECINSTR) != 0) code.push_back(part.index);
    }
    placed_.hazards = fixes.find_hazards(object, code, program_.options.errata);
    if (placed_.hazards.empty()) return;
    // A table of exception vectors is aligned to its size, and has no room to grow.
    const bool keeps_alignments =
        !program_.options.layout_script || !program_.options.layout_script->overrides_alignments();
    std::erase_if(placed_.hazards, [&](const Hazard& hazard) {
      return keeps_alignments && !fixes.can_strike(hazard, placed_.of_section(hazard.section)->alignment());
    });
    for (Contribution& part : placed_.contributions) {
      if (const std::span<const Hazard> hazards = placed_.hazards_in(part.index); !hazards.empty())
        part.size = fixes.size_with_detours(part.size, hazards);
    }
  }

  void list_commons(const ObjectFile& object) {
    for (u32 use = 0; use < input_.uses.size(); use++) {
      const Use& entry = input_.uses[use];
      if (!entry.roles.has(Role::common) || !program_.wins(input_, use)) continue;
      const ElfSymbol& symbol = object.symbols()[input_.origins[use]];
      const SectionId output = symbol.type() == STT_TLS
                                   ? SectionId::tbss
                                   : (symbol.section != SHN_COMMON ? SectionId::large_bss : SectionId::bss);
      add_for_symbol(Content::common, use, entry.symbol, output, entry.common.size(),
                     program_.symbols[entry.symbol].common_alignment_log2);
    }
  }

  void list_copies() {
    for (u32 i = 0; i < input_.copies.size(); i++) {
      u64 size = 0;
      for (const u32 use : input_.copies[i].uses)
        size = std::max(size, input_.library->symbols()[input_.origins[use]].size);
      const u32 leader = input_.copies[i].leader;
      const LibrarySymbol& symbol = input_.library->symbols()[input_.origins[leader]];
      add_for_symbol(Content::copy, i, input_.uses[leader].symbol,
                     symbol.read_only ? SectionId::relro_data : SectionId::bss, size, log2_of(symbol.alignment));
    }
  }

  void list_tables() {
    const u64 word = elf_class_.word_size();
    u64 frame_bytes = 0;
    for (const u32 index : input_.live_frames) frame_bytes += input_.frames[index].size;
    add(Content::frames, SectionId::frames, frame_bytes);
    u64 got_words = 0;
    for (const LocalGotEntry& entry : input_.local_got) got_words += got_word_count(entry.term);
    add(Content::local_got, SectionId::got, got_words * word, word);
    u64 packed_words = 0;
    encode_packed_relocations(input_.packed_relocations, word, [&](u32, u64) { packed_words++; });
    add(Content::packed_relocations, SectionId::packed_relocations, packed_words * word);
  }

  void list_symbols() {
    u64 count = 0;
    u64 name_bytes = 0;
    for_each_local_symbol(program_, input_, [&](const LocalSymbol& symbol) {
      count++;
      name_bytes += symbol.name.size() + 1;
    });
    add(Content::local_symbols, SectionId::local_symbols, count * elf_class_.symbol_size());
    add(Content::symbol_names, SectionId::symbol_strings, name_bytes);
  }

  const Program& program_;
  const OpenInput& input_;
  const Layout& layout_;
  ElfClass elf_class_;
  const bool is_relocatable_ = program_.options.is_relocatable();
  InputPlacement placed_;
};

SectionId named_section_for(const Program& program, const ObjectFile& object, u32 section, Layout& layout) {
  const bool is_apart = is_kept_apart(program.options, object, section, true);
  const std::string_view prefix = is_apart ? "" : kept_text_prefix(program.options, object, section);
  const std::string_view name = prefix.empty() ? object.section_name(section) : prefix;
  if (const SectionId found = layout.find(name); found != SectionId::none && !is_apart) return found;
  OutputSection made = section_named_after(program.arch, object, section);
  made.name = name;
  return layout.add(std::move(made));
}

// The contributions that may have to create their output sections or widen them. Most are like one before.
std::vector<Contribution*> demanding_contributions(const OpenInput& input, InputPlacement& placed) {
  std::vector<Contribution*> found;
  std::set<std::tuple<SectionId, u32, u64>> kinds;
  for (Contribution& contribution : placed.contributions) {
    if (contribution.content != Content::section && contribution.content != Content::pooled_section) continue;
    const SectionHeader& header = input.object->sections()[contribution.index];
    if (contribution.output == SectionId::none ||
        kinds.insert({contribution.output, u32{header.type}, u64{header.flags}}).second)
      found.push_back(&contribution);
  }
  return found;
}

void assign_output(const Program& program, const ObjectFile& object, Contribution& contribution, Layout& layout,
                   const AdmitSection& admit) {
  if (contribution.output == SectionId::none)
    contribution.output = named_section_for(program, object, contribution.index, layout);
  OutputSection& output = layout[contribution.output];
  const SectionHeader& header = object.sections()[contribution.index];
  if (!output.present || !can_hold(output, header)) admit(output, header);
}

}  // namespace

void list_contributions(const Program& program, Placement& placement, const AdmitSection& admit) {
  Layout& layout = placement.layout;
  const auto list = [&](const OpenInput& input) {
    placement[input.id] = Lister(program, input, layout).list(layout.merging[index_of(input.id)]);
  };
  const std::vector<const OpenInput*> all = program.rendered();
  const std::span inputs = std::span(all).subspan(1);
  std::vector<std::vector<Contribution*>> demanding(inputs.size());
  program.workers.for_each(inputs.size(), [&](size_t i) {
    list(*inputs[i]);
    demanding[i] = demanding_contributions(*inputs[i], placement[inputs[i]->id]);
  });
  if (program.options.is_relocatable()) return list(*all.front());  // The engine places all as orphans.
  for (size_t i = 0; i < inputs.size(); i++) {
    for (Contribution* contribution : demanding[i])
      assign_output(program, *inputs[i]->object, *contribution, layout, admit);
  }
  // The linker comes last, because what it adds depends on which sections there are.
  list(*all.front());
}

std::vector<InputId> replaced_inputs(const Program& program) {
  std::vector<InputId> ids;
  for (u32 index = 0; index < program.inputs.size(); index++) {
    const InputId id{index};
    if (!program.is_closed(id) && program.inputs.before(id).loaded) ids.push_back(id);
  }
  return ids;
}

const Contribution* InputPlacement::find(Content content) const {
  for (auto at = contributions.rbegin(); at != contributions.rend() && at->content > Content::copy; ++at) {
    if (at->content == content) return &*at;
  }
  return nullptr;
}

}  // namespace reweld

// C and C++ promise different addresses to different functions and variables, which matters only if the program looks
// at them. Clang lists the symbols whose addresses are *significant*. For any other object, all its data counts as
// significant, and so does whatever it refers to other than by a call. --icf=all breaks the promise for functions.

#include <atomic>

#include "foldable.h"
#include "reweld/elf/llvm_tables.h"
#include "reweld/layout/default_layout.h"
#include "reweld/resolve/linker_symbols.h"
#include "reweld/script/layout_script.h"

namespace reweld {
namespace {

bool is_code(SectionRef section) {
  return (section.input->object->sections()[section.section].flags & SHF_EXECINSTR) != 0;
}

class Eligibility {
 public:
  Eligibility(const Program& program, const SectionNumbers& numbers)
      : program_(program),
        arrangement_(program.options.arrangement),
        numbers_(numbers),
        is_foldable_(numbers.count()) {}

  std::vector<u8> run() {
    const std::vector<const OpenInput*>& objects = numbers_.objects();
    program_.workers.for_each(objects.size(), [&](size_t i) { admit_sections(*objects[i]); });
    program_.workers.for_each(objects.size(), [&](size_t i) { exclude_significant(*objects[i]); });
    for (const std::vector<SectionRef>& sections : sections_defining(program_, arrangement_.unfolded_symbols)) {
      for (const SectionRef section : sections) exclude(section);
    }
    return std::move(is_foldable_);
  }

 private:
  // The program may walk through other data, run on from one part of .init into the next, or count on a named
  // section's boundaries.
  [[nodiscard]] bool is_of_foldable_kind(const OpenInput& input, u32 section) const {
    const ObjectFile& object = *input.object;
    const SectionHeader& header = object.sections()[section];
    if (!input.is_live(section) || !header.is_allocated() || header.type != SHT_PROGBITS || header.size == 0 ||
        (header.flags & (SHF_MERGE | SHF_LINK_ORDER | SHF_TLS)) != 0)
      return false;
    const SectionId output = default_output_of(object, section);
    if ((header.flags & SHF_WRITE) != 0 && output != SectionId::relro_data) return false;
    if (is_code({&input, section}))
      return output == SectionId::text || (output == SectionId::none && !is_c_identifier(object.section_name(section)));
    return (output == SectionId::rodata || output == SectionId::large_rodata || output == SectionId::relro_data ||
            output == SectionId::except_table) &&
           !program_.script.keeps(program_.inputs, input, section);
  }

  void admit_sections(const OpenInput& input) {
    for (u32 i = 1; i < input.states.size(); i++)
      is_foldable_[numbers_.of({&input, i})] = is_of_foldable_kind(input, i) ? 1 : 0;
    // Such a table, as of places to patch or of coverage counters, has an entry for each function.
    for (u32 i = 1; i < input.states.size(); i++) {
      const SectionHeader& header = input.object->sections()[i];
      if (header.follows_another() && header.is_allocated() && input.is_live(i) && header.link < input.states.size())
        exclude({&input, header.link});
    }
  }

  void exclude(SectionRef section) {
    std::atomic_ref(is_foldable_[numbers_.of(section)]).store(0, std::memory_order_relaxed);
  }

  void note_significant(SectionRef section) {
    if (section.input == nullptr) return;
    if (is_code(section) ? arrangement_.folding == Folding::safe : !arrangement_.ignore_data_addresses)
      exclude(section);
  }

  void exclude_significant(const OpenInput& input) {
    for (u32 use = 0; use < input.uses.size(); use++) {
      const SymbolId id = input.uses[use].symbol;
      if (program_.wins(input, use) && program_.symbols[id].traits.has_any({Trait::exported, Trait::root}))
        note_significant(place_of(program_, id));
    }
    if (const std::optional<std::vector<u32>> listed = symbols_with_significant_addresses(*input.object)) {
      for (const u32 symbol : *listed) note_significant(place_of(program_, input, symbol));
    } else {
      deduce_significant(input);
    }
  }

  // A call is what would go through the PLT if its target were an import.
  [[nodiscard]] bool is_call(const ObjectFile& object, u32 section, size_t index) const {
    constexpr Reach kImport{.preemptible = true, .executable = true, .in_code = true};
    const std::span<const Relocation> relocations = object.relocations(section);
    return relocations[index].offset <= object.contents(section).size() &&
           program_.arch.decode(relocations, index, object.contents(section), kImport).formula.term == Term::plt;
  }

  void deduce_significant(const OpenInput& input) {
    const ObjectFile& object = *input.object;
    std::vector<bool> is_seen(object.symbols().size());
    for (u32 section = 1; section < input.states.size(); section++) {
      if (!input.is_live(section) || !object.sections()[section].is_allocated()) continue;
      const bool may_call = is_code({&input, section});
      if (!may_call && default_output_of(object, section) != SectionId::except_table)
        note_significant({&input, section});
      const std::span<const Relocation> relocations = object.relocations(section);
      for (size_t i = 0; i < relocations.size(); i++) {
        const u32 symbol = relocations[i].symbol;
        if (symbol >= is_seen.size() || is_seen[symbol] || (may_call && is_call(object, section, i))) continue;
        is_seen[symbol] = true;
        note_significant(place_of(program_, input, symbol));
      }
    }
  }

  const Program& program_;
  const Arrangement& arrangement_;
  const SectionNumbers& numbers_;
  std::vector<u8> is_foldable_;
};

}  // namespace

std::vector<u8> find_foldable_sections(const Program& program, const SectionNumbers& numbers) {
  return Eligibility(program, numbers).run();
}

}  // namespace reweld

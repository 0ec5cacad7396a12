// Two errata of the Cortex-A53.
//
// 843419: a load or store may use a wrong address if its base register comes from an ADRP in one of the last two words
// of a 4 KiB page, with another load or store and at most one more instruction between the two.
// 835769: a 64-bit multiply-accumulate may give a wrong result directly behind a load or store.

#include <algorithm>
#include <map>

#include "aarch64_code.h"
#include "aarch64_types.h"

namespace reweld {

namespace aarch64 {
namespace {

constexpr u64 kDetourSize = 2 * kInstructionSize;
constexpr u64 kPage = 4 * kKiB;

constexpr bool is_adrp(u32 word) { return (word & 0x9f000000) == 0x90000000; }
constexpr bool is_access(u32 word) { return (word & 0x0a000000) == 0x08000000; }
constexpr bool is_access_at_offset(u32 word) { return (word & 0x3b000000) == 0x39000000; }
constexpr bool is_integer_load_at_offset(u32 word) { return (word & 0x3fc00000) == 0x39400000; }

constexpr bool is_branch(u32 word) {
  return (word & 0x5c000000) == 0x14000000 ||  // To a label: always, or by a register's value or bit.
         (word & 0xff000000) == 0x54000000 ||  // By a condition.
         (word & 0xfe000000) == 0xd6000000;    // To a register.
}

constexpr bool is_multiply_accumulate(u32 word) {
  const u32 operation = word >> 21 & 7;
  const bool adds_zero = (word >> 10 & 31) == 31;
  return word >> 24 == 0x9b && (operation == 0 || operation == 1 || operation == 5) && !adds_zero;
}

// Every ADRP has a relocation, which also tells it from data. What follows it is code up to the first branch.
void find_loads_behind_adrp(const ObjectFile& object, u32 section, std::vector<Hazard>& hazards) {
  const Bytes code = object.contents(section);
  for (const Relocation& relocation : object.relocations(section)) {
    const Field field = relocation.type < kTypes.size() ? kTypes[relocation.type].formula.field : Field::none;
    const u64 start = relocation.offset;
    if ((field != Field::page21 && field != Field::wrapping_page21) || start >= code.size()) continue;
    const auto word = [&](u64 number) {
      const u64 at = start + number * kInstructionSize;
      return at + kInstructionSize <= code.size() ? load<u32>(&code[at]) : 0;
    };
    const u32 page = destination_of(word(0));
    if (!is_adrp(word(0)) || !is_access(word(1))) continue;
    if (is_integer_load_at_offset(word(1)) && destination_of(word(1)) == page) continue;
    const auto uses_page = [&](u64 number) {
      return is_access_at_offset(word(number)) && base_of(word(number)) == page;
    };
    if (uses_page(2) || (uses_page(3) && !is_branch(word(2))))
      hazards.push_back({section, false, start, start + (uses_page(2) ? 2 : 3) * kInstructionSize});
  }
}

// Whether code or data begins at a place, as the symbols $x and $d say.
std::map<SectionPlace, bool> code_marks_of(const ObjectFile& object) {
  std::map<SectionPlace, bool> marks;
  for (u32 i = 1; i < object.first_global(); i++) {
    const std::string_view name = object.symbol_name(i);
    if (has_section_prefix(name, "$x") || has_section_prefix(name, "$d"))
      marks[{object.section_of(i), object.symbols()[i].value}] = name[1] == 'x';
  }
  return marks;
}

void find_multiplications(const ObjectFile& object, u32 section, const std::map<SectionPlace, bool>& marks,
                          std::vector<Hazard>& hazards) {
  const Bytes code = object.contents(section);
  const auto is_code = [&](u64 offset) {
    const auto after = marks.upper_bound({section, offset});
    return after != marks.begin() && std::prev(after)->first.section == section && std::prev(after)->second;
  };
  for (u64 at = 0, next = kInstructionSize; next + kInstructionSize <= code.size();
       at = next, next += kInstructionSize) {
    if (is_multiply_accumulate(load<u32>(&code[next])) && is_access(load<u32>(&code[at])) && is_code(at) &&
        is_code(next))
      hazards.push_back({section, true, at, next});
  }
}

std::vector<Hazard> find_hazards(const ObjectFile& object, std::span<const u32> sections, Errata asked) {
  std::vector<Hazard> hazards;
  const auto marks = asked.multiply_behind_access ? code_marks_of(object) : std::map<SectionPlace, bool>();
  for (const u32 section : sections) {
    if (asked.load_behind_page_end) find_loads_behind_adrp(object, section, hazards);
    if (asked.multiply_behind_access) find_multiplications(object, section, marks, hazards);
  }
  return hazards;
}

bool strikes(const Hazard& hazard, Address section) {
  return hazard.is_unconditional || raw(section + hazard.start) % kPage >= kPage - 2 * kInstructionSize;
}

bool can_strike(const Hazard& hazard, u64 alignment) {
  const u64 period = std::min(alignment, kPage);
  return hazard.is_unconditional || hazard.start % period + 2 * kInstructionSize >= period;
}

// The most that strike at any one address: those whose starts fall within two words of a page.
u64 most_strikes(std::span<const Hazard> hazards) {
  std::vector<u64> starts;
  for (const Hazard& hazard : hazards) {
    if (!hazard.is_unconditional) starts.insert(starts.end(), {hazard.start % kPage, hazard.start % kPage + kPage});
  }
  std::ranges::sort(starts);
  i64 most = 0;
  for (auto first = starts.begin(); first != starts.end(); ++first)
    most = std::max(most, std::lower_bound(first, starts.end(), *first + 2 * kInstructionSize) - first);
  return most + (hazards.size() - starts.size() / 2);
}

// The detours stand behind a branch over them, for code that runs on into the next section, as that of .init does.
u64 size_with_detours(u64 size, std::span<const Hazard> hazards) {
  return align_up(size, kInstructionSize) + kInstructionSize + most_strikes(hazards) * kDetourSize;
}

std::optional<std::vector<Detour>> make_detours(MutableBytes code, u64 size, Address address,
                                                std::span<const Hazard> hazards) {
  std::ranges::fill(code.subspan(size), 0);
  u64 next = align_up(size, kInstructionSize);
  put_branch(&code[next], code.size() - next);
  next += kInstructionSize;
  std::vector<Detour> detours;
  for (const Hazard& hazard : hazards) {
    // An ADRP with two relocations is listed twice.
    if (!strikes(hazard, address) || is_branch(load<u32>(&code[hazard.victim]))) continue;
    store(&code[next], load<u32>(&code[hazard.victim]));
    if (!put_branch(&code[hazard.victim], next - hazard.victim) ||
        !put_branch(&code[next + kInstructionSize], hazard.victim - next))
      return std::nullopt;
    detours.push_back({hazard.victim, next});
    next += kDetourSize;
  }
  return detours;
}

}  // namespace

const ErrataFixes kErrataFixes{find_hazards, can_strike, size_with_detours, make_detours};

}  // namespace aarch64

}  // namespace reweld

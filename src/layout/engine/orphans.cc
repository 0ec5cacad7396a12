// A section that no pattern takes joins the output section of its name. Failing that it gets a new one, where GNU ld
// would put it: behind the section that is most like it. With -r, where order means little, it goes last.
#include <algorithm>

#include "plan.h"

namespace reweld {
namespace {

using Kind = SectionKind;

Kind kind_of(const PlannedSection& section) {
  const bool is_zeros = section.rule->type == OutputSectionRule::Type::no_load;
  return kind_of_section(is_zeros ? SHT_NOBITS : section.type, section.flags, false);
}

struct Preference {
  std::string_view name;  // The section that this kind follows if the script has it.
  // Otherwise the last section of a kind in the first of these sets that has one.
  std::vector<std::vector<Kind>> neighbours;
};

Preference preference_of(Kind kind) {
  using enum SectionKind;
  const std::vector<Kind> loaded{note, relocations, code, constants, data};
  switch (kind) {
    case note: return {".interp", {{note}}};
    case relocations: return {"", {{relocations}, {constants, note}, {code}}};
    case code: return {".text", {{code}}};
    case constants: return {".rodata", {{constants, note, relocations}, {code}}};
    case thread_data: return {".tdata", {{thread_data}, loaded}};
    case thread_zeros: return {".tbss", {{thread_zeros}, {thread_data}, loaded}};
    case data: return {".data", {{data}, {note, relocations, code, constants, thread_data, thread_zeros}}};
    case zeros: return {".bss", {{zeros}, {note, relocations, code, constants, thread_data, thread_zeros, data}}};
    default: return {".comment", {{unloaded}}};
  }
}

std::string_view output_name_of(const Piece& piece) {
  const std::string_view name = piece.info.name;
  return name == "COMMON" || name == ".dynbss" ? ".bss"
         : name == "LARGE_COMMON"              ? ".lbss"
         : name == ".tcommon"                  ? ".tbss"
                                               : name;
}

class OrphanPlacer {
 public:
  OrphanPlacer(const Options& options, Plan& plan)
      : is_relocatable_(options.is_relocatable()), plan_(plan), steps_(plan.steps) {
    for (PlannedSection* section : plan.sections()) by_name_.emplace(section->rule->name, section);
  }

  void place(const Piece& piece) {
    const std::string_view name = output_name_of(piece);
    PlannedSection* alone = nullptr;
    const auto named = by_name_.find(name);
    PlannedSection*& section = piece.stands_alone        ? alone
                               : named != by_name_.end() ? named->second
                                                         : by_family_[family_of(piece)];
    const bool is_new = section == nullptr;
    if (is_new) section = &plan_.add_section_named(name);
    section->add(piece);
    if (!is_new) return;

    section->is_orphan = true;
    const Kind kind = kind_of(*section);
    const auto earlier = last_orphans_.find(kind);
    const Position position = is_relocatable_                  ? steps_.end()
                              : earlier != last_orphans_.end() ? std::next(earlier->second)
                                                               : position_for(kind);
    last_orphans_[kind] = steps_.insert(position, section);
  }

 private:
  using Position = std::list<Step>::iterator;
  using Family = std::tuple<std::string_view, u32, u64, std::string_view>;

  // What orphans must agree in to be joined.
  [[nodiscard]] Family family_of(const Piece& piece) const {
    if (!is_relocatable_) return {output_name_of(piece), 0, 0, ""};
    constexpr u64 kMeaningful = SHF_ALLOC | SHF_TLS | SHF_LINK_ORDER | SHF_MASKOS | SHF_MASKPROC;
    return {output_name_of(piece), piece.type == SHT_NOBITS ? SHT_PROGBITS : piece.type, piece.info.flags & kMeaningful,
            piece.leader};
  }

  template <class Predicate>
  Position last_section_where(Predicate predicate) {
    const auto found = std::find_if(steps_.rbegin(), steps_.rend(), [&](const Step& step) {
      return std::holds_alternative<PlannedSection*>(step) && predicate(*std::get<PlannedSection*>(step));
    });
    return found == steps_.rend() ? steps_.end() : std::prev(found.base());
  }

  Position anchor_for(Kind kind) {
    const Preference preference = preference_of(kind);
    auto anchor =
        last_section_where([&](const PlannedSection& section) { return section.rule->name == preference.name; });
    for (const std::vector<Kind>& kinds : preference.neighbours) {
      if (anchor != steps_.end()) break;
      anchor = last_section_where([&](const PlannedSection& section) {
        return section.type != SHT_NULL && std::ranges::find(kinds, kind_of(section)) != kinds.end();
      });
    }
    return anchor;
  }

  Position position_for(Kind kind) {
    // The thread-local block has to be in one piece.
    if (const auto zeros = last_orphans_.find(Kind::thread_zeros);
        kind == Kind::thread_data && zeros != last_orphans_.end()) {
      return zeros->second;
    }
    const auto anchor = anchor_for(kind);
    if (anchor != steps_.end()) return skip_assignments(std::next(anchor), false);
    return kind == Kind::unloaded ? steps_.end() : skip_assignments(steps_.begin(), true);
  }

  // Symbols behind a section are taken to mark its end, and a move of the location counter to prepare for the next
  // section. The script's first such move says where everything starts.
  Position skip_assignments(Position at, bool at_start) {
    auto first_move = steps_.end();
    for (; at != steps_.end(); ++at) {
      if (auto* const* next = std::get_if<PlannedSection*>(&*at)) {
        const bool is_unloaded = (*next)->type != SHT_NULL && kind_of(**next) == Kind::unloaded;
        return first_move == steps_.end() || is_unloaded ? at : first_move;
      }
      if (std::get<const ScriptAssignment*>(*at)->name != "." || first_move != steps_.end()) continue;
      if (!std::exchange(at_start, false)) first_move = at;
    }
    return at;
  }

  bool is_relocatable_;
  Plan& plan_;
  std::list<Step>& steps_;
  std::map<std::string_view, PlannedSection*> by_name_;  // The script's.
  std::map<Family, PlannedSection*> by_family_;
  std::map<Kind, Position> last_orphans_;
};

}  // namespace

void place_orphans(const Options& options, Plan& plan, const std::vector<Piece>& orphans) {
  OrphanPlacer placer(options, plan);
  for (const Piece& piece : orphans) placer.place(piece);
}

}  // namespace reweld

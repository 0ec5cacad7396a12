#pragma once

#include <deque>
#include <list>
#include <set>
#include <variant>

#include "reweld/layout/steps.h"
#include "reweld/script/layout_script.h"

// What the engine carries out: a script's commands or the default layout, joined with the sections that they place.
// Nothing here has an address yet.
namespace reweld {

// Something that takes room in an output section: an input's contribution, or one of the linker's tables.
struct Piece {
  InputSectionInfo info;
  u64 output_flags = 0;  // Those of its flags that its output section takes over.
  u32 type = SHT_PROGBITS;
  u64 alignment = 1;
  u64 entry_size = 0;
  const OpenInput* input = nullptr;
  Contribution* contribution = nullptr;
  SectionId usual_section = SectionId::none;  // Where it would be without a script. A table is that section.
  const SectionPattern* pattern = nullptr;
  bool is_void = false;    // A table that the link does not need: it gets an address, and changes nothing.
  bool may_spill = false;  // A later output section has it too, and takes it if this one's region is full.

  // For --unique, and for -r, which has to keep apart what a later link treats differently.
  bool stands_alone = false;  // No pattern takes it, and nothing joins it.
  std::string_view leader;    // The section that it follows by SHF_LINK_ORDER.

  [[nodiscard]] bool is_table() const { return contribution == nullptr; }
  [[nodiscard]] bool holds(Content content) const { return !is_table() && contribution->content == content; }
};

struct PlannedSection {
  const OutputSectionRule* rule = nullptr;
  // By the rule's command. One more list at the end holds what no pattern took.
  std::vector<std::vector<Piece>> pieces;
  SectionId id = SectionId::none;
  std::vector<SectionId> tables;  // Those among the pieces.
  // A table that is all the content keeps its own header, since that says more than a script can.
  SectionId sole_table = SectionId::none;
  bool is_packed = false;  // It has no pieces: its contributions keep the offsets that they have.
  bool is_orphan = false;
  bool is_usual = false;            // It is from the default layout, which starts a page where permissions change.
  bool is_among_protected = false;  // A script has inserted it between two sections that RELRO covers.
  // SHT_NULL while it has no content.
  u32 type = SHT_NULL;
  u64 flags = 0;

  // Appends to one of the lists, and updates the type and flags.
  void add(const Piece& piece, size_t command);
  void add(const Piece& piece) { add(piece, rule->commands.size()); }

  template <class Visit>
  void for_each_piece(Visit visit) const {
    for (const std::vector<Piece>& list : pieces) {
      for (const Piece& piece : list) visit(piece);
    }
  }
};

using Step = std::variant<const ScriptAssignment*, PlannedSection*>;

struct Plan {
  std::list<Step> steps;
  std::vector<SectionId> discarded_tables;
  // The default layout, with no address chosen for it. It has a step for the headers, and keeps offsets in step with
  // addresses. In any other plan the headers go in front of the first section, if there is room.
  bool is_default = false;

  [[nodiscard]] std::vector<PlannedSection*> sections() const;
  // Neither adds a step.
  PlannedSection& add_section(const OutputSectionRule& rule);
  PlannedSection& add_section_named(std::string_view name);

 private:
  std::deque<PlannedSection> sections_;
  std::deque<OutputSectionRule> made_rules_;
};

// Also gives each contribution its output section, and each of those its type and flags.
Plan make_plan(const Program& program, const LayoutScript& script, Placement& placement);

// Everything that takes room, in link order, apart from the tables that end the file.
std::vector<Piece> list_pieces(const Program& program, Placement& placement);
// A table stands for several of GNU ld's input sections, and a script may ask for it by their names too.
std::set<std::string> other_names_of(const Program& program, const Piece& piece);
void sort_pieces(const InputSectionRule& rule, std::vector<Piece>& pieces);

// In a padded output the thread-local block may grow from nothing.
inline bool takes_room(const Layout& layout, const OutputSection& section) {
  return section.is_allocated() && (section.capacity != 0 || (layout.kind.padded && section.is_thread_local()));
}

void place_orphans(const Options& options, Plan& plan, const std::vector<Piece>& orphans);

}  // namespace reweld

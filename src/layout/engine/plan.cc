// Gives every piece to an output section: by the script's patterns, and else as the default layout or the rules for
// orphans say.
#include "plan.h"

#include <algorithm>

#include "reweld/layout/separate_sections.h"

namespace reweld {
namespace {

using Id = SectionId;
constexpr u64 kMergeFlags = SHF_MERGE | SHF_STRINGS;

class Planner {
 public:
  Planner(const Program& program, const LayoutScript& script, Placement& placement)
      : program_(program), script_(script), placement_(placement), layout_(placement.layout) {}

  Plan run() {
    // With no pattern to take them apart, the sections stay as they are packed. That saves a piece for each input
    // section.
    if (!program_.options.chooses_addresses() && !is_relocatable_) {
      for (const Id id : default_order(layout_)) add_packed(id);
      plan_.is_default = true;
      return std::move(plan_);
    }
    pieces_ = list_pieces(program_, placement_);
    if (has_default_layout_) add_default_steps();
    choose_active_rules();
    plan_.steps.splice(plan_.steps.end(), steps_of(script_.commands));
    for (const Insertion& insertion : script_.insertions) insert(insertion);
    if (has_default_layout_) find_protected_insertions();
    distribute_pieces();
    for (PlannedSection* section : plan_.sections()) order_pieces(*section);
    create_sections();
    for (const Id id : kTrailingTables) add_packed(id);
    return std::move(plan_);
  }

 private:
  PlannedSection& add_default_step(Id id) {
    PlannedSection& section = plan_.add_section_named(layout_[id].name);
    section.is_usual = true;
    plan_.steps.emplace_back(&section);
    return section;
  }

  void add_packed(Id id) {
    PlannedSection& section = add_default_step(id);
    section.id = id;
    section.type = layout_[id].type;
    section.is_packed = true;
  }

  void add_default_steps() {
    for (const Id id : default_order(layout_)) {
      if (layout_[id].has_header && !ends_file(id)) usual_sections_[id] = &add_default_step(id);
    }
  }

  [[nodiscard]] bool meets_constraint(const OutputSectionRule* rule) const {
    if (rule->constraint == OutputSectionRule::Constraint::none) return true;
    const ScriptMatcher matcher({&rule, 1});
    const bool writable = std::ranges::any_of(pieces_, [&](const Piece& piece) {
      return (piece.info.flags & SHF_WRITE) != 0 && matcher.match(piece.info) != nullptr;
    });
    return writable == (rule->constraint == OutputSectionRule::Constraint::only_if_writable);
  }

  void choose_active_rules() {
    for (const OutputSectionRule* rule : script_.output_sections()) {
      if (!meets_constraint(rule)) continue;
      active_rules_.push_back(rule);
      if (!rule->discards()) sections_by_rule_[rule] = &plan_.add_section(*rule);
    }
  }

  [[nodiscard]] std::list<Step> steps_of(const std::vector<LayoutCommand>& commands) const {
    std::list<Step> steps;
    for (const LayoutCommand& command : commands) {
      if (const auto* assignment = std::get_if<ScriptAssignment>(&command)) {
        steps.emplace_back(assignment);
      } else if (const auto found = sections_by_rule_.find(&std::get<OutputSectionRule>(command));
                 found != sections_by_rule_.end()) {
        steps.emplace_back(found->second);
      }
    }
    return steps;
  }

  void insert(const Insertion& insertion) {
    const auto anchor = std::ranges::find_if(plan_.steps, [&](const Step& step) {
      return std::holds_alternative<PlannedSection*>(step) &&
             std::get<PlannedSection*>(step)->rule->name == insertion.anchor;
    });
    if (is_relocatable_ && anchor == plan_.steps.end()) return plan_.steps.splice(anchor, steps_of(insertion.commands));
    if (anchor == plan_.steps.end())
      fail(insertion.where, ": INSERT names ", insertion.anchor, ", which is no output section");
    plan_.steps.splice(insertion.after ? std::next(anchor) : anchor, steps_of(insertion.commands));
  }

  void find_protected_insertions() {
    const std::vector<PlannedSection*> sections = plan_.sections();
    const auto last = std::ranges::find(sections, usual_sections_.at(Id::got));
    for (auto at = std::ranges::find(sections, usual_sections_.at(Id::tdata)); at < last; ++at)
      (*at)->is_among_protected = !(*at)->is_usual;
  }

  [[nodiscard]] const ScriptMatch* match(const ScriptMatcher& matcher, const Piece& piece) const {
    if (piece.stands_alone) return nullptr;

    InputSectionInfo other = piece.info;
    for (const std::string& name : other_names_of(program_, piece)) {
      other.name = name;
      const ScriptMatch* found = matcher.match(other);
      if (found != nullptr && !found->output->discards()) return found;
    }
    return matcher.match(piece.info);
  }

  // Even -r without a script has a place for a plain .text, .data and so on.
  [[nodiscard]] bool is_separate_orphan(const Piece& piece) const {
    if (!program_.options.separate_orphans || !piece.holds(Content::section)) return false;
    const ObjectFile& object = *piece.input->object;
    const u32 section = piece.contribution->index;
    return is_kept_apart(
        program_.options, object, section,
        script_.replaces_default_layout || layout_[default_output_of(object, section)].name != piece.info.name);
  }

  // Merged strings stay in the section that has their pool.
  void give_to_patterns(Piece piece, const ScriptMatch* match, const ScriptMatcher& matcher) {
    const bool spills = program_.options.spill_sections && !piece.is_table() && !piece.holds(Content::pooled_section);
    while (match != nullptr) {
      const ScriptMatch* next = spills ? match : nullptr;
      while (next != nullptr && (next->output == match->output || next->output->discards()))
        next = matcher.match(piece.info, next);
      piece.pattern = match->pattern;
      piece.may_spill = next != nullptr;
      sections_by_rule_.at(match->output)->add(piece, match->command);
      match = next;
    }
  }

  void distribute_pieces() {
    const ScriptMatcher matcher(active_rules_);
    std::vector<const ScriptMatch*> matches(pieces_.size());
    program_.workers.for_each_in_batches(pieces_.size(), [&](size_t i) { matches[i] = match(matcher, pieces_[i]); });
    std::vector<Piece> orphans;
    for (size_t i = 0; i < pieces_.size(); i++) {
      Piece& piece = pieces_[i];
      if (matches[i] != nullptr && matches[i]->output->discards()) {
        discard(piece, *matches[i]->output);
      } else if (matches[i] != nullptr) {
        give_to_patterns(piece, matches[i], matcher);
      } else if (has_default_layout_) {
        usual_sections_.at(piece.usual_section)->add(piece);
      } else if (!piece.is_void) {
        piece.stands_alone = piece.stands_alone || is_separate_orphan(piece);
        orphans.push_back(piece);
      }
    }
    place_orphans(program_.options, plan_, orphans);
  }

  // Input sections were discarded before their symbols were resolved; what is left is the linker's own.
  void discard(const Piece& piece, const OutputSectionRule& rule) {
    if (piece.is_void) return;
    const Id id = piece.usual_section;
    const bool is_used_by_code =
        id == Id::got || id == Id::plt || id == Id::plt_calls || (id == Id::plt_got && layout_.plt_symbols.size() != 0);
    if (piece.is_table() ? is_used_by_code : !piece.holds(Content::signature)) {
      fail(rule.where, ": ", piece.info.name, " is discarded, but the program needs it");
    }
    if (piece.is_table()) {
      plan_.discarded_tables.push_back(id);
    } else {
      piece.contribution->size = 0;
    }
  }

  // From here on, the names of the pieces that are tables are no longer valid.
  void create_sections() {
    for (const Id id : layout_.ids()) {
      OutputSection& section = layout_[id];
      if (section.is_synthetic) continue;
      // The rest of the linker looks for some sections by id, so a script's section takes over that of its namesake.
      if (!is_relocatable_) free_ids_.emplace(section.name, id);
      section.present = false;
      section.size = 0;
      layout_.set_runs(id, {});
    }
    for (PlannedSection* section : plan_.sections()) create(*section);
  }

  // Options for ordering give priorities above the default, and count for more than SORT.
  static void put_ordered_first(std::vector<Piece>& pieces) {
    const auto rank_of = [](const Piece& piece) {
      return piece.is_table() || piece.contribution->priority <= kDefaultPriority ? UINT32_MAX
                                                                                  : piece.contribution->priority;
    };
    if (!std::ranges::is_sorted(pieces, {}, rank_of)) std::ranges::stable_sort(pieces, {}, rank_of);
  }

  static void order_pieces(PlannedSection& section) {
    for (size_t i = 0; i < section.rule->commands.size(); i++) {
      if (const auto* rule = std::get_if<InputSectionRule>(&section.rule->commands[i]))
        sort_pieces(*rule, section.pieces[i]);
    }
    for (std::vector<Piece>& pieces : section.pieces) put_ordered_first(pieces);
    if (!section.is_usual) return;
    std::ranges::stable_sort(section.pieces.back(), {},
                             [](const Piece& piece) { return piece.is_table() ? 0 : piece.contribution->priority; });
  }

  static void apply_commands_and_type(const PlannedSection& section, OutputSection& facts) {
    const OutputSectionRule& rule = *section.rule;
    const bool has_data = std::ranges::any_of(
        rule.commands, [](const auto& command) { return std::holds_alternative<ScriptData>(command); });
    if (facts.type == SHT_NULL) {
      facts.type = SHT_NOBITS;
      facts.flags = SHF_ALLOC | SHF_WRITE;
    }
    // Fedora writes its package note with a script.
    if (has_data && !facts.is_in_file()) facts.type = has_section_prefix(rule.name, ".note") ? SHT_NOTE : SHT_PROGBITS;
    if (has_data) facts.flags &= ~kMergeFlags;
    facts.type = rule.elf_type.value_or(facts.type);
    if (rule.type == OutputSectionRule::Type::no_load) facts.type = SHT_NOBITS;
    if (rule.type == OutputSectionRule::Type::read_only) facts.flags &= ~u64{SHF_WRITE};
    if (rule.type == OutputSectionRule::Type::not_allocated) facts.flags &= ~u64{SHF_ALLOC};
  }

  void create(PlannedSection& section) {
    std::vector<const Piece*> content;
    section.for_each_piece([&](const Piece& piece) {
      if (!piece.is_void) content.push_back(&piece);
      if (piece.is_table()) section.tables.push_back(piece.usual_section);
    });
    OutputSection made{{.type = section.type, .flags = section.flags}, section.rule->name};
    const auto has_entry_size = [&](const Piece* piece) { return piece->entry_size == content[0]->entry_size; };
    if (!content.empty() && std::ranges::all_of(content, has_entry_size)) {
      made.entry_size = content[0]->entry_size;
      u64 shared_flags = kMergeFlags;
      for (const Piece* piece : content) shared_flags &= piece->info.flags;
      made.flags |= shared_flags;
    }
    apply_commands_and_type(section, made);

    if (auto namesake = free_ids_.extract(made.name)) {
      section.id = namesake.mapped();
      const OutputSection& usual = layout_[section.id];
      made.relro = section.is_usual && usual.relro;
      if (usual.packing == Packing::dense && section.id < Id::first_named && made.is_in_file()) made.type = usual.type;
      layout_[section.id] = std::move(made);
    } else {
      section.id = layout_.add(std::move(made));
    }
    adopt_content(section, content);
  }

  void adopt_content(PlannedSection& section, const std::vector<const Piece*>& content) {
    const bool adds_bytes = std::ranges::any_of(section.rule->commands, [](const SectionCommand& command) {
      const auto* assignment = std::get_if<ScriptAssignment>(&command);
      return assignment != nullptr ? assignment->name == "." : std::holds_alternative<ScriptData>(command);
    });
    const bool is_plain = !adds_bytes && !is_relocatable_ && section.rule->type == OutputSectionRule::Type::from_inputs;
    if (is_plain && content.size() == 1 && content[0]->is_table()) section.sole_table = content[0]->usual_section;
    for (const Piece* piece : content) {
      if (!piece->is_table()) {
        piece->contribution->output = section.id;
        continue;
      }
      OutputSection& table = layout_[piece->usual_section];
      table.has_header = section.sole_table != Id::none;
      if (!table.has_header) table.part_of = section.id;
      table.name = section.rule->name;
      table.flags = (table.flags & ~u64{SHF_ALLOC}) | (layout_[section.id].flags & SHF_ALLOC);
      layout_[section.id].relro = section.is_usual && table.relro;
    }
  }

  const Program& program_;
  const LayoutScript& script_;
  Placement& placement_;
  Layout& layout_;
  const bool is_relocatable_ = program_.options.is_relocatable();
  const bool has_default_layout_ = !script_.replaces_default_layout && !is_relocatable_;
  Plan plan_;
  std::vector<Piece> pieces_;
  std::vector<const OutputSectionRule*> active_rules_;
  std::map<const OutputSectionRule*, PlannedSection*> sections_by_rule_;
  std::map<Id, PlannedSection*> usual_sections_;
  std::map<std::string, Id> free_ids_;
};

}  // namespace

std::vector<PlannedSection*> Plan::sections() const {
  std::vector<PlannedSection*> found;
  for (const Step& step : steps) {
    if (auto* const* section = std::get_if<PlannedSection*>(&step)) found.push_back(*section);
  }
  return found;
}

PlannedSection& Plan::add_section(const OutputSectionRule& rule) {
  return sections_.emplace_back(PlannedSection{&rule, std::vector<std::vector<Piece>>(rule.commands.size() + 1)});
}

PlannedSection& Plan::add_section_named(std::string_view name) {
  return add_section(made_rules_.emplace_back(OutputSectionRule{.name = std::string(name)}));
}

void PlannedSection::add(const Piece& piece, size_t command) {
  pieces[command].push_back(piece);
  if (piece.is_void) return;
  flags |= piece.output_flags;
  type = type == SHT_NULL || type == piece.type ? piece.type : SHT_PROGBITS;
}

Plan make_plan(const Program& program, const LayoutScript& script, Placement& placement) {
  return Planner(program, script, placement).run();
}

}  // namespace reweld

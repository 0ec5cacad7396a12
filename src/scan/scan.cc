// Finds what the relocations of each object's live sections need.
#include <algorithm>

#include "reweld/base/sorted.h"
#include "reweld/resolve/steps.h"
#include "reweld/scan/relocation_rule.h"
#include "reweld/scan/steps.h"

namespace reweld {
namespace {

bool has_address(const OpenInput& input, u32 section) {
  return input.is_live(section) || input.is_folded(section) || input.states[section] == SectionState::frames;
}

class Scanner {
 public:
  Scanner(const Program& program, OpenInput& input, InputDemands& demands, Problems& problems)
      : program_(program),
        input_(input),
        object_(*input.object),
        problems_(problems),
        demands_(demands),
        needs_(input.uses.size()),
        is_missing_(input.uses.size()) {}

  void run(SymbolTable& symbols) {
    list_input_symbols();
    list_live_frames();
    list_live_sframe_functions();
    if (program_.options.is_relocatable()) return;  // Relocations are passed on, and so need nothing yet.
    if (object_.stack_checks() != StackChecks::in_none) enlarge_split_stacks(program_, input_, problems_);
    for (u32 section = 1; section < input_.states.size(); section++) {
      if (input_.is_live(section) && object_.sections()[section].is_allocated())
        scan(section, 0, object_.relocations(section).size());
    }
    for (const u32 index : input_.live_frames) {
      const FrameRecord& record = input_.frames[index];
      scan(record.section, record.first_relocation, record.first_relocation + record.relocation_count);
    }

    sort_unique(input_.local_got);
    std::ranges::sort(input_.packed_relocations);
    for (const LocalGotEntry& entry : input_.local_got) {
      input_.dynamic_relocation_count +=
          got_entry(program_, entry.term, input_.symbols[entry.symbol].traits).relocation_count();
    }
    for (u32 use = 0; use < needs_.size(); use++) {
      needs_[use].set(Role::keeps, !input_.keeps.empty() && input_.keeps[use]);
      set_roles(symbols, input_, use, kNeeds | Role::keeps, needs_[use]);
    }
  }

 private:
  void list_input_symbols() {
    input_.symbols.resize(object_.symbols().size());
    for (u32 i = 0; i < input_.symbols.size(); i++) {
      InputSymbol& target = input_.symbols[i];
      target.use = input_.use_of(i);
      if (target.use != kNoUse) {
        target.traits = program_.symbols[input_.uses[target.use].symbol].traits;
        is_missing_[target.use] = is_missing(program_, input_.uses[target.use], target.traits);
        continue;
      }
      const u32 section = object_.section_of(i);
      target.traits = traits_of_symbol(program_.arch, object_, i) | Trait::defined;
      target.traits.set(Trait::discarded, section != 0 && !has_address(input_, section));
    }
  }

  // gcc makes a function of no bytes from one that cannot be reached. Its FDE could hide the next one's in the index.
  [[nodiscard]] bool describes_nothing(const FrameRecord& record) const {
    const std::span<const Relocation> relocations =
        object_.relocations(record.section).subspan(record.first_relocation);
    const u64 width = size_of(program_.arch.plain_formula(relocations[0].type).field);
    if (width == 0 || kFrameFunctionOffset + 2 * width > record.size) return false;
    const u64 length_at = record.offset + kFrameFunctionOffset + width;
    if (record.relocation_count > 1 && relocations[1].offset == length_at) return false;
    return std::ranges::count(object_.contents(record.section).subspan(length_at, width), 0) == static_cast<i64>(width);
  }

  void list_live_frames() {
    std::vector<bool> is_live(input_.frames.size());
    for (u32 i = 0; i < input_.frames.size(); i++) {
      const FrameRecord& record = input_.frames[i];
      if (!input_.is_live(record.function) || describes_nothing(record)) continue;
      is_live[i] = is_live[record.cie] = true;
      input_.live_function_count++;
    }
    for (u32 i = 0; i < is_live.size(); i++) {
      if (is_live[i]) input_.live_frames.push_back(i);
    }
  }

  void list_live_sframe_functions() {
    ObjectSframe& sframe = input_.sframe;
    std::erase_if(sframe.functions,
                  [&](const ObjectSframe::Function& one) { return !input_.is_live(one.start.section); });
    demands_.sframe = {.format = sframe.functions.empty() ? SframeFormat::none : sframe.format};
    for (const ObjectSframe::Function& one : sframe.functions) demands_.sframe.add(one.function);
  }

  void scan(u32 section, size_t first, size_t end) {
    if (first == end) return;
    const RelocationRule rule(program_, input_, section);
    rule.for_each(first, end, [&](const Relocation& relocation, const Action& action) {
      const RelocationFault fault = fault_of(relocation, action, rule.is_writable());
      if (fault != RelocationFault::none) {
        return problems_.add(&Problems::relocations, {fault, input_.id, section, relocation});
      }
      note_needs(relocation, action);
      if (action.at_load == AtLoad::packed_relative) {
        input_.packed_relocations.push_back({section, relocation.offset + action.reference.shift});
      } else if (action.at_load != AtLoad::nothing) {
        (action.at_load == AtLoad::resolving ? input_.resolving_relocation_count : input_.dynamic_relocation_count)++;
        input_.relative_relocation_count += action.at_load == AtLoad::relative ? 1 : 0;
        demands_.text_relocations = demands_.text_relocations || !rule.is_writable();
      }
    });
  }

  [[nodiscard]] RelocationFault fault_of(const Relocation& relocation, const Action& action, bool writable) const {
    if (action.fault == RelocationFault::malformed) return action.fault;
    const InputSymbol& target = input_.symbols[relocation.symbol];
    if (target.use != kNoUse && is_missing_[target.use] && is_fatal(target.traits)) return RelocationFault::undefined;
    if (action.at_load != AtLoad::nothing && !writable && program_.options.text_relocations == Reaction::error) {
      return RelocationFault::text_relocation;
    }
    return action.fault;
  }

  // Nothing at run time could supply a hidden symbol, whatever the options allow.
  [[nodiscard]] bool is_fatal(Traits traits) const {
    return program_.options.unresolved_in_objects == Reaction::error ||
           traits.has_any({Trait::hidden, Trait::is_protected});
  }

  [[nodiscard]] bool may_leave_image(const Relocation& relocation) const {
    const InputSymbol& target = input_.symbols[relocation.symbol];
    if (target.traits.has_any({Trait::absolute, Trait::assigned})) return true;
    if (target.use != kNoUse) return relocation.addend != 0;
    const u64 offset = object_.symbols()[relocation.symbol].value + relocation.addend;
    return offset > object_.sections()[object_.section_of(relocation.symbol)].size;
  }

  void note_needs(const Relocation& relocation, const Action& action) {
    const Term term = action.reference.formula.term;
    const u32 use = input_.symbols[relocation.symbol].use;
    if (use != kNoUse) needs_[use] |= action.needs;
    const Traits traits = input_.symbols[relocation.symbol].traits;
    if (action.needs.has(Role::plt) && traits.has(Trait::variant_calls) && traits.has(Trait::preemptible))
      demands_.variant_calls = true;
    if (program_.arch.may_use_thunk(action.reference.formula.field) && may_leave_image(relocation))
      demands_.outward_branches = true;
    if (action.at_load == AtLoad::thread_relative ||
        (action.at_load == AtLoad::symbolic && term == Term::thread_offset))
      demands_.static_thread_locals = true;
    if (!is_got_entry(term)) return;
    if (term == Term::got_module || use == kNoUse)
      input_.local_got.push_back({term == Term::got_module ? 0 : relocation.symbol, term});
    if (term == Term::got_thread_offset || term == Term::got_negated_thread_offset)
      demands_.static_thread_locals = true;
    if (term == Term::got_descriptor) demands_.thread_descriptors = true;
  }

  const Program& program_;
  OpenInput& input_;
  const ObjectFile& object_;
  Problems& problems_;
  InputDemands& demands_;
  std::vector<Roles> needs_;
  std::vector<bool> is_missing_;
};

void note_live_definitions(const Program& program, const OpenInput& input, SymbolTable& symbols) {
  for (u32 use = 0; use < input.uses.size(); use++) {
    if (!program.wins(input, use)) continue;
    const u32 section = input.object ? input.section_of(use) : 0;
    const bool live = section == 0 || has_address(input, section);
    symbols.update(input.uses[use].symbol, &Symbol::live, live);
  }
}

}  // namespace

bool is_missing(const Program& program, const Use& use, Traits traits) {
  return is_strong_reference(use.roles) && !traits.has_any({Trait::defined, Trait::imported}) &&
         !program.options.tolerated_symbols.matches(program.symbols.name(use.symbol));
}

void scan_relocations(const Program& program, Inputs& inputs, OpenInputs& open, SymbolTable& symbols,
                      Problems& problems) {
  open.advance(program, OpenInput::Stage::scanned, [&](OpenInput& input) {
    for (const Use& use : input.uses) symbols.prefetch(use.symbol);
    if (input.object) input.object->prefetch_sections();
    if (input.library == nullptr) note_live_definitions(program, input, symbols);
    if (input.object) Scanner(program, input, inputs[input.id].demands, problems).run(symbols);
  });
}

}  // namespace reweld

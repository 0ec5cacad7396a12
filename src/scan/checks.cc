// Errors and warnings that no single relocation shows.
#include <algorithm>
#include <set>

#include "reweld/resolve/assignments.h"
#include "reweld/resolve/linker_symbols.h"
#include "reweld/scan/steps.h"

namespace reweld {
namespace {

bool is_defined(const Program& program, std::string_view name) {
  const std::optional<SymbolId> id = program.symbols.find(name);
  return id && program.symbols[*id].is(Trait::defined);
}

std::string warning_about(const Program& program, SymbolId id) {
  const InputId winner = program.symbols[id].winner;
  for (const auto& warning :
       ElfFile(program.inputs.name_of(winner), program.inputs.content_of(winner)).symbol_warnings()) {
    if (warning.symbol == program.symbols.name(id)) return std::string(warning.text);
  }
  return concat("uses ", program.symbols.name(id), ", which its library warns of");
}

struct LinkChecker {
  const Program& program;
  Warnings& warnings;
  Problems& problems;
  const Options& options = program.options;

  void run() {
    std::erase_if(warnings, [&](const Warning& warning) {
      if (warning.input == InputId::none) return false;
      return program.find_open(warning.input) != nullptr || !program.inputs[warning.input].loaded;
    });
    const std::vector<const OpenInput*> inputs = program.rendered();
    std::vector<std::vector<SymbolId>> doubtful(inputs.size());
    program.workers.for_each(inputs.size(), [&](size_t i) { doubtful[i] = symbols_to_warn_of(*inputs[i]); });
    for (size_t i = 0; i < inputs.size(); i++) {
      const OpenInput* input = inputs[i];
      if (!input->object) continue;
      warn_about_object(*input, doubtful[i]);
      for (const auto& [mark, reaction] : options.mark_reports) check_mark(input->id, mark, reaction);
      if (options.is_shared_library()) refuse_early_initialisers(*input);
    }
    if (!options.is_relocatable()) warn_of_executable_stack();
    if (options.is_relocatable()) refuse_mixed_stacks(program, problems);
    check_options();
    for (std::string& text : program.script.describe_orphans(program))
      complain(options.orphans == Orphans::error, std::move(text));
    add_optional_warnings(program, warnings);
    if (options.unresolved_in_libraries != Reaction::ignore) check_library_references();
    std::ranges::stable_sort(warnings, {}, [&](const Warning& warning) { return program.inputs[warning.input].order; });
  }

  // For what an option makes either an error or a warning. The linker's own warnings are worked out anew by every link.
  void complain(bool is_error, std::string text) {
    if (is_error) return problems.others.push_back(std::move(text));
    warnings.push_back({InputId::linker, std::move(text)});
  }

  void check_mark(InputId id, Mark mark, Reaction reaction) {
    const std::string text(program.arch.missing_mark(program.inputs[id].demands.properties, mark));
    if (text.empty() || reaction == Reaction::ignore) return;
    if (reaction == Reaction::warn) return warnings.push_back({id, text});
    problems.others.push_back(concat(program.inputs.name_of(id), ": ", text));
  }

  // The loader runs these functions only for the executable, so in a library they would silently never run.
  void refuse_early_initialisers(const OpenInput& input) {
    const std::span<const SectionHeader> sections = input.object->sections();
    for (u32 i = 1; i < sections.size(); i++) {
      if (sections[i].type != SHT_PREINIT_ARRAY || !input.is_live(i)) continue;
      return problems.others.push_back(
          concat(program.inputs.name_of(input.id), ": a shared library cannot have .preinit_array; use a constructor"));
    }
  }

  // Those that carry a warning, and those that are undefined.
  [[nodiscard]] std::vector<SymbolId> symbols_to_warn_of(const OpenInput& input) const {
    std::vector<SymbolId> ids;
    for (const InputSymbol& target : input.symbols) {
      if (target.use == kNoUse || !input.uses[target.use].roles.has(Role::used)) continue;
      const Use& use = input.uses[target.use];
      if ((target.traits.has(Trait::warns) && !use.roles.has_any(kDefinitions)) ||
          (options.unresolved_in_objects == Reaction::warn && is_missing(program, use, target.traits)))
        ids.push_back(use.symbol);
    }
    return ids;
  }

  void warn_about_object(const OpenInput& input, std::span<const SymbolId> doubtful) {
    const InputDemands& demands = program.inputs[input.id].demands;
    auto warn = [&](std::string text) { warnings.push_back({input.id, std::move(text)}); };
    if (!input.link_warning.empty()) warn(std::string(input.link_warning));
    if (!input.sframe.objection.empty()) warn(concat(".sframe is left out, because it ", input.sframe.objection));
    if (demands.text_relocations && options.text_relocations == Reaction::warn) {
      warn("has a dynamic relocation in a read-only section (DT_TEXTREL); recompile with -fPIC");
    }
    for (const SymbolId id : doubtful) {
      warn(program.symbols[id].is(Trait::warns)
               ? warning_about(program, id)
               : concat("undefined symbol: ", program.readable(program.symbols.name(id))));
    }
  }

  // Whether an object that does not say makes the stack executable depends on the others, so all are looked at.
  void warn_of_executable_stack() {
    if (options.executable_stack == true && options.warn_executable_stack && options.warn_of_stack_option)
      complain(options.refuse_executable_stack, "-z execstack makes the stack executable");
    if (options.executable_stack || !options.warn_executable_stack || !program.demands.executable_stack) return;
    for (const InputId id : program.inputs.in_order()) {
      if (!program.inputs[id].loaded || !program.inputs[id].demands.executable_stack) continue;
      complain(options.refuse_executable_stack,
               concat(program.inputs.name_of(id),
                      ": makes the stack executable, because its .note.GNU-stack section is missing or asks for that"));
    }
  }

  // Other scripts are checked as the layout engine carries them out.
  void check_assignments() {
    options.layout_script->for_each_symbol_assignment([&](const ScriptAssignment& assignment, bool /*inside*/) {
      const std::string base = symbol_offset_by(assignment.value).value_or("");
      if (base.empty() || !takes_effect(program, assignment) || is_defined(program, base)) return;
      problems.others.push_back(concat("undefined symbol: ", program.readable(base),
                                       "\n>>> referenced by the assignment to ", assignment.name));
    });
  }

  void check_options() {
    if (options.needs_entry() && !options.is_relocatable() && !is_defined(program, entry_name(options)) &&
        !entry_address(options)) {
      warnings.push_back(
          {InputId::linker, concat("cannot find entry symbol ", entry_name(options), "; using the start of .text")});
    }
    for (const std::string& name : options.required) {
      if (!program.symbols[*program.symbols.find(name)].traits.has_any({Trait::defined, Trait::imported})) {
        problems.others.push_back(concat("required symbol ", program.readable(name), " is not defined"));
      }
    }
    if (options.script_only_assigns) check_assignments();
    if (options.allow_undefined_version) return;
    for (const std::string& name : options.version_script.exact_global_names()) {
      if (!is_defined(program, name))
        problems.others.push_back(concat("the version script names ", name, ", which is not defined"));
    }
  }

  void warn_of_missing_libraries() {
    for (const InputId id : program.inputs.in_order()) {
      if (program.inputs[id].kind != InputKind::shared_library || !program.inputs[id].loaded) continue;
      for (const std::string& name : program.inputs.file_of(id).dynamic().needed) {
        if (!program.inputs.catalog().library_for(name).empty()) continue;
        warnings.push_back({InputId::linker, concat(program.inputs.name_of(id), ": needs ", name,
                                                    ", which cannot be found; name its directory with -rpath-link")});
      }
    }
  }

  [[nodiscard]] bool is_lacked_by_libraries(SymbolId id) const {
    const Symbol& symbol = program.symbols[id];
    return symbol.is(Trait::seen_by_library) && !symbol.traits.has_any({Trait::exported, Trait::imported}) &&
           !program.symbols.any_xref(id, [](const Xref& xref) {
             return xref.roles.has_any({Role::shared, Role::out_of_reach});
           });
  }

  void report_library_references(SymbolId id, std::set<std::string>& texts) {
    program.symbols.for_each_xref(id, [&](const Xref& xref) {
      if (!xref.roles.has(Role::strong_reference) || !program.is_loaded(xref) ||
          program.inputs[xref.input].kind != InputKind::shared_library)
        return;
      if (options.tolerated_symbols.matches(program.symbols.name(id))) return;
      if (options.unresolved_in_libraries == Reaction::error)
        return problems.library_references.push_back({id, xref.input});
      texts.insert(concat(program.inputs.name_of(xref.input),
                          ": undefined symbol: ", program.readable(program.symbols.name(id))));
    });
  }

  void check_library_references() {
    warn_of_missing_libraries();
    const auto is_lacked = [&](SymbolId id) { return is_lacked_by_libraries(id); };
    std::set<std::string> texts;  // Sorted, since ids depend on history.
    // A warning does not record its symbol, so if there were any, every symbol is looked at again.
    if (std::erase_if(warnings, [](const Warning& warning) { return warning.input == InputId::none; }) == 0) {
      for (const SymbolId id : program.symbols.touched_where(program.workers, is_lacked))
        report_library_references(id, texts);
    } else {
      for (u32 index = 0; index < program.symbols.size(); index++) {
        if (is_lacked(SymbolId{index})) report_library_references(SymbolId{index}, texts);
      }
    }
    for (const std::string& text : texts) warnings.push_back({InputId::none, text});
  }
};

}  // namespace

void check_link(const Program& program, Warnings& warnings, Problems& problems) {
  LinkChecker{program, warnings, problems}.run();
}

}  // namespace reweld

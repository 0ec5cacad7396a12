// A compiler does not know where a symbol will end up, so it emits code for the worst case that its options allow. The
// linker knows more, and for each relocation picks the cheapest way that is still right.
//
// Imports. Position-independent code loads an address from the GOT and calls through the PLT, and the loader fills in
// both. Other code has the address in an instruction, so the symbol must lie within the executable even if a library
// defines it:
// - Data gets a *copy relocation*. The executable reserves the space, the loader copies the initial value there, and
//   the library's own references are bound to the copy. That fails for protected data, which the library binds itself.
// - A function gets a *canonical PLT entry*. .dynsym gives the entry's address as the function's, so that pointers to
//   it compare equal in all modules. An IFUNC, whose address a resolver picks at load time, is treated likewise.
//
// Thread-local variables. Each thread has one block for each module. There are four access models, slowest first:
// - General dynamic asks __tls_get_addr with a GOT pair of module and offset, or calls a descriptor in the GOT.
// - Local dynamic asks once for the module's own block, and adds offsets that the linker knows.
// - Initial exec loads from the GOT the distance from the thread pointer, which is fixed for modules that are
//   loaded when the program starts.
// - Local exec has that distance in the instruction. Only an executable's own variables allow it.
// In an executable the linker *relaxes* the code: to local exec for its own variables, and initial exec for imports.
//
// Arch::decode knows the instructions and chooses the relaxation. This file says what the resulting formula needs.
#include "reweld/scan/relocation_rule.h"

namespace reweld {
namespace {

RelocationFault fault_of(Reference::Fault fault) {
  if (fault == Reference::Fault::unknown_type) return RelocationFault::unknown_type;
  return fault == Reference::Fault::unexpected_code ? RelocationFault::unexpected_code : RelocationFault::needs_pic;
}

// Its value is the same wherever the output is loaded. An undefined weak symbol is 0.
bool is_constant(Traits traits) {
  return traits.has(Trait::absolute) || !traits.has_any({Trait::defined, Trait::preemptible});
}

bool is_near(const Options& options, NearSymbols near_symbols, Traits traits) {
  return options.relax && traits.has(Trait::defined) &&
         !traits.has_any({Trait::preemptible, Trait::absolute, Trait::large, Trait::indirect}) &&
         (near_symbols == NearSymbols::all || (near_symbols == NearSymbols::functions && traits.has(Trait::function)));
}

}  // namespace

Reference RelocationRule::decode(size_t index) const {
  const Traits traits = input_.symbols[relocations_[index].symbol].traits;
  const Reach reach{.preemptible = traits.has(Trait::preemptible),
                    .direct = is_near(options_, near_symbols_, traits),
                    .executable = !options_.is_shared_library(),
                    .position_independent = options_.is_position_independent(),
                    .in_code = (header_.flags & SHF_EXECINSTR) != 0,
                    .undefined = !traits.has_any({Trait::defined, Trait::imported}),
                    .call_padding = options_.call_padding};
  return arch_.decode(relocations_, index, code_, reach);
}

// With one `return`, the action is made in place. Copying it would take a third of the time.
Action RelocationRule::classify(size_t index) const {
  const Relocation& relocation = relocations_[index];
  const bool is_sound = relocation.symbol < input_.symbols.size() && relocation.offset <= code_.size();
  Action action{.reference = is_sound ? decode(index) : Reference{}, .needs = Role::used};
  const Reference& reference = action.reference;
  const u64 offset = relocation.offset + reference.shift;
  const Traits traits = is_sound ? input_.symbols[relocation.symbol].traits : Traits{};
  if (reference.fault != Reference::Fault::none) {
    action = {.fault = fault_of(reference.fault)};
  } else if (!is_sound || offset + size_of(reference.formula.field) > code_.size()) {
    action = {.fault = RelocationFault::malformed};
  } else if (reference.formula.field != Field::none && traits.has(Trait::discarded)) {
    action = {.fault = may_refer_to_discarded(input_, section_) ? RelocationFault::none : RelocationFault::discarded};
  } else if (reference.formula.field != Field::none) {
    choose_needs(action, traits);
    if (action.at_load == AtLoad::symbolic) action.needs.set(Role::bound_at_load);
    if (action.at_load == AtLoad::relative && can_pack(offset)) action.at_load = AtLoad::packed_relative;
  }
  return action;
}

void RelocationRule::choose_needs(Action& action, Traits traits) const {
  const Formula formula = action.reference.formula;
  if (formula.term == Term::size) {
    // Another definition may be found at run time. The loader cannot ask for the size of an absent weak one.
    if (traits.has(Trait::preemptible) && (options_.is_shared_library() || traits.has(Trait::imported)))
      action.at_load = AtLoad::symbolic;
    return;
  }
  if (formula.term == Term::got_base || formula.term == Term::got_module) return;
  if (is_thread_local(formula.term) != traits.has(Trait::thread_local_storage) &&
      traits.has_any({Trait::defined, Trait::imported})) {
    action.fault = RelocationFault::thread_local_mismatch;
    return;
  }
  // An IFUNC that is resolved here has its PLT entry for an address, so that all pointers to it are equal.
  if (traits.has(Trait::indirect) && !traits.has(Trait::preemptible))
    action.needs |= Roles{Role::plt, Role::canonical_plt};

  if (is_got_entry(formula.term)) {
    action.needs.set(got_need(formula.term));
    if (formula.base == Base::zero && options_.is_position_independent()) action.at_load = AtLoad::relative;
  } else if (formula.term == Term::plt) {
    if (traits.has(Trait::preemptible)) action.needs.set(Role::plt);
    if (!traits.has(Trait::preemptible) && has_no_fixed_distance(traits)) action.fault = RelocationFault::needs_pic;
  } else if (formula.term == Term::address) {
    refer_to_address(action, traits);
  } else if (traits.has(Trait::imported) || (formula.term != Term::module_offset && options_.is_shared_library())) {
    refer_from_thread_pointer(action, traits);
  }
}

// An offset that only the loader knows. Of these it can store just one kind: local exec in a library, as a whole word.
void RelocationRule::refer_from_thread_pointer(Action& action, Traits traits) const {
  Formula& formula = action.reference.formula;
  if (!options_.is_shared_library() || formula.term != Term::thread_offset || formula.field != arch_.word_field()) {
    action.fault = RelocationFault::needs_pic;
  } else if (traits.has(Trait::preemptible)) {
    action.at_load = AtLoad::symbolic;
  } else {
    action.at_load = AtLoad::thread_relative;
    formula.term = Term::module_offset;
  }
}

void RelocationRule::refer_to_address(Action& action, Traits traits) const {
  const Formula formula = action.reference.formula;
  const bool is_absolute = formula.base == Base::zero;
  const bool is_pointer = is_absolute && formula.field == arch_.word_field();
  const bool moves = options_.is_position_independent();
  // A distance from the GOT can only mean the output's own definition, even if another takes its place elsewhere.
  const bool means_own = formula.base == Base::got && traits.has(Trait::defined) && !traits.has(Trait::indirect);

  if (traits.has(Trait::preemptible) && !means_own) {
    // A target whose loader patches calls cannot use a PLT entry instead: the caller has not set up the GOT's register.
    const bool is_patched_call =
        moves && formula.base == Base::place && formula.field == arch_.word_field() && arch_.dynamic.displacement != 0;
    if (is_patched_call || (is_pointer && (is_writable() || moves))) {
      action.at_load = is_resolved_by_name(traits) ? AtLoad::resolving : AtLoad::symbolic;
    } else if (options_.is_shared_library() || (is_absolute && moves)) {
      action.fault = RelocationFault::needs_pic;
    } else if (traits.has(Trait::imported)) {
      refer_to_import(action, traits);
    }
  } else if (moves && is_absolute && !is_constant(traits)) {
    action.at_load = is_pointer ? AtLoad::relative : AtLoad::nothing;
    if (!is_pointer) action.fault = RelocationFault::needs_pic;
  } else if (!is_absolute && formula.base != Base::own_page && has_no_fixed_distance(traits)) {
    action.fault = RelocationFault::needs_pic;
  }
}

// An absolute symbol does not move with the code, so the distance to it is unknown. A script's symbol is exempt:
// `base = 0` reached that way gives the address at which the image was loaded.
bool RelocationRule::has_no_fixed_distance(Traits traits) const {
  return options_.is_position_independent() && traits.has(Trait::absolute) && !traits.has(Trait::assigned);
}

// The code takes the symbol to be within the executable, so it has to be: data as a copy, a function as a PLT entry.
void RelocationRule::refer_to_import(Action& action, Traits traits) const {
  const Arrangement& allowed = options_.arrangement;
  if (traits.has(Trait::function) && traits.has(Trait::uncopyable) && !allowed.ignore_function_addresses) {
    action.fault = RelocationFault::protected_function;
  } else if (traits.has(Trait::function)) {
    action.needs |= Roles{Role::plt, Role::canonical_plt};
  } else if ((traits.has(Trait::uncopyable) && !allowed.ignore_data_addresses) || !options_.copy_relocations) {
    action.fault = RelocationFault::cannot_copy;
  } else {
    action.needs.set(Role::copy);
  }
}

// Constructor lists stay unpacked, so that a patch can shift their entries without opening their objects.
bool RelocationRule::can_pack(u64 offset) const {
  const u64 word = arch_.elf_class.word_size();
  return options_.pack_relative_relocations && is_writable() && header_.type == SHT_PROGBITS &&
         header_.alignment >= word && offset % word == 0;
}

void retry_if_relaxed_too_far(const Program& program, const Problems& problems) {
  NearSymbols fewer = program.near_symbols;
  for (const RelocationProblem& problem : problems.relocations) {
    const bool is_plain = program.arch.plain_formula(problem.relocation.type).field != Field::none;
    if (problem.fault != RelocationFault::overflow || is_plain) continue;
    const Traits traits = program.find_open(problem.input)->symbols[problem.relocation.symbol].traits;
    if (is_near(program.options, program.near_symbols, traits) && !traits.has(Trait::thread_local_storage))
      fewer = std::max(fewer, traits.has(Trait::function) ? NearSymbols::none : NearSymbols::functions);
  }
  if (fewer != program.near_symbols) throw NeedsFewerNearSymbols{fewer};
}

// Exception tables outside a group may describe functions within it; those entries are never reached.
bool may_refer_to_discarded(const OpenInput& input, u32 section) {
  return input.states[section] == SectionState::frames ||
         input.object->section_name(section).starts_with(".gcc_except_table");
}

GotEntry got_entry(const Program& program, Term term, Traits traits) {
  using Value = GotWord::Value;
  const DynamicRelocationTypes& types = program.arch.dynamic;
  const bool preemptible = traits.has(Trait::preemptible) && term != Term::got_module;
  const bool in_library = program.options.is_shared_library();
  auto by_loader = [](u32 type) { return GotWord{.relocation = type, .symbolic = true}; };
  const GotWord own_module = in_library ? GotWord{.relocation = types.module} : GotWord{Value::one};

  switch (term) {
    case Term::got_address:
      if (is_resolved_by_name(traits)) return {};  // Its relocation is among those of the input that defines it.
      if (preemptible) return {{by_loader(types.got_entry)}};
      return {{GotWord{Value::address, false,
                       program.options.is_position_independent() && !is_constant(traits) ? types.relative : 0}}};
    case Term::got_thread_offset:
    case Term::got_negated_thread_offset: {
      const bool negated = term == Term::got_negated_thread_offset;
      const u32 type = negated ? types.negated_thread_offset : types.thread_offset;
      if (preemptible) return {{by_loader(type)}};
      return {{in_library ? GotWord{Value::module_offset, negated, type} : GotWord{Value::thread_offset, negated}}};
    }
    case Term::got_module_and_offset:
      if (preemptible) return {{by_loader(types.module), by_loader(types.module_offset)}};
      return {{own_module, GotWord{Value::module_offset}}};
    case Term::got_descriptor:
      if (preemptible) return {{by_loader(types.descriptor)}};
      // Where addends are implicit, this one is in the second word.
      return {{GotWord{Value::module_offset, false, types.descriptor}, GotWord{Value::module_offset}}};
    default: return {{own_module}};
  }
}

}  // namespace reweld

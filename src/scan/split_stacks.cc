// -fsplit-stack. Such a function begins by checking that its frame fits the current piece of the stack, and calls
// __morestack for another piece if not. Ordinary code makes no check, so a function that may call any has to ask for
// far more: its check is rewritten, and it calls __morestack_non_split instead.
//
// Any reference counts as a call, since a function whose address is taken may be called through it.

#include <algorithm>
#include <map>

#include "reweld/scan/steps.h"

namespace reweld {
namespace {

class StackEnlarger {
 public:
  StackEnlarger(const Program& program, OpenInput& input, Problems& problems)
      : program_(program), input_(input), object_(*input.object), problems_(problems) {}

  void run() {
    for (u32 i = 1; i < object_.symbols().size(); i++) {
      const ElfSymbol& symbol = object_.symbols()[i];
      const u32 section = object_.section_of(i);
      if (symbol.type() == STT_FUNC && symbol.size != 0 && input_.is_live(section) &&
          symbol.value < object_.contents(section).size()) {
        functions_[section].try_emplace(symbol.value, Function{i});
      }
    }
    for (auto& [section, functions] : functions_) enlarge_in(section, functions);
  }

 private:
  struct Function {
    u32 symbol;
    u32 ordinary_callee = 0;
    std::vector<u32> requests;  // Its relocations that name __morestack.
    bool is_of_large_model = false;
  };
  using Functions = std::map<u64, Function>;  // Those of one section, by offset.

  [[nodiscard]] bool leads_to_ordinary_code(const Relocation& relocation) const {
    const InputSymbol& target = input_.symbols[relocation.symbol];
    if (target.use == kNoUse || target.traits.has(Trait::splits_stack) ||
        object_.symbol_name(relocation.symbol).starts_with(kMoreStack))
      return false;
    // Assembly code and undefined symbols have no type.
    return target.traits.has(Trait::function) || program_.arch.plain_formula(relocation.type).term == Term::plt;
  }

  void note_calls(std::span<const Relocation> relocations, Functions& functions) const {
    for (u32 i = 0; i < relocations.size(); i++) {
      const auto after = functions.upper_bound(relocations[i].offset);
      if (after == functions.begin() || relocations[i].symbol >= input_.symbols.size()) continue;
      auto& [start, function] = *std::prev(after);
      if (relocations[i].offset - start >= object_.symbols()[function.symbol].size) continue;
      if (object_.symbols()[relocations[i].symbol].is_undefined()) {
        const std::string_view name = object_.symbol_name(relocations[i].symbol);
        if (name == kMoreStack) function.requests.push_back(i);
        if (name == "__morestack_large_model") function.is_of_large_model = true;
      }
      if (function.ordinary_callee == 0 && leads_to_ordinary_code(relocations[i]))
        function.ordinary_callee = relocations[i].symbol;
    }
  }

  void enlarge_in(u32 section, Functions& functions) {
    std::vector<Relocation> relocations(object_.relocations(section).begin(), object_.relocations(section).end());
    note_calls(relocations, functions);
    for (const auto& [start, function] : functions) {
      if (function.ordinary_callee == 0) continue;
      const auto enlarge = program_.arch.enlarge_stack_check;
      if (function.requests.empty()) {
        if (function.is_of_large_model || object_.stack_checks() == StackChecks::in_all)
          complain(function, concat("it does not call ", kMoreStack, ", as under -mcmodel=large"));
      } else if (enlarge == nullptr ||
                 !enlarge(object_.edit_contents(section).subspan(start), program_.options.split_stack_extra)) {
        complain(function, "it begins with no known check of the stack");
      } else if (!input_.symbols.back().traits.has_any({Trait::defined, Trait::imported})) {
        complain(function, concat(kMoreStackForOrdinaryCode, " is not defined"));
      } else {
        for (const u32 request : function.requests) relocations[request].symbol = input_.symbols.size() - 1;
      }
    }
    object_.replace_relocations(section, std::move(relocations));
  }

  void complain(const Function& function, std::string_view cause) {
    problems_.add(
        &Problems::others,
        concat(object_.name(), ": ", program_.readable(object_.symbol_name(function.symbol)), " calls ",
               program_.readable(object_.symbol_name(function.ordinary_callee)),
               ", which was compiled without -fsplit-stack, and cannot be given a larger stack\n>>> ", cause));
  }

  const Program& program_;
  const OpenInput& input_;
  ObjectFile& object_;
  Problems& problems_;
  std::map<u32, Functions> functions_;  // By section.
};

}  // namespace

void enlarge_split_stacks(const Program& program, OpenInput& input, Problems& problems) {
  StackEnlarger(program, input, problems).run();
}

void refuse_mixed_stacks(const Program& program, Problems& problems) {
  const ObjectFile* checking = nullptr;
  const ObjectFile* ordinary = nullptr;
  for (const OpenInput* input : program.rendered()) {
    auto is_code = [](const SectionHeader& section) {
      return (section.flags & SHF_EXECINSTR) != 0 && section.size != 0;
    };
    if (input->object && std::ranges::any_of(input->object->sections(), is_code))
      (input->object->stack_checks() == StackChecks::in_none ? ordinary : checking) = input->object.get();
  }
  if (checking == nullptr || ordinary == nullptr) return;
  problems.others.push_back(concat("-r cannot join ", checking->name(), ", which was compiled with -fsplit-stack, and ",
                                   ordinary->name(), ", which was not"));
}

}  // namespace reweld

// Reads the size, type and version of each symbol from the input that won it.

#include "reweld/resolve/assignments.h"
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

Traits traits_of_type(u8 type) {
  Traits traits;
  traits.set(Trait::function, type == STT_FUNC || type == STT_GNU_IFUNC);
  traits.set(Trait::indirect, type == STT_GNU_IFUNC);
  traits.set(Trait::thread_local_storage, type == STT_TLS);
  return traits;
}

void read_version(const Program& program, InputId input, std::string_view name, Definition& definition) {
  const size_t at = name.find('@');
  if (at == std::string_view::npos) return;
  const bool is_default = name.substr(at).starts_with("@@");
  const std::string_view version = name.substr(at + (is_default ? 2 : 1));
  const std::optional<u16> index = program.options.version_script.index_of_version(version);
  if (!index && !version.empty() && program.options.is_shared_library()) {
    fail(program.inputs.name_of(input), ": symbol ", name, " has the version ", version,
         ", which no version script defines");
  }
  definition.version = index.value_or(VER_NDX_GLOBAL);
  definition.traits.set(Trait::hidden_version, !is_default);
  definition.traits.set(Trait::implicit_version, !index && !version.empty() && input != InputId::linker);
}

Definition defined_by_object(const Program& program, const OpenInput& input, u32 use) {
  const ObjectFile& object = *input.object;
  const u32 origin = input.origins[use];
  if (origin == kNoUse) return {.use = use};
  const ElfSymbol& symbol = object.symbols()[origin];
  Definition definition{.size = symbol.size,
                        .use = use,
                        .section = program.options.gc_sections ? object.section_of(origin) : 0,
                        .traits = traits_of_symbol(program.arch, object, origin),
                        .type = symbol.type(),
                        .binding = symbol.binding()};
  definition.traits.set(Trait::splits_stack, object.stack_checks() != StackChecks::in_none);
  if (definition.binding == STB_GNU_UNIQUE && !program.options.unique_binding) definition.binding = STB_GLOBAL;
  if (definition.type == STT_COMMON) definition.type = STT_OBJECT;
  if (use + object.first_global() == origin) {
    read_version(program, input.id, object.symbol_name(origin), definition);
  } else {
    definition.traits.set(Trait::alias);
  }
  return definition;
}

Definition defined_by_library(const OpenInput& input, u32 use) {
  const LibrarySymbol& symbol = input.library->symbols()[input.origins[use]];
  Definition definition{symbol.size, 0, 0, traits_of_type(symbol.type), symbol.version, symbol.type};
  definition.binding = symbol.weak ? STB_WEAK : STB_GLOBAL;
  definition.traits.set(Trait::uncopyable, symbol.is_protected);
  // The second use of a symbol is its versioned name.
  definition.traits.set(Trait::hidden_version,
                        !symbol.is_default_version || (use != 0 && input.origins[use - 1] == input.origins[use]));
  return definition;
}

Definition defined_by_linker(const Program& program, const OpenInput& input, u32 use) {
  const std::string_view name = program.symbols.name(input.uses[use].symbol);
  Definition definition{.use = use};
  if (input.uses[use].roles.has(Role::versioned)) {
    definition = {.use = use, .traits = {Trait::absolute, Trait::version_node}, .type = STT_OBJECT};
    read_version(program, input.id, name, definition);
  } else if (name == "_TLS_MODULE_BASE_") {
    definition = {.use = use, .traits = traits_of_type(STT_TLS), .type = STT_TLS};
  }
  return definition;
}

// `.symver name, name@V` leaves a plain `name` behind. If the script puts that in V too, only the old version is meant.
void hide_plain_twin(const Program& program, SymbolId versioned, SymbolTable& symbols) {
  const Symbol symbol = program.symbols[versioned];
  const std::string_view name = program.symbols.name(versioned);
  const std::string_view plain_name = name.substr(0, name.find('@'));
  const std::optional<SymbolId> plain = program.symbols.find(plain_name);
  if (!plain || program.symbols[*plain].winner != symbol.winner ||
      program.options.version_script.version_of(plain_name) != symbol.definition.version) {
    return;
  }
  Definition definition = program.symbols[*plain].definition;
  if (definition.version == 0) definition.traits.set(Trait::alias);
  symbols.update(*plain, &Symbol::definition, definition);
}

void claim(const Program& program, const OpenInput& input, SymbolTable& symbols) {
  std::vector<SymbolId> old_versions;
  for (u32 use = 0; use < input.uses.size(); use++) {
    if (!program.wins(input, use)) continue;
    const SymbolId id = input.uses[use].symbol;
    if (input.uses[use].roles.has(Role::provided) && !program.symbols[id].is(Trait::provided)) continue;
    const Definition definition = input.object               ? defined_by_object(program, input, use)
                                  : input.library != nullptr ? defined_by_library(input, use)
                                                             : defined_by_linker(program, input, use);
    symbols.update(id, &Symbol::definition, definition);
    if (definition.traits.has(Trait::implicit_version)) symbols.touch(id);  // Its version may be another.
    if (input.object && definition.traits.has(Trait::hidden_version) && definition.version > VER_NDX_GLOBAL)
      old_versions.push_back(id);
  }
  for (const SymbolId id : old_versions) hide_plain_twin(program, id, symbols);
}

// What an assignment makes of a symbol. It has the type of the symbol that it is computed from, but not its size.
Definition assigned_definition(const Program& program, std::string_view name, std::string_view default_version,
                               const Definition& source) {
  Definition definition{.traits = source.traits & Traits{Trait::absolute, Trait::large}, .type = source.type};
  if (!source.traits.has(Trait::absolute)) definition.traits |= traits_of_type(source.type);
  definition.traits.set(Trait::assigned);
  read_version(program, InputId::linker, concat(name, default_version.empty() ? "" : "@@", default_version),
               definition);
  return definition;
}

void describe_assigned_symbols(const Program& program, SymbolTable& symbols) {
  if (!program.options.layout_script) return;
  AssignmentEvaluator evaluator(program, *program.options.layout_script);
  const auto kinds = [&] {
    std::vector<std::pair<bool, u8>> found;
    for (const auto& [name, assigned] : evaluator.symbols)
      found.emplace_back(assigned.value.is_relative(), assigned.source.type);
    return found;
  };
  // Symbols may be read before they are assigned.
  for (int pass = 0; pass < kMaxPasses; pass++) {
    const auto before = kinds();
    evaluator.assign_all();
    if (kinds() == before) break;
  }
  for (auto& [name, assigned] : evaluator.symbols) {
    const SymbolId id = *program.symbols.find(name);
    assigned.source.traits.set(Trait::absolute, !assigned.value.is_relative());
    Definition definition = assigned_definition(program, name, assigned.default_version, assigned.source);
    definition.use = program.symbols[id].definition.use;
    symbols.update(id, &Symbol::definition, definition);
  }
}

}  // namespace

Traits traits_of_symbol(const Arch& arch, const ObjectFile& object, u32 index) {
  const ElfSymbol& symbol = object.symbols()[index];
  const u64 flags = object.sections()[object.section_of(index)].flags;
  Traits traits = traits_of_type(symbol.type());
  if ((flags & SHF_TLS) != 0) traits.set(Trait::thread_local_storage);
  traits.set(Trait::absolute, symbol.is_absolute() || symbol.is_undefined());
  traits.set(Trait::large, (flags & arch.large_flag) != 0 || (symbol.is_common() && symbol.section != SHN_COMMON));
  return traits;
}

std::string_view implicit_version_of(const Program& program, SymbolId id) {
  std::string_view name = program.symbols.name(id);
  // `name@@VERSION` goes by its plain name, and its input has the alias `name@VERSION` for it.
  const std::string prefix = concat(name, '@');
  for (const Use& use : program.uses_of(program.symbols[id].winner)) {
    if (name.find('@') != std::string_view::npos) break;
    if (program.symbols[use.symbol].is(Trait::alias) && program.symbols.name(use.symbol).starts_with(prefix))
      name = program.symbols.name(use.symbol);
  }
  return name.substr(name.find('@') + 1);
}

bool describe_definitions(const Program& program, OpenInputs& open, SymbolTable& symbols) {
  const bool any = open.advance(program, OpenInput::Stage::claimed, [&](OpenInput& input) {
    if (input.id != InputId::linker) claim(program, input, symbols);
  });
  if (!any) return false;
  // Last, because an assigned symbol takes its type from another.
  claim(program, *open.find(InputId::linker), symbols);
  describe_assigned_symbols(program, symbols);
  return true;
}

}  // namespace reweld

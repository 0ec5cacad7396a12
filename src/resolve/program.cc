#include "reweld/resolve/program.h"

#include <algorithm>

#include "reweld/base/demangle.h"

namespace reweld {

Program::Program(const Options& options, Inputs inputs, const Workers& workers, const Store* previous)
    : options(options),
      arch(*inputs.catalog().arch),
      workers(workers),
      previous(previous),
      inputs(std::move(inputs)),
      is_dynamic(options.is_position_independent() ||
                 std::ranges::count(this->inputs.rows(), InputKind::shared_library, &Input::kind) != 0) {}

std::vector<const OpenInput*> Program::rendered() const {
  std::vector<const OpenInput*> found;
  for (const InputId id : inputs.in_order()) {
    if (find_open(id) != nullptr && inputs[id].loaded) found.push_back(find_open(id));
  }
  return found;
}

bool OpenInputs::advance(const Program& program, OpenInput::Stage stage, const std::function<void(OpenInput&)>& step) {
  std::vector<OpenInput*> due;
  for (const OpenInput* input : program.rendered()) {
    if (index_of(input->stage) + 1 == index_of(stage)) due.push_back(find(input->id));
  }
  program.workers.for_each(due.size(), [&](size_t i) { step(*due[i]); });
  for (OpenInput* input : due) input->stage = stage;
  return !due.empty();
}

bool Program::has_input_before(OpenInput::Stage stage) const {
  return std::ranges::any_of(rendered(), [&](const OpenInput* input) { return input->stage < stage; });
}

std::span<const Use> Program::stored_uses_of(InputId id) const {
  if (inputs.before(id).kind == InputKind::absent) return {};
  return previous->get_array<Use>({Table::uses, static_cast<u32>(id), inputs.before(id).content});
}

std::span<const Use> Program::uses_of(InputId id) const {
  return find_open(id) != nullptr ? find_open(id)->uses : stored_uses_of(id);
}

bool Program::is_provided_as_variable(SymbolId id) const {
  return symbols.any_xref(
      id, [&](const Xref& xref) { return xref.input == symbols[id].provider && xref.roles.has(Role::variable); });
}

InputDemands Program::merge_demands() const {
  InputDemands all;
  const GnuProperties* previous_properties = nullptr;
  bool has_unmarked_code = false;
  for (const Input& input : inputs.rows()) {
    if (input.kind != InputKind::object || !input.loaded) continue;
    if (previous_properties == nullptr) all.properties = input.demands.properties;
    // Merging is slow beside the rest, and nearly all inputs say the same.
    if (previous_properties == nullptr || *previous_properties != input.demands.properties)
      all.properties.merge(arch.property_types, input.demands.properties);
    previous_properties = &input.demands.properties;
    has_unmarked_code = has_unmarked_code || !input.demands.declares_stack;
    all.declares_stack = all.declares_stack || input.demands.declares_stack;
    all.thread_descriptors = all.thread_descriptors || input.demands.thread_descriptors;
    all.executable_stack = all.executable_stack || input.demands.executable_stack;
    all.text_relocations = all.text_relocations || input.demands.text_relocations;
    all.static_thread_locals = all.static_thread_locals || input.demands.static_thread_locals;
    all.gnu_abi = all.gnu_abi || input.demands.gnu_abi;
    all.variant_calls = all.variant_calls || input.demands.variant_calls;
  }
  arch.force_protections(options.protections, all.properties);
  const auto needed = std::ranges::find(arch.property_types, kNeededFeatures.type, &PropertyType::type);
  constexpr u32 kIndirectExternAccess = 1;
  if (options.indirect_extern_access) all.properties.add(needed - arch.property_types.begin(), kIndirectExternAccess);
  const bool is_unknown = has_unmarked_code && !all.declares_stack;
  all.executable_stack = options.executable_stack.value_or(all.executable_stack && !is_unknown);
  all.declares_stack = !is_unknown || options.executable_stack || options.stack_size != 0;
  return all;
}

std::string_view Program::interpreter() const {
  if (!is_dynamic || options.is_shared_library()) return {};
  return options.interpreter ? *options.interpreter : arch.interpreter;
}

std::string Program::readable(std::string_view name) const {
  return options.demangle ? demangle(name) : std::string(name);
}

}  // namespace reweld

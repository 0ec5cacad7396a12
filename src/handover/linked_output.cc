#include "linked_output.h"

#include <algorithm>
#include <set>

#include "reweld/base/directories.h"
#include "reweld/base/mapped_file.h"
#include "reweld/scan/relocation_rule.h"

namespace reweld {
namespace {

constexpr u32 kMostListedUsers = 64;

bool holds_section(const Slot& slot) {
  return slot.content == Content::section || slot.content == Content::pooled_section;
}

}  // namespace

LinkedOutput::LinkedOutput(const Store& store)
    : store_(store), program_(load_program(store)), files_(load_catalog(store)), sources_(1) {
  symbols_.attach(store, program_.symbols);
  layout_.load(store);
  thread_block_ = layout_.thread_block().start;
  for (const FileRecord& file : files_) {
    for (const Member& member : file.members) sources_.push_back({&file, &member});
  }
  for (u32 index = 0; index < program_.inputs.size(); index++) {
    const Input& row = program_.inputs[index];
    if (row.loaded && row.kind == InputKind::object) objects_.push_back(InputId{index});
  }
  std::ranges::sort(objects_, {}, [&](InputId id) { return input(id).order; });
}

Hash LinkedOutput::role_of(InputId id) const {
  std::vector<u32> sections;
  for (const Slot& slot : records_of<Slot>(Table::slots, id)) {
    if (holds_section(slot)) sections.push_back(slot.index);
  }
  std::vector<u32> winners;
  const std::span<const Use> uses = records_of<Use>(Table::uses, id);
  for (u32 use = 0; use < uses.size(); use++) {
    const Roles roles = uses[use].roles;
    if (roles.has_any(kOwnDefinitions) && !roles.has(Role::discarded) && symbols_[uses[use].symbol].winner == id)
      winners.push_back(use);
  }
  return combine(combine(input(id).content, hash_bytes(bytes_of_all(sections))), hash_bytes(bytes_of_all(winners)));
}

ObjectPlace LinkedOutput::place_of(InputId id) const {
  ObjectPlace place;
  std::set<SectionId> walked;
  for (const Slot& slot : records_of<Slot>(Table::slots, id)) {
    const OutputSection& output = layout_[slot.output];
    if (slot.content == Content::local_symbols) place.local_symbols = {raw(output.offset + slot.offset), slot.size};
    const bool is_walked =
        output.is_allocated() ? output.packing == Packing::dense : slot.output == SectionId::debug_info;
    if (is_walked) walked.insert(slot.output);
  }
  for (const SectionId section : walked) {
    const OutputSection& output = layout_[section];
    for (const Run& run : layout_.runs(section)) {
      if (run.input != id) continue;
      if (section == SectionId::debug_info) {
        place.debug_units = {raw(run.extent.offset), run.extent.size};
      } else if (output.type != SHT_NOTE && (output.flags & SHF_EXECINSTR) == 0 &&
                 (section < SectionId::first_named || !output.name.starts_with('.'))) {
        place.lists.push_back({output.name, output.type, {raw(output.address + run.extent.offset), run.extent.size}});
      }
    }
  }
  return place;
}

Origin LinkedOutput::origin_of(const Symbol& symbol) const {
  if (!symbol.is(Trait::defined)) return symbol.is(Trait::imported) ? Origin::imported : Origin::missing;
  if (symbol.is(Trait::absolute)) return Origin::constant;
  return symbol.winner == InputId::linker || symbol.is(Trait::provided) ? Origin::linker : Origin::object;
}

u64 LinkedOutput::address_of(SymbolId id) const {
  const Symbol& symbol = symbols_[id];
  const bool is_offset = symbol.is(Trait::defined) && symbol.is(Trait::thread_local_storage);
  return is_offset ? relative_to_thread_block(layout_[id].value) : raw(layout_[id].address);
}

GlobalPlace LinkedOutput::global_place(SymbolId id) const {
  const Symbol& symbol = symbols_[id];
  const SymbolPlace& place = layout_[id];
  GlobalPlace global{.name = symbol.name_hash,
                     .address = address_of(id),
                     .size = symbol.definition.size,
                     .plt = place.plt != 0 ? raw(layout_.plt_address(place.plt)) : 0,
                     .origin = origin_of(symbol),
                     .type = symbol.definition.type};
  u64 entry = raw(layout_[SectionId::got].address + *place.got);
  for_each_got_entry(place.got_entries, [&](Term term) {
    if (term == Term::got_address) global.got_address = entry;
    if (term == Term::got_thread_offset) global.got_thread_offset = entry;
    if (term == Term::got_module_and_offset) global.got_module_and_offset = entry;
    entry += got_word_count(term) * sizeof(u64);
  });
  return global;
}

Baseline LinkedOutput::baseline() const {
  Baseline baseline{.digest = layout_.digest, .options = options(), .providers = providers()};

  std::vector<u32> positions(program_.inputs.size());
  for (const InputId id : objects_) {
    positions[index_of(id)] = baseline.objects.size();
    baseline.objects.push_back({input(id).content, input(id).name, role_of(id)});
    baseline.places.push_back(place_of(id));
  }
  for (u32 index = 0; index < symbols_.size(); index++) {
    const SymbolId id{index};
    const Symbol& symbol = symbols_[id];
    const bool is_placed = layout_[id].section != SectionId::none || symbol.is(Trait::absolute);
    if (symbol.is(Trait::defined) ? !is_placed : !symbol.copied && !symbol.needs.has(Role::used)) continue;
    baseline.globals.push_back(global_place(id));
    baseline.globals.back().object = positions[index_of(symbol.winner)];
  }
  return baseline;
}

std::vector<Provider> LinkedOutput::providers() const {
  std::vector<Provider> providers;
  for (size_t index = 0; index < layout_.dynamic_symbols.size(); index++) {
    const SymbolId id = layout_.dynamic_symbols[index];
    if (origin_of(symbols_[id]) != Origin::imported) continue;
    const Binding binding = binding_of(id);
    providers.push_back({std::string(symbols_.name(id)), binding.version.empty() ? binding.library : binding.version});
  }
  return providers;
}

Binding LinkedOutput::binding_of(SymbolId id) const {
  const Symbol& symbol = symbols_[id];
  const std::string_view name = symbols_.name(id);
  Binding binding{.key = symbol.name_hash,
                  .name = std::string(name.substr(0, name.find('@'))),
                  .origin = origin_of(symbol),
                  .type = symbol.definition.type,
                  .is_preemptible = symbol.is(Trait::preemptible),
                  .is_exported = symbol.is(Trait::exported)};
  if (binding.origin == Origin::imported) {
    const FileRecord& library = *source_of(symbol.winner).file;
    binding.library = library.dynamic().soname.empty() ? resolved_path(library.path) : library.dynamic().soname;
    if (symbol.definition.version != 0) binding.version = library.dynamic().versions[symbol.definition.version];
  }
  return binding;
}

Binding LinkedOutput::binding_of(InputId user, const Use& use) const {
  const Symbol& symbol = symbols_[use.symbol];
  Binding binding = binding_of(use.symbol);
  binding.is_own = symbol.winner == user && use.roles.has_any(kOwnDefinitions) && !use.roles.has(Role::discarded);
  if (binding.is_own || binding.origin == Origin::constant) binding.address = address_of(use.symbol);
  if (!binding.is_own) return binding;
  binding.has_unlisted_users = binding.is_exported || symbol.xref_count > kMostListedUsers;
  if (binding.has_unlisted_users) return binding;
  symbols_.for_each_xref(use.symbol, [&](const Xref& xref) {
    if (xref.input != user && xref.roles.has(Role::used)) binding.users.push_back(input(xref.input).content);
  });
  return binding;
}

HandedObject LinkedOutput::hand_over(InputId id, Hash role, std::string& bytes) const {
  const auto [file, member] = source_of(id);
  const std::string_view member_name =
      std::string_view(file->member_names).substr(member->name_offset, member->name_size);
  HandedObject handed{.role = role,
                      .name = member_name.empty() ? file->path : concat(file->path, '(', member_name, ')'),
                      .bytes = {bytes.size(), member->size},
                      .place = place_of(id)};
  const MappedFile mapping(file->path);
  if (member->offset + member->size <= mapping.bytes().size())
    bytes += as_text(mapping.bytes().subspan(member->offset, member->size));
  const Bytes content = as_bytes(bytes).subspan(handed.bytes.offset);
  if (hash_bytes(content) != input(id).content) fail(handed.name, " is not as it was linked");

  for (const Slot& slot : records_of<Slot>(Table::slots, id)) {
    const OutputSection& output = layout_[slot.output];
    if (!holds_section(slot) || !output.is_allocated()) continue;
    const Address address = output.address + slot.offset;
    handed.sections.push_back(
        {slot.index, output.is_thread_local() ? relative_to_thread_block(address) : raw(address)});
  }
  const ObjectFile object(handed.name, content);
  for (const Use& use : records_of<Use>(Table::uses, id).first(object.symbols().size() - object.first_global()))
    handed.bindings.push_back(binding_of(id, use));
  return handed;
}

}  // namespace reweld

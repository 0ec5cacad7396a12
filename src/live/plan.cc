#include "plan.h"

#include <algorithm>

#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

Entity entity_after(const Replacement& replacement, const Piece& piece, const Decision& decision,
                    const LoadedImage& patch) {
  Entity entity = decision.old != nullptr ? *decision.old : Entity{.kind = piece.kind, .address = decision.copy};
  const std::string old_place = entity.declaration.place;
  entity.declaration = *piece.declaration;
  entity.declaration.symbol = replacement.object->symbol_of(piece);
  if (decision.fate == Fate::kept) {
    // A debugger goes on seeing it there.
    if (piece.is_code) entity.declaration.place = old_place;
    return entity;
  }
  entity.current = decision.copy;
  entity.size = piece.extent.size;
  entity.home = patch;
  entity.cold_part = {};
  if (piece.cold_part != kNone)
    entity.cold_part = {replacement.decisions[piece.cold_part].copy,
                        replacement.object->pieces()[piece.cold_part].extent.size};
  if (decision.is_side_entry) entity.side_entries.push_back(decision.copy);
  return entity;
}

Unit unit_after(const Replacement& replacement) {
  const DebugFacts& facts = replacement.object->facts();
  Unit unit{replacement.identity, replacement.unit,   true,         facts.source,
            facts.obstacle,       facts.is_optimised, facts.shapes, facts.unstored};
  for (const Decision& decision : replacement.decisions)
    unit.members.insert(unit.members.end(), decision.keys.begin(), decision.keys.end());
  if (!replacement.old) return unit;
  unit.lists = replacement.old->lists;
  // The program may still hold data of a type that the code no longer mentions.
  unit.shapes.insert(replacement.old->shapes.begin(), replacement.old->shapes.end());
  return unit;
}

}  // namespace

Meaning Plan::meaning_of(const Binding& binding) const {
  Meaning meaning;
  const GlobalPlace* place = module.global(binding.key);
  if (binding.origin == Origin::constant) {
    if (place != nullptr && place->address != binding.address)
      refuse("the value of ", demangle(binding.name), " changed");
    return {.address = binding.address};
  }
  if (place != nullptr && (place->address != 0 || place->origin == Origin::object))
    meaning.address = place->address + (place->type == STT_TLS ? 0 : bias);
  if (binding.origin != Origin::object) {
    if (place == nullptr || place->origin != binding.origin) return {};
    meaning.place = place;
    return meaning;
  }

  const std::optional<u64> first_address = std::exchange(meaning.address, std::nullopt);
  if (const auto defined = definitions.find(binding.key); defined != definitions.end()) {
    meaning.decision = defined->second;
    if (meaning.decision->old != nullptr) meaning.address = meaning.decision->old->address;
  } else if (const auto known = before.entities.find(binding.key); known != before.entities.end()) {
    meaning.address = known->second.address;
  } else if (place != nullptr && place->origin == Origin::object) {
    meaning.address = first_address;
  }
  const bool is_instance = place != nullptr && place->origin == Origin::imported && !meaning.is_fresh();
  if (meaning.address && (meaning.address == first_address || is_instance)) meaning.place = place;
  return meaning;
}

std::optional<u64> Plan::address_of(const Replacement& replacement, const Link& link) const {
  if (link.global != nullptr) return meaning_of(*link.global).address;
  const Entity* entity = replacement.decisions[link.landings[0].piece].old;
  return entity != nullptr ? std::optional(entity->address) : std::nullopt;
}

Reference Plan::decode(const NewObject& object, const Piece& piece, const Link& link, bool is_direct) const {
  if (link.relocation == kNone) return {.formula = link.formula()};
  const Reach reach{.preemptible = link.global != nullptr && link.global->is_preemptible,
                    .direct = is_direct,
                    .executable = !module.baseline().is_library,
                    .in_code = piece.is_code};
  return x86_64_arch().decode(object.file().relocations(piece.section), link.relocation,
                              object.file().contents(piece.section), reach);
}

Plan make_plan(const Module& module, u64 bias, const Version& version, const NewLink& link) {
  Plan plan{module, bias, link, version};
  match_units(plan);
  check_types(plan);
  match_entities(plan);
  compare_pieces(plan);
  check_changes(plan);
  check_closures(plan);
  check_local_statics(plan);
  check_alignments(plan);
  choose_patch_pieces(plan);
  find_hazards(plan);
  return plan;
}

Version version_after(Plan& plan, const LoadedImage& patch) {
  Version version{plan.link.news.digest, plan.kept_units, plan.before.next_unit,    plan.before.entities,
                  plan.before.imports,   plan.old_code,   plan.before.removed_units};
  for (const Hash key : plan.renamed) version.entities.erase(key);
  plan.for_each_named([&](const Replacement& replacement, const Piece& piece, const Decision& decision) {
    for (const Hash key : decision.keys) version.entities[key] = entity_after(replacement, piece, decision, patch);
  });
  for (const Replacement& replacement : plan.replacements)
    version.units.push_back(std::make_shared<Unit>(unit_after(replacement)));
  return version;
}

std::set<Hash> changed_functions(Plan& plan, std::set<std::string>& names) {
  std::set<Hash> keys;
  plan.for_each_named([&](const Replacement& replacement, const Piece& piece, const Decision& decision) {
    const bool is_replaced = decision.fate == Fate::fresh && plan.before.entities.contains(decision.keys[0]);
    if (!piece.is_code || (decision.fate != Fate::changed && !is_replaced)) return;
    names.insert(name_for_report(*piece.declaration, replacement.object->symbol_of(piece)));
    keys.insert(decision.keys.begin(), decision.keys.end());
  });
  return keys;
}

}  // namespace reweld

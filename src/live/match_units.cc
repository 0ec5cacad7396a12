// Which objects the process lacks, which of its own they replace, and whether both agree on their types.
#include <algorithm>
#include <functional>

#include "plan.h"
#include "refusal.h"

namespace reweld {
namespace {

using UnitPointer = std::shared_ptr<const Unit>;

// Sets aside the units that the link has in the same role. Of twins, it prefers the one with the same path.
std::vector<LinkedObject> keep_unchanged_units(Plan& plan) {
  std::multimap<Hash, UnitPointer> units;
  for (const UnitPointer& unit : plan.before.units) units.emplace(unit->object.role, unit);
  std::vector<LinkedObject> lacking = plan.link.news.objects;
  for (const bool needs_same_path : {true, false}) {
    std::erase_if(lacking, [&](const LinkedObject& object) {
      for (auto [unit, end] = units.equal_range(object.role); unit != end; ++unit) {
        if (needs_same_path && unit->second->object.path != object.path) continue;
        plan.kept_units.push_back(unit->second);
        units.erase(unit);
        return true;
      }
      return false;
    });
  }
  for (const auto& [role, unit] : units) {
    plan.replaced_units.push_back(
        unit->is_read ? unit : std::make_shared<Unit>(plan.module.read_unit(*unit, plan.bias, plan.before)));
  }
  return lacking;
}

// As after a rename of the source.
bool shares_a_definition(const Unit& unit, const Replacement& replacement) {
  const NewObject& object = *replacement.object;
  for (u32 symbol = object.file().first_global(); symbol < object.file().symbols().size(); symbol++) {
    const Binding& binding = *object.binding_of(symbol);
    if (binding.is_own && object.file().symbols()[symbol].binding() == STB_GLOBAL &&
        std::ranges::count(unit.members, binding.key) != 0)
      return true;
  }
  return false;
}

// Takes the units that find a successor out of `unpaired`.
void pair_with(std::vector<UnitPointer>& unpaired, Plan& plan) {
  using Likeness = bool (*)(const Unit&, const Replacement&);
  constexpr Likeness kSameContent = [](const Unit& unit, const Replacement& replacement) {
    return unit.object.content == replacement.identity.content;
  };
  constexpr Likeness kSameSource = [](const Unit& unit, const Replacement& replacement) {
    return !unit.source.empty() && unit.source == replacement.object->facts().source;
  };
  constexpr Likeness kSamePath = [](const Unit& unit, const Replacement& replacement) {
    return unit.object.path == replacement.identity.path;
  };
  const std::vector<std::vector<Likeness>> rules{
      {kSameContent}, {kSameSource, kSamePath}, {kSameSource}, {kSamePath}, {shares_a_definition}};
  for (const std::vector<Likeness>& rule : rules) {
    for (Replacement& replacement : plan.replacements) {
      if (replacement.old) continue;
      const auto found = std::ranges::find_if(unpaired, [&](const UnitPointer& unit) {
        return std::ranges::all_of(rule, [&](Likeness is_like) { return is_like(*unit, replacement); });
      });
      if (found == unpaired.end()) continue;
      replacement.old = *found;
      unpaired.erase(found);
    }
  }
}

void pair_units(Plan& plan) {
  std::vector<UnitPointer> unpaired = plan.replaced_units;
  pair_with(unpaired, plan);
  pair_with(plan.before.removed_units, plan);
  for (Replacement& replacement : plan.replacements)
    replacement.unit = replacement.old ? replacement.old->id : plan.before.next_unit++;
  for (const UnitPointer& unit : unpaired) {
    if (!unit->lists.empty())
      refuse("an object with entries in ", unit->lists[0].section, " was removed: ", unit->source);
    // Its statics could have moved to one of the new objects.
    if (!unit->obstacle.empty() && std::ranges::any_of(unit->members, [&](Hash key) {
          return plan.module.global(key) == nullptr && plan.before.entities.at(key).kind == PieceKind::variable;
        }))
      refuse("an object that was removed ", unit->obstacle);
    plan.before.removed_units.push_back(unit);
  }
}

// Several types may have one name. Only if one has gone and another has come can a type have changed.
const Shape* changed_shape(const std::vector<Shape>& before, const std::vector<Shape>& now) {
  const auto first_missing = [](const std::vector<Shape>& shapes, const std::vector<Shape>& others) {
    const auto found = std::ranges::find_if(shapes, [&](const Shape& shape) {
      return std::ranges::count(others, shape.hash, &Shape::hash) <
             std::ranges::count(shapes, shape.hash, &Shape::hash);
    });
    return found == shapes.end() ? nullptr : &*found;
  };
  return first_missing(before, now) != nullptr ? first_missing(now, before) : nullptr;
}

// Its own unit has the last word. A type that is new to it may have come from another.
const std::vector<Shape>* shapes_before(const Plan& plan, const Replacement& replacement, const std::string& name) {
  if (replacement.old && replacement.old->shapes.contains(name)) return &replacement.old->shapes.at(name);
  for (const std::vector<UnitPointer>* units : {&plan.replaced_units, &plan.before.removed_units}) {
    for (const UnitPointer& unit : *units) {
      const auto found = unit->shapes.find(name);
      if (found != unit->shapes.end()) return &found->second;
    }
  }
  return nullptr;
}

}  // namespace

void match_units(Plan& plan) {
  if (plan.link.news.options != plan.module.baseline().options) refuse("the link's options changed");
  for (const LinkedObject& identity : keep_unchanged_units(plan)) {
    if (plan.link.obstacles.contains(identity.role)) refuse(plan.link.obstacles.at(identity.role));
    const auto found = plan.link.objects.find(identity.role);
    if (found == plan.link.objects.end()) refuse("an object changed in a link that was not handed over");
    plan.replacements.push_back({found->second, identity});
    plan.replacements.back().decisions.resize(found->second->pieces().size());
  }
  pair_units(plan);
}

void check_types(const Plan& plan) {
  std::set<std::pair<bool, std::string>> changes;  // Those with a source line come first.
  for (const Replacement& replacement : plan.replacements) {
    if (!replacement.has_new_content()) continue;
    const NewObject& object = *replacement.object;
    if (replacement.old && !object.facts().obstacle.empty()) refuse(object.name(), ' ', object.facts().obstacle);
    if (replacement.old && !replacement.old->obstacle.empty())
      refuse("the running version of ", object.name(), ' ', replacement.old->obstacle);
    for (const auto& [name, shapes] : object.facts().shapes) {
      const std::vector<Shape>* before = shapes_before(plan, replacement, name);
      const Shape* changed = before != nullptr ? changed_shape(*before, shapes) : nullptr;
      if (changed == nullptr) continue;
      // A template's instance changes only because an argument did.
      changes.emplace(changed->place.empty() || name.find('<') != std::string::npos,
                      concat(describe({.name = name, .place = changed->place}, ""), " changed"));
    }
  }
  if (changes.size() == 1) refuse(changes.begin()->second);
  if (!changes.empty())
    refuse(changes.begin()->second, ", and ", std::next(changes.begin())->second,
           changes.size() > 2 ? concat(", and ", changes.size() - 2, " more") : "");
}

}  // namespace reweld

// The changes that new code alone cannot bring about, because they concern what the program has already done.
#include <algorithm>

#include "old_code.h"
#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

bool is_function_list(u32 type) {
  return type == SHT_INIT_ARRAY || type == SHT_PREINIT_ARRAY || type == SHT_FINI_ARRAY;
}

// The loader has filled in its pointers. One that names an import stays unknown, and so will not match.
std::vector<u8> initial_value(const Plan& plan, const Entity& variable) {
  const LoadedImage& home = variable.home;
  std::vector<u8> bytes = home.copy_at(variable.current, variable.size);
  for (const Relocation& relocation : home.image->relocations({variable.current - home.bias, variable.size})) {
    const u64 at = relocation.offset + home.bias - variable.current;
    if (at + sizeof(u64) <= bytes.size()) store(&bytes[at], plan.module.pointer_at(home, variable.current + at));
  }
  return bytes;
}

void expect_initial_value(Plan& plan, const Entity& variable, const std::string& reason) {
  if (variable.kind == PieceKind::thread_variable) refuse(reason, ", and each thread has its own");
  plan.expectations.push_back(
      {variable.address, initial_value(plan, variable), reason + ", but the program has changed it"});
}

void check_data(Plan& plan, const Replacement& replacement, const Piece& piece, const Decision& decision) {
  const std::string name = replacement.object->describe(piece);
  if (decision.fate == Fate::changed) {
    if (std::ranges::any_of(piece.links, [](const Link& link) { return link.type != R_X86_64_64; }))
      refuse(name, " changed, and holds distances that depend on its place");
    if (decision.old->kind != PieceKind::constant)
      return expect_initial_value(plan, *decision.old, concat("the initial value of ", name, " changed"));
  }
  if (decision.old->kind == PieceKind::variable && piece.kind == PieceKind::constant)
    expect_initial_value(plan, *decision.old, concat(name, " has become a constant"));
}

// A static in a function has a guard only if its initialiser is code. A new guard is clear, so that code would run.
void check_guard(Plan& plan, const Replacement& replacement, const Piece& piece, const Entity& variable) {
  const std::string_view symbol = replacement.object->symbol_of(piece);
  if (!symbol.starts_with("_ZZ")) return;
  const std::string guard = concat("_ZGV", symbol.substr(0, symbol.find('.')).substr(2));
  const std::string change = concat("the initialiser of ", replacement.object->describe(piece), " changed");
  for (const Hash key : {hash_text(guard), local_key(replacement.unit, guard, {}, false)}) {
    const auto now = plan.definitions.find(key);
    if (now != plan.definitions.end() && now->second->fate == Fate::fresh) expect_initial_value(plan, variable, change);
    if (plan.removed.contains(key)) expect_initial_value(plan, plan.before.entities.at(key), change);
  }
}

void check_function(const Plan& plan, const Replacement& replacement, const Piece& piece, const Decision& decision) {
  const NewObject& object = *replacement.object;
  const Entity& old = *decision.old;
  if (plan.module.ran_at_start(old.address - plan.bias) || object.symbol_of(piece) == "__tls_init")
    refuse(object.describe(piece), " changed, and has already run as part of a constructor or static initialiser");
  const std::string_view symbol = object.symbol_of(piece);
  if (decision.has_new_instructions && (symbol.ends_with(".actor") || symbol.ends_with(".resume")))
    refuse("the coroutine ", object.describe(piece), " changed, and may be suspended in its old code");
  if (!has_room_for_jump(old))
    refuse(object.describe(piece),
           " is too short to hold a jump to its new code; compile with -falign-functions=8, or without -Os");
}

// Nothing is ever added to them, so the module's own are still right.
void check_function_lists(const Plan& plan, const Replacement& replacement) {
  const NewObject& object = *replacement.object;
  const LoadedImage module{plan.module.image(), plan.bias};
  std::multiset<u64> listed;
  for (const ListPart& list : replacement.old ? replacement.old->lists : std::vector<ListPart>{}) {
    for (u64 at = list.addresses.offset; is_function_list(list.type) && at < list.addresses.end(); at += sizeof(u64))
      listed.insert(plan.module.pointer_at(module, plan.bias + at));
  }
  for (const Piece& piece : object.pieces()) {
    const std::string_view section = object.file().section_name(piece.section);
    if (!is_function_list(object.file().sections()[piece.section].type) && !has_section_prefix(section, ".ctors") &&
        !has_section_prefix(section, ".dtors"))
      continue;
    for (const Link& link : piece.links) {
      const auto found = listed.find(plan.address_of(replacement, link).value_or(0));
      if (found == listed.end()) {
        refuse(link.global != nullptr ? demangle(link.global->name)
                                      : object.describe(object.pieces()[link.landings[0].piece]),
               " in ", object.name(), " is a new constructor, destructor or static initialiser");
      }
      listed.erase(found);
    }
  }
  if (!listed.empty()) refuse("a constructor, destructor or static initialiser was removed from ", object.name());
}

// The program finds the entries of a named section between __start_ and __stop_, where there is no room for more.
void check_named_sections(Replacement& replacement) {
  const NewObject& object = *replacement.object;
  std::map<std::string, i64> growth;
  for (const ListPart& list : object.lists()) growth[list.section] += static_cast<i64>(list.addresses.size);
  for (const ListPart& list : replacement.old ? replacement.old->lists : std::vector<ListPart>{})
    growth[list.section] -= static_cast<i64>(list.addresses.size);
  Replacement::for_each_named(replacement, [&](const Piece& piece, const Decision& decision) {
    const std::string section(object.file().section_name(piece.section));
    if (decision.fate == Fate::fresh && growth.contains(section))
      refuse(object.describe(piece), " is a new entry of the section ", section);
  });
  for (const auto& [section, bytes] : growth) {
    if (bytes != 0) refuse("the entries that ", object.name(), " has in the section ", section, " changed");
  }
}

// New code that takes a variable for a constant would lose its state.
void check_folded_variables(Plan& plan, const Replacement& replacement) {
  if (!replacement.old || !replacement.object->facts().is_optimised) return;
  for (const Hash key : replacement.old->members) {
    if (!plan.removed.contains(key)) continue;
    const Entity& entity = plan.before.entities.at(key);
    if (entity.kind != PieceKind::constant && replacement.object->facts().unstored.contains(entity.declaration.name))
      expect_initial_value(plan, entity, concat("the optimiser no longer stores ", entity.describe()));
  }
}

}  // namespace

void check_changes(Plan& plan) {
  plan.for_each_named([&](Replacement& replacement, const Piece& piece, const Decision& decision) {
    if (decision.old != nullptr && !piece.is_code) {
      check_data(plan, replacement, piece, decision);
      check_guard(plan, replacement, piece, *decision.old);
    }
    if (decision.fate == Fate::changed && piece.is_code) check_function(plan, replacement, piece, decision);
  });
  for (Replacement& replacement : plan.replacements) {
    check_function_lists(plan, replacement);
    check_named_sections(replacement);
    check_folded_variables(plan, replacement);
  }
}

}  // namespace reweld

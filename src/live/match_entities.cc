// Which function or variable of the process each named piece continues.
#include <algorithm>

#include "old_code.h"
#include "plan.h"
#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

bool is_weak(const NewObject& object, const Piece& piece) {
  const u8 binding = object.file().symbols()[piece.symbols.back()].binding();
  return binding == STB_WEAK || binding == STB_GNU_UNIQUE;
}

bool has_other_type(const Entity& old, const Piece& piece) {
  return !old.declaration.name.empty() && !piece.declaration->name.empty() &&
         old.declaration.type != piece.declaration->type;
}

constexpr std::string_view kUnnamedNamespace = "12_GLOBAL__N_1";

// A static in a function, as "f::n". clang names a function that it has inlined everywhere only in such a symbol.
std::string name_from_symbol(std::string_view symbol, std::string_view own_name) {
  const std::string text = demangle(symbol, Detail::with_parameters);
  return concat(text.substr(0, text.find(symbol.starts_with("_ZZ") ? '(' : '.')), "::", own_name);
}

// What a definition is known by wherever it stands. Guards, vtables and the like have only their symbols.
std::optional<Hash> lasting_name(std::string name, std::string_view symbol) {
  constexpr std::string_view kScope = "{unnamed}::";
  if (name.empty()) return symbol.starts_with("_Z") ? std::optional(hash_text(symbol)) : std::nullopt;
  if (const size_t at = name.find(kScope); at != std::string::npos && symbol.find(kUnnamedNamespace) != symbol.npos)
    name.erase(at, kScope.size());
  if (name.starts_with(kScope)) name = name_from_symbol(symbol, name.substr(kScope.size()));
  return combine(hash_text(name), 1);
}

// A static function's symbol has an L before the last part of its name.
bool differ_by_static(std::string_view first, std::string_view second) {
  if (first.size() < second.size()) std::swap(first, second);
  const size_t at = std::ranges::mismatch(first, second).in1 - first.begin();
  return first.size() == second.size() + 1 && first[at] == 'L' && first.substr(at + 1) == second.substr(at);
}

// The clones of a function share its name, and so do the variants of a constructor and the instances of a template.
bool is_same_function(std::string_view old_symbol, const NewObject& object, const Piece& piece) {
  const std::string_view symbol = object.symbol_of(piece);
  if (old_symbol == symbol || differ_by_static(old_symbol, symbol)) return true;
  if (concat(old_symbol, symbol).find('.') != std::string::npos || is_weak(object, piece)) return false;
  const auto is_at_file_scope = [](std::string_view name) {
    return !name.starts_with("_ZN") && !name.starts_with("_ZZ");
  };
  const auto is_unnamed = [](std::string_view name) { return name.starts_with(concat("_ZN", kUnnamedNamespace)); };
  return !symbol.starts_with('_') || symbol.starts_with("_ZL") || old_symbol.starts_with("_ZL") ||
         (is_unnamed(symbol) && is_at_file_scope(old_symbol)) || (is_unnamed(old_symbol) && is_at_file_scope(symbol));
}

class EntityMatcher {
 public:
  explicit EntityMatcher(Plan& plan) : plan_(plan) {
    for (const std::shared_ptr<const Unit>& unit : plan.before.units) running_.insert(unit->object.content);
    for (const LinkedObject& object : plan.link.news.objects) linked_.insert(object.content);
  }

  void run() {
    plan_.for_each_named([&](auto&... parts) { match_by_key(parts...); });
    for (const std::shared_ptr<const Unit>& unit : plan_.replaced_units) {
      for (const Hash key : unit->members) {
        current_.insert(key);
        if (!plan_.definitions.contains(key)) note_removal(key);
      }
    }
    for (const Replacement& replacement : plan_.replacements) {
      if (replacement.old) current_.insert(replacement.old->members.begin(), replacement.old->members.end());
    }
    plan_.for_each_named([&](auto&... parts) { match_by_name(parts...); });
    plan_.for_each_named([&](Replacement& replacement, const Piece& piece, Decision& decision) {
      if (decision.old != nullptr) check_continuation(replacement, piece, decision);
      if (decision.old != nullptr) return;
      decision.fate = Fate::fresh;
      check_newcomer(replacement, piece);
    });
  }

 private:
  void match_by_key(const Replacement& replacement, const Piece& piece, Decision& decision) {
    const NewObject& object = *replacement.object;
    for (const u32 symbol : piece.symbols) {
      if (object.file().symbols()[symbol].type() == STT_GNU_IFUNC && replacement.has_new_content())
        refuse(object.name(), " changed, and the loader has already chosen the code for its ", object.describe(piece));
      const Binding* binding = object.binding_of(symbol);
      const Hash key = binding != nullptr ? binding->key
                                          : local_key(replacement.unit, object.file().symbol_name(symbol),
                                                      *piece.declaration, piece.is_code);
      if (plan_.definitions.emplace(key, &decision).first->second != &decision)
        refuse(object.name(), " has two definitions of ", object.describe(piece));
      decision.keys.push_back(key);
      const auto found = plan_.before.entities.find(key);
      if (found == plan_.before.entities.end()) continue;
      if (decision.old != nullptr && decision.old->address != found->second.address)
        refuse("the compiler has merged ", decision.old->describe(), " with ", found->second.describe());
      decision.old = &found->second;
    }
  }

  void note_removal(Hash key) {
    const Entity& entity = plan_.before.entities.at(key);
    if (plan_.link.undefined.contains(key)) refuse(entity.describe(), " was removed, but is still referred to");
    plan_.removed.insert(key);
    const Declaration& declared = entity.declaration;
    // The key of a global symbol is the hash of its name.
    const bool has_only_key = declared.name.empty() && declared.symbol.empty();
    if (const std::optional<Hash> name = has_only_key ? key : lasting_name(declared.name, declared.symbol))
      removed_by_name_.emplace(*name, key);
  }

  // A definition keeps its state when it moves to another file, or becomes static or stops being so. That goes before
  // the state that an earlier link left behind under its key.
  void match_by_name(const Replacement& replacement, const Piece& piece, Decision& decision) {
    if (std::ranges::any_of(decision.keys, [&](Hash key) { return current_.contains(key); }) && decision.old != nullptr)
      return;
    const NewObject& object = *replacement.object;
    const std::string_view symbol = object.symbol_of(piece);
    const std::optional<Hash> name = lasting_name(piece.declaration->name, symbol);
    if (!name) return;
    const auto [first, end] = removed_by_name_.equal_range(*name);
    const auto is_predecessor = [&](const auto& entry) {
      return continues(plan_.before.entities.at(entry.second), replacement, piece, decision);
    };
    const auto found = std::find_if(first, end, is_predecessor);
    if (found == end) return;
    if (piece.is_writable && std::any_of(std::next(found), end, is_predecessor))
      refuse(object.describe(piece), " may be any of several variables of that name that were removed");
    const Entity& old = plan_.before.entities.at(found->second);
    if (symbol.starts_with("_ZZ") && old.declaration.symbol != symbol && has_guard(object, symbol))
      refuse("the function that holds ", object.describe(piece), " has another signature");
    decision.old = &old;
    plan_.removed.erase(found->second);
    plan_.renamed.insert(found->second);
    removed_by_name_.erase(found);
  }

  // Of two namesakes. If one takes the other's place with another signature, that is noted.
  bool continues(const Entity& old, const Replacement& replacement, const Piece& piece, const Decision& decision) {
    const NewObject& object = *replacement.object;
    if (piece.is_code != (old.kind == PieceKind::function)) return false;
    if (!piece.is_code || piece.declaration->name.empty()) return old.declaration.part == piece.declaration->part;
    if (!has_other_type(old, piece)) return is_same_function(old.declaration.symbol, object, piece);
    // In C++ that gives it another symbol. Templates come and go in all their overloads.
    if (!is_weak(object, piece) && object.symbol_of(piece).starts_with("_Z") &&
        piece.declaration->name.find('{') == std::string::npos)
      outmode(old, replacement, piece, decision);
    return false;
  }

  static bool has_guard(const NewObject& object, std::string_view symbol) {
    const std::string guard = concat("_ZGV", symbol.substr(2));
    return std::ranges::any_of(object.pieces(), [&](const Piece& piece) { return object.symbol_of(piece) == guard; });
  }

  // Whether code that this update leaves as it is may refer to the piece by name.
  [[nodiscard]] bool has_old_users(const NewObject& object, const Piece& piece) const {
    return std::ranges::any_of(piece.symbols, [&](u32 symbol) {
      const Binding* binding = object.binding_of(symbol);
      return binding != nullptr && (binding->has_unlisted_users || std::ranges::any_of(binding->users, [&](Hash user) {
                                      return running_.contains(user) && linked_.contains(user);
                                    }));
    });
  }

  [[nodiscard]] bool may_have_pointers(const Entity& old, const Decision& decision) const {
    for (const Replacement& replacement : plan_.replacements) {
      for (const Piece& piece : replacement.object->pieces()) {
        for (const Link& link : piece.links) {
          const bool leads_here =
              link.global != nullptr
                  ? std::ranges::count(decision.keys, link.global->key) != 0
                  : &replacement.decisions[link.landings[0].piece] == &decision && link.landings[0].offset == 0;
          if (leads_here && !link.is_call()) return true;
        }
      }
    }
    return std::ranges::any_of(plan_.before.entities,
                               [&](const auto& entry) { return takes_address(entry.second, old.address); });
  }

  // The new function takes a new address, and the old one is left for old frames, which `find_hazards` looks for.
  void outmode(const Entity& old, const Replacement& replacement, const Piece& piece, const Decision& decision) {
    const NewObject& object = *replacement.object;
    const std::string change = concat("the signature of ", object.describe(piece), " changed");
    if (decision.old != nullptr && has_old_users(object, piece))
      refuse(change, ", and code that was not compiled again may call it");
    if (may_have_pointers(old, decision)) refuse(change, ", and the program may hold a pointer to it");
    plan_.outmoded[old.address] = change;
  }

  void check_continuation(const Replacement& replacement, const Piece& piece, Decision& decision) {
    const NewObject& object = *replacement.object;
    const Entity& old = *decision.old;
    const auto is_data = [](PieceKind kind) { return kind == PieceKind::variable || kind == PieceKind::constant; };
    if (old.kind != piece.kind && !(is_data(old.kind) && is_data(piece.kind)))
      refuse(object.describe(piece), " has become another kind of thing");
    // The link shares such a constant among all files that have an equal one, so it must not be overwritten.
    const bool is_merged = (object.file().sections()[piece.section].flags & SHF_MERGE) != 0;
    if (piece.extent.size != 0 && !is_merged &&
        !claimed_.emplace(old.kind == PieceKind::thread_variable, old.address).second)
      refuse("the compiler had merged ", object.describe(piece), " with another of its kind, and no longer does");
    if (piece.is_code) {
      if (!has_other_type(old, piece)) return;
      outmode(old, replacement, piece, decision);
      decision.old = nullptr;
      return;
    }
    const bool must_move = is_merged && old.kind == PieceKind::constant &&
                           !std::ranges::equal(object.bytes_of(piece), old.home.copy_at(old.current, old.size));
    if (!has_other_type(old, piece) && old.size == piece.extent.size && !must_move &&
        (old.kind != PieceKind::constant || piece.kind == PieceKind::constant))
      return;
    // A constant has no state, so it can start again elsewhere. Objects point to their vtables, though.
    const std::string change = concat(must_move ? "" : "the type of ", object.describe(piece), " changed");
    if (old.kind != PieceKind::constant || object.symbol_of(piece).starts_with("_ZT")) refuse(change);
    if (has_old_users(object, piece)) refuse(change, ", and code that was not compiled again may use it");
    decision.old = nullptr;
  }

  void check_newcomer(const Replacement& replacement, const Piece& piece) const {
    const NewObject& object = *replacement.object;
    if (piece.kind == PieceKind::thread_variable)
      refuse("the thread-local variable ", object.describe(piece), " is new, and running threads have no room for it");
    for (const u32 symbol : piece.symbols) {
      const Binding* binding = object.binding_of(symbol);
      const GlobalPlace* place = binding != nullptr ? plan_.module.global(binding->key) : nullptr;
      if (place == nullptr || place->origin == Origin::object) continue;
      // Any instance of a template will do.
      const bool is_instance = place->origin == Origin::imported && is_weak(object, piece) && !piece.is_writable;
      if (!is_instance && has_old_users(object, piece))
        refuse(object.describe(piece), " is new, but code that was not compiled again is bound to its name");
    }
    if (piece.kind != PieceKind::variable || !replacement.old || !replacement.old->is_optimised) return;
    const auto unstored = replacement.old->unstored.find(piece.declaration->name);
    if (unstored != replacement.old->unstored.end() && unstored->second)
      refuse("the running code does not store ", object.describe(piece), ", which the optimiser removed");
  }

  Plan& plan_;
  std::set<Hash> running_;  // The contents of objects.
  std::set<Hash> linked_;
  std::set<Hash> current_;  // The keys of the units that this link replaces, removes or brings back.
  std::multimap<Hash, Hash> removed_by_name_;
  std::set<std::pair<bool, u64>> claimed_;
};

}  // namespace

void match_entities(Plan& plan) { EntityMatcher(plan).run(); }

}  // namespace reweld

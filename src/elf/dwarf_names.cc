// The names that gdb expects in its index: the types, variables and functions that a unit defines outside functions.
//
// An entry's full name follows from the namespaces and classes around it. But a definition often stands at the top of
// its unit and has no name, only a reference to its declaration, which may come later or be in another unit. So one
// walk notes the scopes and the entries to list, and only then are those named.
#include <algorithm>

#include "dwarf_units.h"
#include "reweld/base/directories.h"
#include "reweld/base/files.h"
#include "reweld/elf/gdb_spelling.h"

namespace reweld {
namespace {

// Of references and enclosing scopes together, for one name.
constexpr int kDeepestNesting = 256;
constexpr u32 kTopScope = 0;

enum class Language : u8 { c, cxx, rust };

// gdb has other rules for the names of other languages.
Language language_of(u64 code, const ObjectFile& object) {
  // clang-format off
  switch (code) {  // DW_LANG_*
    case 0x00: case 0x31: case 0x8001:  // None, and assembly.
    case 0x01: case 0x02: case 0x0c: case 0x1d: case 0x2c: case 0x3e: return Language::c;
    case 0x04: case 0x19: case 0x1a: case 0x21: case 0x2a: case 0x2b: case 0x3a: return Language::cxx;
    case 0x1c: return Language::rust;
    default: object.reject("its DWARF is for language ", hex(code), ", which is not C, C++, Rust or assembly");
  }
  // clang-format on
}

bool is_class(Tag tag) {
  return tag == Tag::structure_type || tag == Tag::class_type || tag == Tag::union_type || tag == Tag::interface_type;
}

bool is_scope(Tag tag) { return is_class(tag) || tag == Tag::name_space || tag == Tag::enumeration_type; }

std::optional<NameKind> kind_of(Tag tag) {
  switch (tag) {
    case Tag::subprogram:
    case Tag::inlined_subroutine: return NameKind::function;
    case Tag::variable:
    case Tag::constant:
    case Tag::member:
    case Tag::enumerator: return NameKind::variable;
    case Tag::array_type:
    case Tag::base_type:
    case Tag::imported_declaration:
    case Tag::ptr_to_member_type:
    case Tag::subrange_type:
    case Tag::subroutine_type:
    case Tag::typedef_name:
    case Tag::unspecified_type: return NameKind::type;
    default: return is_scope(tag) ? std::optional(NameKind::type) : std::nullopt;
  }
}

// As far as the abbreviation tells.
bool may_be_listed(const Abbreviation& abbreviation, bool in_function) {
  const Tag tag = abbreviation.tag;
  const Flags<Fact> facts = abbreviation.facts;
  if (!facts.has_any({Fact::name, Fact::linkage_name, Fact::origin})) return tag == Tag::name_space;
  if (abbreviation.is_declaration && tag != Tag::variable && tag != Tag::member) return false;
  // An inlined function's own entry is listed anyway, but a breakpoint needs every unit that has a copy.
  if (tag == Tag::inlined_subroutine) return abbreviation.leaves_unit;
  if (in_function) return tag == Tag::subprogram;
  if (tag == Tag::member) return facts.has(Fact::external) && facts.has(Fact::value);
  if (tag == Tag::variable) return facts.has_any({Fact::value, Fact::origin, Fact::external});
  return kind_of(tag) && !facts.has(Fact::signature);
}

// The numbers of skeleton units, by the ids of their split units.
using Skeletons = std::multimap<u64, u32>;

class NameReader {
 public:
  NameReader(const ObjectFile& object, DwarfPart part, const NameSink& sink)
      : units_(object, part), sink_(sink), outlines_(units_.all().size()) {}

  DebugContents read_all(const std::function<bool(u32)>& is_kept) {
    std::map<std::string, Skeletons> skeletons;  // By the path of their file.
    for (u32 unit = 0; unit < outlines_.size(); unit++) {
      const DwarfUnit& dwarf = units_.all()[unit];
      if (!is_kept(dwarf.facts.start.section)) continue;
      const u32 number = contents_.units.size();
      contents_.units.push_back(dwarf.facts);
      if (!dwarf.root) continue;
      const auto add_range = [&](SectionPlace start, u64 size) {
        if (size != 0 && start.section != 0 && is_kept(start.section))
          contents_.ranges.push_back({number, start, size});
      };
      dwarf.for_each_range(*dwarf.root, add_range);
      if (dwarf.root->has(Fact::split_file)) {
        skeletons[split_file_of(dwarf)].emplace(dwarf.split_id, number);
      } else {
        contents_.units.back().refers_to_others = outline_of(unit).refers_to_others;
        read_unit(unit, number, add_range);
      }
    }
    read_split_files(skeletons);
    return std::move(contents_);
  }

  void read_lent(u32 number, SectionPlace place, NameKind kind) {
    const Identity identity = identify(place, 0);
    if (identity.lender != nullptr) units_.object.reject("its DWARF passes a reference on to a third object");
    emit(number, kind, !identity.is_external, identity);
  }

 private:
  struct Scope {
    u32 unit = 0;
    u64 entry = 0;
    u32 parent = kTopScope;
    std::optional<GdbSpelling> prefix;  // What the names in it begin with.
  };

  // From this position on, entries are in that scope.
  struct ScopeMark {
    u64 position;
    u32 scope;
  };

  struct Candidate {
    u64 position;
    u32 scope;
    u32 own_scope = kTopScope;  // If it has one.
  };

  // What one walk over a unit finds.
  struct Outline {
    Language language = Language::c;
    bool refers_to_others = false;
    std::vector<ScopeMark> scope_changes;
    std::vector<Candidate> candidates;
  };

  struct Identity {
    std::string_view name;
    std::string_view linkage_name;
    u32 scope = kTopScope;
    Language language = Language::c;
    bool is_external = false;
    const Relocation* lender = nullptr;  // The rest is in another object.
  };

  const Outline& outline_of(u32 unit) {
    if (!outlines_[unit]) outlines_[unit] = walk(unit);
    return *outlines_[unit];
  }

  Outline walk(u32 unit) {
    struct Level {
      u32 scope;
      bool in_function;
    };
    const DwarfUnit& dwarf = units_.all()[unit];
    Outline outline;
    if (dwarf.root) outline.language = language_of(dwarf.number(*dwarf.root, Fact::language), units_.object);
    std::vector<Level> levels{{kTopScope, false}};
    for (DwarfReader reader = dwarf.entries(); !reader.at_end();) {
      const Level level = levels.back();
      const u64 position = reader.position();
      if (const Abbreviation* abbreviation = dwarf.next_abbreviation(reader)) {
        abbreviation->skip_values(reader);
        outline.refers_to_others |= abbreviation->leaves_unit;
        const bool is_candidate = may_be_listed(*abbreviation, level.in_function);
        if (is_candidate) outline.candidates.push_back({position, level.scope});
        if (!abbreviation->has_children) continue;
        levels.push_back({level.scope, level.in_function || abbreviation->tag == Tag::subprogram});
        if (!is_scope(abbreviation->tag) || outline.language == Language::c) continue;
        levels.back().scope = scopes_.size();
        if (is_candidate) outline.candidates.back().own_scope = scopes_.size();
        scopes_.push_back({unit, position, level.scope});
      } else if (levels.size() > 1) {
        levels.pop_back();
      }
      if (levels.back().scope != level.scope) outline.scope_changes.push_back({reader.position(), levels.back().scope});
    }
    return outline;
  }

  void read_split_files(std::map<std::string, Skeletons>& skeletons) {
    std::map<SectionPlace, u32> unread;
    for (auto& [path, wanted] : skeletons) {
      if (path.empty()) {
        NameReader(units_.object, DwarfPart::split, sink_).read_split_units(wanted);
      } else if (const std::optional<FileStatus> status = status_of(path); status && status->regular) {
        // It is not mapped, because a compiler may be writing it.
        const std::string content = read_file(path);
        ObjectFile file(path, as_bytes(content));
        file.load_contents([](u32 /*type*/, Bytes /*place*/) { return i64{0}; });
        NameReader(file, DwarfPart::split, sink_).read_split_units(wanted);
      }
      for (const auto& [id, number] : wanted) {
        contents_.units[number].lacks_split_file = true;
        unread[contents_.units[number].start] = number;
      }
    }
    if (!unread.empty()) read_public_names(units_, unread, sink_);
  }

  // Takes from `wanted` the skeletons whose units it finds. gdb reads a file's type units along with any of those.
  void read_split_units(Skeletons& wanted) {
    std::optional<u32> owner;
    for (const bool types : {false, true}) {
      for (u32 unit = 0; unit < outlines_.size(); unit++) {
        const DwarfUnit& dwarf = units_.all()[unit];
        if (!dwarf.root || dwarf.facts.is_type != types) continue;
        const auto skeleton = types ? Skeletons::node_type() : wanted.extract(dwarf.split_id);
        if (skeleton) owner = skeleton.mapped();
        if (skeleton || (types && owner)) read_unit(unit, *owner, nullptr);
      }
    }
  }

  // Empty if the object holds the split units itself.
  [[nodiscard]] std::string split_file_of(const DwarfUnit& skeleton) {
    if (units_.section(0, ".debug_info.dwo").index != 0) return "";
    const std::string_view directory = skeleton.text(*skeleton.root, Fact::directory);
    return join_path(directory.empty() ? "." : directory, skeleton.text(*skeleton.root, Fact::split_file));
  }

  void read_unit(u32 unit, u32 number, const std::function<void(SectionPlace, u64)>& add_range) {
    const DwarfUnit& dwarf = units_.all()[unit];
    const Outline& outline = outline_of(unit);
    const bool lacks_ranges = add_range && !dwarf.root->has(Fact::ranges) && !dwarf.root->has(Fact::high_pc);
    for (const auto [position, scope, own_scope] : outline.candidates) {
      const DwarfEntry entry = dwarf.entry_at(position);
      const Tag tag = entry.abbreviation->tag;
      const NameKind kind = kind_of(tag).value_or(NameKind::type);
      // gdb takes the type of an external variable from its declaration, and the address from the symbol table.
      if (dwarf.number(entry, Fact::declaration) != 0 && !(kind == NameKind::variable && entry.has(Fact::external)))
        continue;
      if (tag == Tag::subprogram && lacks_ranges) dwarf.for_each_range(entry, add_range);
      // gdb tells the type behind a trait object by the address of its vtable.
      if (add_range && tag == Tag::variable && outline.language == Language::rust)
        add_range(dwarf.static_address(entry), 1);
      const Identity identity = identify(unit, entry, scope, 0);
      if (identity.lender != nullptr) {
        contents_.borrowed.push_back({number, kind, identity.lender->symbol, identity.lender->addend});
        continue;
      }
      const bool is_one_in_program =
          tag == Tag::name_space || (outline.language == Language::cxx && (is_scope(tag) || tag == Tag::enumerator));
      emit(number, kind, !identity.is_external && !is_one_in_program, identity);
      // This only spares spelling the name again for its members.
      if (own_scope != kTopScope && is_class(tag) && !identity.name.empty())
        scopes_[own_scope].prefix.emplace(name_).append_as_is("::");
    }
  }

  Identity identify(SectionPlace place, int depth) {
    const u32 unit = units_.number_of_unit_holding(place);
    const std::vector<ScopeMark>& changes = outline_of(unit).scope_changes;
    const auto after = std::ranges::upper_bound(changes, place.offset, {}, &ScopeMark::position);
    return identify(unit, units_.all()[unit].entry_at(place.offset),
                    after == changes.begin() ? kTopScope : after[-1].scope, depth);
  }

  Identity identify(u32 unit, const DwarfEntry& entry, u32 scope, int depth) {
    if (depth > kDeepestNesting) units_.object.reject("a DWARF name is nested over ", kDeepestNesting, " deep");
    const DwarfUnit& dwarf = units_.all()[unit];
    Identity identity{.scope = scope, .language = outline_of(unit).language};
    const bool stands_for_type_unit = entry.has(Fact::signature) && !entry.has(Fact::name);
    if (entry.has(Fact::origin) || stands_for_type_unit) {
      const Fact fact = stands_for_type_unit ? Fact::signature : Fact::origin;
      const SectionPlace origin = dwarf.reference(entry, fact);
      if (origin.section == 0) return {.lender = dwarf.foreign_target(entry, fact)};
      identity = identify(origin, depth + 1);
    }
    if (entry.has(Fact::name)) identity.name = dwarf.text(entry, Fact::name);
    if (identity.name.empty() && entry.abbreviation->tag == Tag::name_space) identity.name = kAnonymousNamespace;
    // For C++ gdb finds these in the symbol table.
    const bool is_nameless_function = identity.name.empty() && entry.abbreviation->tag == Tag::subprogram;
    if ((identity.language != Language::cxx || is_nameless_function) && entry.has(Fact::linkage_name))
      identity.linkage_name = dwarf.text(entry, Fact::linkage_name);
    identity.is_external |= dwarf.number(entry, Fact::external) != 0;
    return identity;
  }

  const GdbSpelling& prefix_of(u32 number, int depth) {
    if (scopes_[number].prefix) return *scopes_[number].prefix;
    const u32 unit = scopes_[number].unit;
    const DwarfUnit& dwarf = units_.all()[unit];
    const DwarfEntry entry = dwarf.entry_at(scopes_[number].entry);
    const Identity identity = identify(unit, entry, scopes_[number].parent, depth);
    GdbSpelling prefix = prefix_of(identity.scope, depth + 1);
    const bool is_plain_enum =
        entry.abbreviation->tag == Tag::enumeration_type && dwarf.number(entry, Fact::enum_class) == 0;
    if (!identity.name.empty() && !is_plain_enum) {
      append_name(prefix, identity);
      prefix.append_as_is("::");
    }
    units_.charge(prefix.usual.size());
    return scopes_[number].prefix.emplace(std::move(prefix));
  }

  static void append_name(GdbSpelling& spelling, const Identity& identity) {
    identity.language == Language::rust ? spelling.append_as_is(identity.name) : spelling.append(identity.name);
  }

  void emit(u32 unit, NameKind kind, bool is_static, const Identity& identity) {
    const u8 attributes = index_of(kind) | (is_static ? kStaticName : 0);
    if (!identity.linkage_name.empty()) sink_(unit, attributes, identity.linkage_name);
    if (identity.name.empty()) return;
    name_ = prefix_of(identity.scope, 0);
    append_name(name_, identity);
    units_.charge(name_.usual.size());
    name_.for_each([&](std::string_view text) { sink_(unit, attributes, text); });
  }

  DwarfUnits units_;
  const NameSink& sink_;
  std::vector<std::optional<Outline>> outlines_;  // By unit. A type unit that is not kept may never be walked.
  std::deque<Scope> scopes_{Scope{.prefix = GdbSpelling{}}};
  GdbSpelling name_;
  DebugContents contents_;
};

}  // namespace

DebugContents read_debug_contents(const ObjectFile& object, const std::function<bool(u32 section)>& is_kept,
                                  const NameSink& sink) {
  return NameReader(object, DwarfPart::main, sink).read_all(is_kept);
}

void read_lent_names(const ObjectFile& object, std::span<const std::pair<SectionPlace, NameKind>> entries,
                     const NameSink& sink) {
  NameReader reader(object, DwarfPart::main, sink);
  for (u32 i = 0; i < entries.size(); i++) reader.read_lent(i, entries[i].first, entries[i].second);
}

}  // namespace reweld

// Reduces DWARF to hashes that are equal exactly when old state and new code agree.
//
// A named struct, union or enum is hashed once, under its name, and whatever mentions it hashes only that name. So a
// change is reported for the type that was edited, and it does not matter whether a unit defines or merely declares
// it. Typedefs and qualifiers are looked through.
#include "debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>

#include "refusal.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

constexpr int kMaxDieDepth = 256;

std::string_view text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : "";
}

// All ones if it is absent. An expression counts by its bytes.
u64 number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = ~u64{0};
  Dwarf_Block block;
  if (dwarf_attr(&die, name, &attribute) == nullptr || dwarf_formudata(&attribute, &number) == 0) return number;
  return dwarf_formblock(&attribute, &block) == 0 ? hash_bytes({block.data, block.length}).low : number;
}

std::optional<Dwarf_Die> follow(Dwarf_Attribute* attribute) {
  Dwarf_Die target;
  return dwarf_formref_die(attribute, &target) != nullptr ? std::optional(target) : std::nullopt;
}

std::optional<Dwarf_Die> type_of(Dwarf_Die& die) {
  Dwarf_Attribute attribute;
  return follow(dwarf_attr_integrate(&die, DW_AT_type, &attribute));
}

std::optional<Dwarf_Die> referred_to(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return follow(dwarf_attr(&die, name, &attribute));
}

template <class Visit>
void for_each_child(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) visit(child);
}

std::string_view keyword_of(int tag) {
  switch (tag) {
    case DW_TAG_structure_type: return "struct";
    case DW_TAG_class_type: return "class";
    case DW_TAG_union_type: return "union";
    case DW_TAG_enumeration_type: return "enum";
    default: return "";
  }
}

bool is_transparent(int tag) {
  return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
         tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

std::optional<Dwarf_Die> underlying(std::optional<Dwarf_Die> type) {
  for (int depth = 0; type && is_transparent(dwarf_tag(&*type)) && depth < kMaxDieDepth; depth++) type = type_of(*type);
  return type;
}

// dwarf_decl_file takes the number 0 for no file, but in DWARF 5 clang means the main one by it.
const char* source_file_of(Dwarf_Die& die) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  const bool is_known = dwarf_formudata(dwarf_attr_integrate(&die, DW_AT_decl_file, &attribute), &number) == 0 &&
                        dwarf_getsrcfiles(dwarf_diecu(&die, &unit, nullptr, nullptr), &files, nullptr) == 0;
  return is_known ? dwarf_filesrc(files, number, nullptr, nullptr) : nullptr;
}

std::string source_place_of(Dwarf_Die& die) {
  const char* file = source_file_of(die);
  int line = 0;
  return file != nullptr && dwarf_decl_line(&die, &line) == 0 ? concat(file_name_of(file), ':', line) : "";
}

bool is_copy_or_move_constructor(Dwarf_Die& function, Dwarf_Die& type) {
  const std::string_view name = text_of(type, DW_AT_name);
  if (text_of(function, DW_AT_name) != name.substr(0, name.find('<'))) return false;
  std::optional<Dwarf_Die> first;
  for_each_child(function, [&](Dwarf_Die& child) {
    if (!first && dwarf_tag(&child) == DW_TAG_formal_parameter && dwarf_hasattr(&child, DW_AT_artificial) == 0)
      first = underlying(type_of(child));
  });
  if (!first || dwarf_tag(&*first) == DW_TAG_pointer_type) return false;
  const std::optional<Dwarf_Die> referent = underlying(type_of(*first));
  return referent && referent->addr == type.addr;
}

// Only a trivial class is passed in registers, and `new[]` stores a count only if there is a destructor to call.
enum class Handling : u8 { trivial, by_address, with_destructor };

class UnitReader {
 public:
  UnitReader(Dwarf_Die& unit, DebugFacts& facts) : unit_(unit), facts_(facts) {}

  void read() {
    collect(unit_, std::nullopt, 0);
    for (Dwarf_Die& die : definitions_) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram) {
        read_function(die);
      } else if (tag == DW_TAG_variable) {
        read_variable(die);
      } else {
        read_type(die);
      }
    }
    // Only their order tells them apart.
    for (const auto& [name, count] : statics_) {
      if (!name.ends_with("{vtable}"))
        facts_.shapes[concat("the number of variables called ", name)] = {{Hash{count.first}, count.second}};
    }
    read_producer();
  }

 private:
  void collect(Dwarf_Die& parent, const std::optional<Dwarf_Die>& scope, int depth) {
    if (depth > kMaxDieDepth) refuse("the debug information of ", facts_.source, " is nested too deeply");
    for_each_child(parent, [&](Dwarf_Die& die) {
      const int tag = dwarf_tag(&die);
      has_types_ |= tag == DW_TAG_base_type || tag == DW_TAG_pointer_type || !keyword_of(tag).empty();
      if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) return collect(die, scope, depth + 1);
      const bool is_scope = tag == DW_TAG_namespace || tag == DW_TAG_subprogram || !keyword_of(tag).empty();
      const bool is_declaration = dwarf_hasattr(&die, DW_AT_declaration) != 0;
      if (!is_scope && tag != DW_TAG_variable && tag != DW_TAG_typedef && (tag != DW_TAG_member || !is_declaration))
        return;
      if (scope) scopes_.emplace(die.addr, *scope);
      if (!is_declaration && tag != DW_TAG_namespace) definitions_.push_back(die);
      if (is_scope && (tag != DW_TAG_subprogram || !is_declaration)) collect(die, die, depth + 1);
    });
  }

  const std::string& name_of(Dwarf_Die die) {
    const auto [entry, is_new] = names_.try_emplace(die.addr);
    std::string& name = entry->second;
    if (!is_new) return name;
    for (const unsigned link : {DW_AT_abstract_origin, DW_AT_specification}) {
      if (const std::optional<Dwarf_Die> original = referred_to(die, link)) return name = name_of(*original);
    }
    const auto scope = scopes_.find(die.addr);
    const std::string_view own = text_of(die, DW_AT_name);
    return name = concat(scope != scopes_.end() ? name_of(scope->second) + "::" : "", own.empty() ? "{unnamed}" : own);
  }

  bool is_in_function(Dwarf_Die& die) {
    const auto scope = scopes_.find(die.addr);
    return scope != scopes_.end() && dwarf_tag(&scope->second) == DW_TAG_subprogram;
  }

  Hash hash_of(std::optional<Dwarf_Die> type) {
    type = underlying(type);
    if (!type) return {};
    const auto [entry, is_new] = hashes_.try_emplace(type->addr);
    Hash& hash = entry->second;
    if (!is_new) return hash;
    const int tag = dwarf_tag(&*type);
    if (dwarf_hasattr(&*type, DW_AT_signature) != 0 || type->cu != unit_.cu) has_type_units_ = true;
    if (!keyword_of(tag).empty())
      return hash = text_of(*type, DW_AT_name).empty() ? layout_of(*type) : hash_text(name_of(*type));
    if (tag == DW_TAG_base_type)
      return hash = Hash{number_of(*type, DW_AT_encoding), number_of(*type, DW_AT_byte_size)};
    if (tag == DW_TAG_subroutine_type) return hash = signature_of(*type);
    Hash made = combine(hash_of(type_of(*type)), tag);
    for_each_child(*type, [&](Dwarf_Die& range) {
      // The bound of an array of variable length is a reference, which would vary with any edit.
      for (const unsigned bound : {DW_AT_upper_bound, DW_AT_count}) {
        if (!referred_to(range, bound)) made = combine(made, number_of(range, bound));
      }
    });
    return hash = made;
  }

  Hash layout_of(Dwarf_Die& type) {
    Hash hash{number_of(type, DW_AT_byte_size), number_of(type, DW_AT_alignment)};
    for_each_child(type, [&](Dwarf_Die& child) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_variant_part || tag == DW_TAG_variant) {
        hash = combine(combine(hash, number_of(child, DW_AT_discr_value)), layout_of(child));
      } else if (tag == DW_TAG_enumerator) {
        hash = combine(combine(hash, text_of(child, DW_AT_name)), number_of(child, DW_AT_const_value));
      } else if (tag == DW_TAG_subprogram) {
        if (dwarf_hasattr(&child, DW_AT_virtuality) == 0 || dwarf_hasattr(&child, DW_AT_artificial) != 0) return;
        hash = combine(combine(hash, text_of(child, DW_AT_name)), number_of(child, DW_AT_vtable_elem_location));
        hash = combine(hash, signature_of(child));
      } else if (tag == DW_TAG_inheritance || (tag == DW_TAG_member && dwarf_hasattr(&child, DW_AT_declaration) == 0)) {
        hash = combine(combine(hash, text_of(child, DW_AT_name)), hash_of(type_of(child)));
        for (const unsigned part :
             {DW_AT_data_member_location, DW_AT_data_bit_offset, DW_AT_bit_offset, DW_AT_bit_size})
          hash = combine(hash, number_of(child, part));
      }
    });
    return hash;
  }

  Hash signature_of(Dwarf_Die& function) {
    Hash hash = hash_of(type_of(function));
    for_each_child(function, [&](Dwarf_Die& child) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_formal_parameter) hash = combine(hash, hash_of(type_of(child)));
      if (tag == DW_TAG_GNU_formal_parameter_pack) hash = combine(hash, signature_of(child));
      if (tag == DW_TAG_unspecified_parameters) hash = combine(hash, tag);
    });
    return hash;
  }

  // gcc does not say how a class is passed, so this follows the ABI's rule.
  Handling handling_of(std::optional<Dwarf_Die> type) {
    type = underlying(type);
    if (!type) return Handling::trivial;
    const auto [entry, is_new] = handlings_.try_emplace(type->addr);
    Handling& handling = entry->second;
    if (!is_new) return handling;
    if (dwarf_tag(&*type) == DW_TAG_array_type) return handling = handling_of(type_of(*type));
    if (keyword_of(dwarf_tag(&*type)).empty()) return handling;
    bool has_deleted = false;
    bool has_defaulted = false;
    for_each_child(*type, [&](Dwarf_Die& child) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_inheritance || (tag == DW_TAG_member && dwarf_hasattr(&child, DW_AT_declaration) == 0))
        handling = std::max(handling, handling_of(type_of(child)));
      if (tag != DW_TAG_subprogram || dwarf_hasattr(&child, DW_AT_artificial) != 0) return;
      const bool is_defaulted = number_of(child, DW_AT_defaulted) == DW_DEFAULTED_in_class;
      const bool is_deleted = dwarf_hasattr(&child, DW_AT_deleted) != 0;
      if (text_of(child, DW_AT_name).starts_with('~') && !is_defaulted) handling = Handling::with_destructor;
      if (!is_copy_or_move_constructor(child, *type)) return;
      has_deleted |= is_deleted;
      has_defaulted |= is_defaulted;
      if (!is_deleted && !is_defaulted) handling = std::max(handling, Handling::by_address);
    });
    return handling = has_deleted && !has_defaulted ? std::max(handling, Handling::by_address) : handling;
  }

  // The unnamed type that a typedef leads to, through pointers, arrays and qualifiers.
  static std::optional<Dwarf_Die> unnamed_type_behind(Dwarf_Die& alias) {
    std::optional<Dwarf_Die> type = type_of(alias);
    for (int depth = 0; type && text_of(*type, DW_AT_name).empty() && depth < kMaxDieDepth; depth++) {
      if (!keyword_of(dwarf_tag(&*type)).empty()) return type;
      type = type_of(*type);
    }
    return std::nullopt;
  }

  void add_shape(std::string name, Hash hash, Dwarf_Die& die) {
    facts_.shapes[std::move(name)].push_back({hash, source_place_of(die)});
  }

  void read_type(Dwarf_Die& die) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_typedef) {
      if (const std::optional<Dwarf_Die> type = unnamed_type_behind(die))
        add_shape(concat("the layout of ", name_of(die)), hash_of(type), die);
    } else if (!text_of(die, DW_AT_name).empty()) {
      const std::string name = concat(tag == DW_TAG_class_type ? "struct" : keyword_of(tag), ' ', name_of(die));
      add_shape("the layout of " + name, layout_of(die), die);
      const bool is_stated = dwarf_hasattr(&die, DW_AT_calling_convention) != 0;
      if (is_stated || (tag != DW_TAG_enumeration_type && text_of(unit_, DW_AT_producer).starts_with("GNU C++")))
        add_shape("the way of passing or destroying " + name,
                  Hash{is_stated ? number_of(die, DW_AT_calling_convention) : static_cast<u64>(handling_of(die))}, die);
    } else if (tag == DW_TAG_enumeration_type) {
      // A plain int may hold one of several names. A lone name is only a constant.
      std::vector<Dwarf_Die> names;
      for_each_child(die, [&](Dwarf_Die& child) { names.push_back(child); });
      if (names.size() == 1) return;
      for (Dwarf_Die& name : names) {
        add_shape(concat("the value of the enumerator ", text_of(name, DW_AT_name)),
                  Hash{number_of(name, DW_AT_const_value)}, die);
      }
    } else if (is_in_function(die)) {
      // std::function keeps what a lambda captured behind a void pointer, so no signature shows it.
      add_shape(concat("the layout of a lambda or unnamed type in ", name_of(scopes_.at(die.addr))), layout_of(die),
                die);
    }
  }

  void read_function(Dwarf_Die& die) {
    has_types_ |= dwarf_hasattr(&die, DW_AT_prototyped) != 0;
    has_call_sites_ |= dwarf_hasattr(&die, DW_AT_call_all_calls) + dwarf_hasattr(&die, DW_AT_GNU_all_call_sites) != 0;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
      if (start <= 1) continue;  // The linker has dropped it.
      Dwarf_Die original = referred_to(die, DW_AT_abstract_origin).value_or(die);
      facts_.by_address[start] = {name_of(die), std::string(text_of(die, DW_AT_linkage_name)), source_place_of(die),
                                  combine(signature_of(original), DW_TAG_subprogram)};
    }
  }

  // What the operation adds to the stack, if that is a constant.
  static std::optional<u64> operand_of(Dwarf_Attribute& location, Dwarf_Op& operation) {
    Dwarf_Attribute indexed;
    Dwarf_Addr address = 0;
    switch (operation.atom) {
      case DW_OP_addr:
      case DW_OP_const4u:
      case DW_OP_const8u: return operation.number;
      case DW_OP_addrx:
      case DW_OP_constx:
        if (dwarf_getlocation_attr(&location, &operation, &indexed) != 0) return std::nullopt;
        if (dwarf_formaddr(&indexed, &address) == 0 || dwarf_formudata(&indexed, &address) == 0) return address;
        return std::nullopt;
      default: return std::nullopt;
    }
  }

  void read_variable(Dwarf_Die& die) {
    Dwarf_Attribute location;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_attr(&die, DW_AT_location, &location) == nullptr) return note_unstored(die);
    if (dwarf_getlocation(&location, &operations, &count) != 0 || count == 0) return;
    // Of an optimised local, the address may be the value.
    const bool is_computed = operations[count - 1].atom == DW_OP_stack_value;
    if (is_computed && (count < 2 || operations[1].atom != DW_OP_deref_size)) return;

    std::vector<std::pair<u64, bool>> parts;  // And whether each is thread-local.
    Hash encoding;
    for (size_t i = 0; i < count; i++) {
      const u8 next = i + 1 < count ? operations[i + 1].atom : 0;
      const bool is_thread_local = next == DW_OP_form_tls_address || next == DW_OP_GNU_push_tls_address;
      const std::optional<u64> operand = operand_of(location, operations[i]);
      if (operand && (is_thread_local || operations[i].atom == DW_OP_addr || operations[i].atom == DW_OP_addrx)) {
        parts.emplace_back(*operand, is_thread_local);
      } else {
        encoding = combine(encoding, Hash{operations[i].atom, operations[i].number});
      }
    }
    if (parts.empty() || text_of(die, DW_AT_name).empty()) return;
    std::optional<Dwarf_Die> type = underlying(type_of(die));
    Declaration declaration{
        name_of(die),
        "",
        source_place_of(die),
        combine(hash_of(type), encoding),
        0,
        type && dwarf_tag(&*type) == DW_TAG_array_type,
        parts.size() == 1 && dwarf_hasattr(&die, DW_AT_alignment) != 0 ? number_of(die, DW_AT_alignment) : 0};
    auto& [namesakes, place] = statics_[declaration.name];
    place = declaration.place;
    for (const auto& [address, is_thread_local] : parts) {
      auto& known = is_thread_local ? facts_.by_thread_offset : facts_.by_address;
      if (known.contains(address)) continue;
      declaration.part = namesakes++;
      known[address] = declaration;
    }
  }

  // In a function, such a static looks like any local variable that was optimised away, and so loses nothing.
  void note_unstored(Dwarf_Die& die) {
    std::optional<Dwarf_Die> type = type_of(die);
    while (type && dwarf_tag(&*type) == DW_TAG_array_type) type = type_of(*type);
    if (type && dwarf_tag(&*type) != DW_TAG_const_type)
      facts_.unstored[name_of(die)] = !is_in_function(die) && dwarf_hasattr(&die, DW_AT_const_value) == 0;
  }

  // gcc records its flags. clang describes calls only when it optimises, and rustc does not say.
  void read_producer() {
    const std::string_view producer = text_of(unit_, DW_AT_producer);
    std::string_view optimisation = "-O0";
    std::string_view detail;
    for (const std::string_view word : split(producer, ' ')) {
      if (word.starts_with("-O")) optimisation = word;
      const bool sets_level = word.size() == 3 || (word.size() == 6 && word.starts_with("-ggdb"));
      if (word.starts_with("-g") && (detail.empty() || sets_level)) detail = word;
    }
    const bool has_flags = producer.starts_with("GNU ") && !detail.empty();
    const bool is_clang = producer.find("clang") != std::string_view::npos && dwarf_srclang(&unit_) != DW_LANG_Rust;
    facts_.is_from_gcc = producer.starts_with("GNU C");
    facts_.is_optimised |= has_flags ? optimisation != "-O0" : !is_clang || has_call_sites_;
    if (has_flags ? detail == "-g1" || detail == "-ggdb1" : !has_types_)
      facts_.obstacle = "has no types in its debug information; compile it with -g, or with debug = 2 in Cargo";
    if (has_type_units_) facts_.obstacle = "keeps its types apart; compile it without -fdebug-types-section";
  }

  Dwarf_Die& unit_;
  DebugFacts& facts_;
  std::vector<Dwarf_Die> definitions_;
  std::unordered_map<const void*, Dwarf_Die> scopes_;
  std::unordered_map<const void*, std::string> names_;
  std::unordered_map<const void*, Hash> hashes_;
  std::unordered_map<const void*, Handling> handlings_;
  std::map<std::string, std::pair<u32, std::string>> statics_;  // How many have each name, and where the last is.
  bool has_types_ = false;
  bool has_type_units_ = false;
  bool has_call_sites_ = false;
};

}  // namespace

const Declaration& DebugFacts::declaration_at(u64 address, bool is_thread_local) const {
  static const Declaration unknown;
  const auto& known = is_thread_local ? by_thread_offset : by_address;
  const auto found = known.find(address);
  return found == known.end() ? unknown : found->second;
}

DebugInfo::DebugInfo(const Image& image) : dwarf_(dwarf_begin_elf(image.elf(), DWARF_C_READ, nullptr)) {}

DebugInfo::~DebugInfo() { dwarf_end(dwarf_); }

DebugFacts DebugInfo::read(Extent units) const {
  DebugFacts facts;
  if (dwarf_ == nullptr || units.size == 0) return {.obstacle = "has no debug information; compile it with -g"};
  for (Dwarf_Off offset = units.offset, next = 0; offset < units.end(); offset = next) {
    size_t header_size = 0;
    Dwarf_Die unit;
    if (dwarf_next_unit(dwarf_, offset, &next, &header_size, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) !=
            0 ||
        dwarf_offdie(dwarf_, offset + header_size, &unit) == nullptr)
      return {.obstacle = concat("has debug information that cannot be read: ", dwarf_errmsg(-1))};
    if (dwarf_tag(&unit) == DW_TAG_skeleton_unit || dwarf_hasattr(&unit, DW_AT_GNU_dwo_name) != 0)
      return {.obstacle = "keeps its debug information apart; compile it without -gsplit-dwarf"};
    if (dwarf_tag(&unit) != DW_TAG_compile_unit)
      return {.obstacle = "keeps its types apart; compile it without -fdebug-types-section"};
    if (text_of(unit, DW_AT_name).empty()) continue;  // A filler.
    facts.source += concat(text_of(unit, DW_AT_comp_dir), '/', text_of(unit, DW_AT_name));
    UnitReader(unit, facts).read();
  }
  return facts;
}

}  // namespace reweld

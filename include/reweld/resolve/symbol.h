#pragma once

#include "reweld/arch/arch.h"
#include "reweld/arch/formula.h"
#include "reweld/base/flags.h"
#include "reweld/inputs/inputs.h"

namespace reweld {

enum class SymbolId : u32 {};

// How one input relates to one global symbol. The roles are of two kinds. What the input *declares* is read from its
// symbol table, and changes only with its content. *Findings* are worked out by later steps, and may change when other
// inputs do. Both share one word, because a link holds two of those for each symbol of each input.
enum class Role : u8 {
  // Declared: how it defines the name.
  assigned,  // By --defsym or a script.
  strong,
  common,
  weak,
  provided,      // By the linker, for want of any other.
  shared,        // By a shared library.
  out_of_reach,  // By a library that only other libraries name. It never wins.
  variable,      // A strong or unique definition of data, which displaces a common symbol even from a library.

  // Declared: how else it uses the name.
  strong_reference,
  weak_reference,
  root,       // An option names it, so it is never collected.
  signature,  // It names one of the input's COMDAT groups.
  warns,      // A .gnu.warning section has a message for its users.

  variant_calls,  // The function keeps more registers than lazy binding does.
  // Declared: visibility.
  is_protected,
  hidden,
  hidden_if_provided,

  // Declared by a library. A name with a version means only a definition of the same kind: data, or one of these two.
  versioned,
  function,
  thread_local_storage,

  // Found by `prepare_sections` and `mark_live_sections`.
  discarded,  // The definition is in a COMDAT group that another input owns.
  keeps,      // Under --gc-sections, a live section of the input leads to it.

  // Found by `scan_relocations`: what the relocations of the input's live sections need.
  used,
  bound_at_load,  // A dynamic relocation in one of them names it.
  plt,
  canonical_plt,  // The PLT entry stands for the function's address.
  copy,
  got_address,  // In the order of the GOT terms.
  got_thread_offset,
  got_negated_thread_offset,
  got_module_and_offset,
  got_descriptor,
};
using Roles = Flags<Role>;

// Sets of declared roles.
inline constexpr Roles kOwnDefinitions{Role::assigned, Role::strong, Role::common, Role::weak};
inline constexpr Roles kDefinitions = kOwnDefinitions | Roles{Role::provided, Role::shared};
inline constexpr Roles kDemands{Role::strong_reference, Role::common};  // Those that may load a library.

// Sets of findings.
inline constexpr Roles kThreadLocalNeeds{Role::got_thread_offset, Role::got_negated_thread_offset,
                                         Role::got_module_and_offset, Role::got_descriptor};
inline constexpr Roles kGotNeeds = kThreadLocalNeeds | Role::got_address;
inline constexpr Roles kNeeds =
    kGotNeeds | Roles{Role::used, Role::bound_at_load, Role::plt, Role::canonical_plt, Role::copy};
// A changed input starts from its old findings, so that a symbol is touched only if they turn out to differ. Those of
// an input that is not loaded mean nothing.
inline constexpr Roles kFindings = kNeeds | Roles{Role::discarded, Role::keeps};

// A strong definition that is discarded counts as a strong reference to the copy that is kept.
constexpr bool is_strong_reference(Roles roles) {
  return roles.has(Role::strong_reference) || (roles.has(Role::discarded) && roles.has(Role::strong));
}

constexpr Role got_need(Term term) {
  return static_cast<Role>(index_of(Role::got_address) + index_of(term) - index_of(Term::got_address));
}

// A common symbol's size and alignment in one word. Sizes past 64 MiB are rounded up.
class CommonShape {
 public:
  CommonShape() = default;
  CommonShape(u64 size, u64 alignment);
  [[nodiscard]] u64 size() const;
  [[nodiscard]] u8 alignment_log2() const { return word_ % 32; }
  bool operator==(const CommonShape&) const = default;

 private:
  u32 word_ = 0;
};

// An input lists its uses of symbols. A symbol lists the same facts by input, as the cross references of `ld --cref`
// do.
struct Use {
  SymbolId symbol{};
  Roles roles;
  CommonShape common;
};

struct Xref {
  InputId input{};
  Roles roles;
  CommonShape common;
  bool operator==(const Xref&) const = default;
};

enum class Trait : u8 {
  // From the xrefs.
  defined,   // In the output.
  imported,  // From a shared library.
  provided,
  referenced,
  strongly_referenced,
  seen_by_library,
  root,
  is_protected,
  hidden,
  warns,
  variant_calls,
  // From the winning definition.
  function,
  indirect,      // An IFUNC.
  splits_stack,  // Its object was compiled with -fsplit-stack.
  thread_local_storage,
  absolute,
  large,
  uncopyable,
  alias,  // A second name that exists only within the link.
  hidden_version,
  implicit_version,  // An executable's `name@VERSION` that no script defines.
  assigned,          // By --defsym or a script.
  version_node,      // It stands for a version, and has that version's name.

  // From those and the options.
  local,
  exported,
  withheld,  // Kept like an export: it is hidden from whatever asks for it, or --gc-keep-exported keeps it.
  preemptible,

  // From the needs.
  dynamic,  // In .dynsym.
  listed,   // Among the global symbols of .symtab.

  discarded,  // Only of a local symbol: its section is not in the output.
};
using Traits = Flags<Trait>;

// Those that `choose_winners` sets.
inline constexpr Traits kXrefTraits{
    Trait::defined,         Trait::imported, Trait::provided,     Trait::referenced, Trait::strongly_referenced,
    Trait::seen_by_library, Trait::root,     Trait::is_protected, Trait::hidden,     Trait::warns,
    Trait::variant_calls};
// --gc-sections keeps the definition of such a symbol, as GNU ld does.
inline constexpr Traits kRootTraits{Trait::root, Trait::exported, Trait::withheld};

// The winner's account of a symbol.
struct Definition {
  u64 size = 0;
  u32 use = 0;      // Its position among the winner's uses.
  u32 section = 0;  // Among the winner's. Known only under --gc-sections.
  Traits traits;
  u16 version = 0;  // From `name@VERSION`; of an import, the library's own index.
  u8 type = STT_NOTYPE;
  u8 binding = STB_GLOBAL;
  bool operator==(const Definition&) const = default;
};

struct Symbol {
  Hash name_hash;
  Definition definition;
  u32 name_offset = 0;
  u32 name_size = 0;
  u32 first_xref = 0;
  u32 xref_count = 0;

  InputId provider{};     // The best definer, loaded or not. A strong reference loads it.
  InputId winner{};       // The best definer among the loaded.
  InputId group_owner{};  // The first loaded input with a COMDAT group of this name.
  Traits traits;
  Roles needs;
  u16 version = 0;  // Of an export, its index in the output.
  u8 common_alignment_log2 = 0;
  u8 spare_xrefs = 0;
  bool live = false;    // The definition survives --gc-sections.
  bool copied = false;  // An import that lives in the executable.

  [[nodiscard]] bool is(Trait trait) const { return traits.has(trait); }
};

// The two parts of `other` in its entry of a symbol table.
inline u8 visibility_of(const Symbol& symbol) {
  if (symbol.is(Trait::hidden)) return STV_HIDDEN;
  return symbol.is(Trait::is_protected) ? STV_PROTECTED : STV_DEFAULT;
}
inline u8 marks_of(const Arch& arch, const Symbol& symbol) {
  return symbol.is(Trait::variant_calls) ? arch.variant_call_flag : 0;
}

}  // namespace reweld

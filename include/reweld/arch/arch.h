#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reweld/arch/errata.h"
#include "reweld/arch/formula.h"
#include "reweld/arch/properties.h"
#include "reweld/arch/thunk_code.h"
#include "reweld/base/positions.h"
#include "reweld/elf/object_file.h"
#include "reweld/elf/sframe.h"

namespace reweld {

// A direct call is a byte shorter than the call through the GOT that it replaces. -z call-nop chooses that byte.
struct CallPadding {
  u8 byte = 0x67;
  bool is_behind = false;
};

// What a relocation's symbol allows, as far as the choice of instructions goes.
struct Reach {
  bool preemptible = false;  // The dynamic loader decides what it is.
  bool direct = false;       // At a fixed, short distance from the code, so a load from the GOT may be relaxed.
  bool executable = false;   // The output is no library, so its thread-locals lie at fixed offsets.
  bool position_independent = false;
  bool in_code = false;
  bool undefined = false;  // No input defines it. If it is preemptible, the loader may still find it.
  CallPadding call_padding;
};

// One relocation, with its instruction relaxed where that is possible.
struct Reference {
  enum class Fault : u8 { none, unknown_type, unexpected_code, needs_got_register };

  Formula formula;
  i8 shift = 0;               // From the relocation's offset to the field, after the rewrite.
  bool absorbs_next = false;  // The next relocation belongs to a call that the rewrite removes.
  Fault fault = Fault::none;
  i8 padding_at = 0;  // Unless it is 0, `padding` goes there after the rewrite.
  u8 padding = 0;
  i64 addend = 0;
  // Changes the instruction around the relocation's offset. `decode` has checked that it lies within the section.
  void (*rewrite)(u8* place) = nullptr;

  void relax(u8* place) const {
    if (rewrite != nullptr) rewrite(place);
    if (padding_at != 0) place[padding_at] = padding;
  }
};

inline constexpr Reference kUnknownType{.fault = Reference::Fault::unknown_type};
inline constexpr Reference kUnexpectedCode{.fault = Reference::Fault::unexpected_code};

struct DynamicRelocationTypes {
  u32 word, relative, indirect, copy, got_entry, plt_entry;
  u32 module, module_offset, thread_offset, negated_thread_offset, descriptor;
  u32 displacement = 0;  // If the loader can patch a call in code that is not position-independent.
};

struct PltShape {
  u32 header_size = 0;
  u32 entry_size = 0;
  u32 call_entry_size = 0;  // If calls go to the entries of a second table.
  u32 reserved_slots = 0;   // The words at the start of .got.plt that belong to the loader.
  u32 landing_pads = 0;     // Non-zero if the entries are marked as targets of indirect branches.
  u32 authenticates = 0;    // Non-zero if they check a signature that the loader puts on each address.
  u32 retpolines = 0;       // Non-zero if they jump by returning, which the processor does not predict from history.
  u32 is_marked = 0;        // Non-zero if the loader is told where they are, so that it may make them direct.
  u32 jump_offset = 0;      // Then that of the jump within an entry.
};

// The addresses that one PLT entry, or the header, is made from.
struct PltEntry {
  u64 header;
  u64 entry;
  u64 call_entry;  // The same as `entry`, unless there is a second table.
  u64 got_base;
  u64 got_slot;
  u32 index;
  bool position_independent;
  bool landing_pads;
  bool indirect = false;  // For an IFUNC of the output's own, which is never bound lazily.
  bool authenticates = false;
  bool retpolines = false;
};

// How an unwinder finds the caller from within the PLT.
struct PltUnwinding {
  SframeFunction header, entries, call_entries;  // Without their sizes.
  // As DWARF's call frame instructions: the state right after a call, and how it changes within .plt.
  Bytes after_call, within_plt;
};

// The versions by which glibc's older loaders refuse what they would get wrong. Empty if the target has none.
struct LoaderVersions {
  std::string_view descriptors;
  std::string_view thread_calls;
  std::string_view thread_call;  // The function whose import calls for `thread_calls`.
  std::string_view marked_plt;
};

// What options ask for against the hijacking of control flow, and against running on too old a processor.
struct Protections {
  bool landing_pads = false;  // Mark the output as having them, whatever its inputs say.
  bool shadow_stack = false;  // Likewise.
  bool plt_landing_pads = false;
  bool branch_targets = false;  // As `landing_pads`, where the processor calls them so.
  bool plt_authentication = false;
  bool plt_retpolines = false;
  bool marked_plt = false;
  bool address_masking48 = false;  // Mark the output as ready for tags in a pointer's bits from that one up.
  bool address_masking57 = false;
  u8 instruction_level = 0;  // Mark the output as needing it. The first is 1.
};

// What an object may declare itself ready for.
enum class Mark : u8 { control_flow, address_masking48, address_masking57 };

// A call or jump whose instruction holds the distance to its target.
struct DirectBranch {
  bool is_jump = false;  // It always goes there, and leaves no return address.
  Field field = Field::none;
  u8 opcode_size = 0;  // The bytes before the field.
  i8 bias = 0;         // The addend with which it leads to its symbol.
};

// A further name for a symbol that the linker provides.
struct SymbolAlias {
  std::string_view name;
  std::string_view original;
};

// Everything that differs between targets.
struct Arch {
  std::string_view name;
  std::string_view emulation;     // For -m.
  std::string_view format;        // For OUTPUT_FORMAT.
  std::string_view script_name;   // What OUTPUT_ARCH begins with.
  std::string_view processors;    // An extended glob for the first part of a triple.
  std::string_view library_path;  // Debian's directories, with those that other distributions use.
  u16 elf_machine;
  ElfClass elf_class;
  std::string_view interpreter;
  u64 image_base;
  DynamicRelocationTypes dynamic;
  LoaderVersions loader_versions;
  // What marks data that may lie out of the code's short reach: a section flag, and a common symbol's index. Or 0.
  u64 large_flag;
  u16 large_common;
  std::string_view trap;  // Instructions, repeated to fill gaps in code.
  std::string_view nop;
  u8 return_address_register;  // As DWARF numbers it.

  // Where the thread pointer stands, for the thread-local block of an executable.
  Address (*thread_pointer)(AddressRange block, u64 alignment);

  AddendReader read_addend;  // Null if addends are explicit.
  std::string (*relocation_name)(u32 type);
  // The relocation at `index`, in an allocated section. Its offset is within `code`; its field may not be.
  Reference (*decode)(std::span<const Relocation> relocations, size_t index, Bytes code, const Reach& reach);
  // By type, what a relocation means when it is not relaxed, as in sections that are not loaded. Field::none past
  // type 0 means that it needs the GOT or is not supported. Those that count from their place are never relaxed.
  std::span<const Formula> plain_formulas;

  PropertyTypes property_types;
  void (*force_protections)(Protections asked, GnuProperties& properties);
  // What to say of an object that lacks the mark. Empty if it has it, or if the target has no such mark.
  std::string_view (*missing_mark)(const GnuProperties& properties, Mark mark);
  // Empty unless the relocation belongs to one.
  std::optional<DirectBranch> (*direct_branch)(const Relocation& relocation, Bytes code);

  PltShape (*plt_shape)(const GnuProperties& properties, Protections asked);
  void (*write_plt_header)(u8* to, const PltEntry& plt);
  // Returns what the GOT slot holds until the symbol is bound. `call_entry` is null without a second table.
  u64 (*write_plt_entry)(u8* entry, u8* call_entry, const PltEntry& plt);
  // What .dynamic says of the PLT. `called` is the table that calls go to.
  std::vector<DynamicEntry> (*plt_tags)(const PltShape& shape, AddressRange called, bool has_variant_calls) = nullptr;

  u64 page_size = 4 * kKiB;  // The largest that a kernel may use.
  // _GLOBAL_OFFSET_TABLE_ is the start of .got, not of .got.plt, and the word there is the address of .dynamic.
  bool got_base_starts_got = false;
  bool unmarked_code_needs_executable_stack = true;  // That of an object without .note.GNU-stack.
  // The bit of a symbol's `other` that marks a function as keeping more registers than lazy binding does. Or 0.
  u8 variant_call_flag = 0;
  std::string_view attributes_section;  // It describes one object, and means nothing when several are joined.
  std::span<const SymbolAlias> symbol_aliases;
  std::string_view data_marker;  // The name of local symbols that tell a disassembler where data begins.
  const ThunkCode* thunks = nullptr;
  const ErrataFixes* errata = nullptr;

  // A line on the levels of instructions that an object needs, or else uses. Empty if it does not say.
  std::string (*instruction_levels)(const GnuProperties& properties, bool needed) = nullptr;
  SframeAbi sframe_abi;
  std::optional<PltUnwinding> (*plt_unwinding)(const PltShape& shape) = [](const PltShape&) {
    return std::optional<PltUnwinding>();
  };
  // Makes a -fsplit-stack function ask for `extra` more bytes. False if it begins with no known check.
  bool (*enlarge_stack_check)(MutableBytes function, u32 extra) = nullptr;
  // Of the functions at these offsets, except those whose addresses the code takes without a relocation.
  void (*remove_landing_pads)(MutableBytes code, std::set<u64> functions) = nullptr;
  u64 pure_code_flag = 0;  // Of a section with no data among its instructions.

  [[nodiscard]] Formula plain_formula(u32 type) const {
    return type < plain_formulas.size() ? plain_formulas[type] : Formula{};
  }
  [[nodiscard]] bool may_use_thunk(Field field) const { return is_in_instruction(field) && field == thunks->branch; }
  [[nodiscard]] Field word_field() const { return elf_class.is_wide() ? Field::wrapping64 : Field::wrapping32; }
};

const Arch& x86_64_arch();
const Arch& i386_arch();
const Arch& aarch64_arch();

// The first is the default, which is the machine that the linker runs on.
std::span<const Arch* const> all_archs();
// Null if there is no such target.
const Arch* find_arch(std::string_view Arch::*name, std::string_view value);
const Arch* find_arch(u16 elf_machine);
// That of an ELF file, or 0 unless it is for one of the targets, in its class and byte order.
u16 elf_machine_of(Bytes content);
// One of their names for each, with `separator` between.
std::string list_archs(std::string_view Arch::*name, std::string_view separator);

}  // namespace reweld

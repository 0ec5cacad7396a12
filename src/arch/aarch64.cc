// AArch64, little-endian.
//
// No instruction has room for an address. ADRP gives the 4 KiB page that a symbol is in, up to 4 GiB away, and a second
// instruction adds or loads from the offset within that page. Each has a relocation, and so a site, of its own.
// A call reaches 128 MiB, and beyond that goes through a thunk. The ABI leaves x16 and x17 to thunks and PLT entries.
//
// An executable relaxes its accesses to thread-locals one instruction at a time. In the small code model:
//
//   descriptor           traditional           initial exec           local exec
//   adrp x0, page        adrp x0, page         adrp x0, page          movz x0, high
//   ldr  x1, [x0, low]   add  x0, x0, low      ldr  x0, [x0, low]     movk x0, low
//   add  x0, x0, low     bl   __tls_get_addr
//   blr  x1              nop
//
// All give an offset from the thread pointer, except the traditional call, which gives an address. So that one becomes
// an addition of the thread pointer.

#include <tuple>

#include "aarch64_code.h"
#include "aarch64_types.h"

namespace reweld {

namespace aarch64 {
namespace {

constexpr u32 kMoveHigh = 0xd2a00000;           // movz x0, 0, lsl 16
constexpr u32 kMoveLow = 0xf2800000;            // movk x0, 0
constexpr u32 kLoadX0 = 0xf9400000;             // ldr x0, [x0]
constexpr u32 kLoadLiteralX0 = 0x58000000;      // ldr x0, .
constexpr u32 kReadThreadPointer = 0xd53bd040;  // mrs x0, tpidr_el0
constexpr u32 kAddX1ToX0 = 0x8b000020;          // add x0, x1, x0
constexpr u32 kAdrpX0 = 0x90000000;

constexpr Formula kOffsetHigh{Term::thread_offset, Base::zero, Field::signed_move1};
constexpr Formula kOffsetLow{Term::thread_offset, Base::zero, Field::wrapping_move0};
constexpr Formula kEntryPage{Term::got_thread_offset, Base::page, Field::page21};
constexpr Formula kEntryLow{Term::got_thread_offset, Base::own_page, Field::low12_by8};

template <u32... kInstructions>
Reference replaced(Formula formula = {}) {
  return {.formula = formula, .rewrite = [](u8* place) { put_instructions(place, {kInstructions...}); }};
}

template <u32 kInstruction>
Reference replaced_keeping_register(Formula formula) {
  return {.formula = formula,
          .rewrite = [](u8* place) { store(place, kInstruction | destination_of(load<u32>(place))); }};
}

Reference descriptor_to_local_exec(u32 type) {
  switch (type) {
    case R_AARCH64_TLSDESC_ADR_PAGE21:
    case R_AARCH64_TLSDESC_LD_PREL19:
    case R_AARCH64_TLSDESC_OFF_G1: return replaced<kMoveHigh>(kOffsetHigh);
    case R_AARCH64_TLSDESC_LD64_LO12:
    case R_AARCH64_TLSDESC_ADR_PREL21:
    case R_AARCH64_TLSDESC_OFF_G0_NC: return replaced<kMoveLow>(kOffsetLow);
    default: return replaced<kNop>();
  }
}

Reference descriptor_to_initial_exec(u32 type) {
  const Formula same_field{Term::got_thread_offset, kTypes[type].formula.base, kTypes[type].formula.field};
  switch (type) {
    case R_AARCH64_TLSDESC_ADR_PAGE21: return replaced<kAdrpX0>(kEntryPage);
    case R_AARCH64_TLSDESC_LD64_LO12: return replaced<kLoadX0>(kEntryLow);
    case R_AARCH64_TLSDESC_LD_PREL19: return replaced<kLoadLiteralX0>(same_field);
    case R_AARCH64_TLSDESC_OFF_G1:
    case R_AARCH64_TLSDESC_OFF_G0_NC: return {.formula = same_field};
    case R_AARCH64_TLSDESC_LDR: return {.rewrite = [](u8* place) { store(place, load<u32>(place) & ~31U); }};
    default: return replaced<kNop>();
  }
}

// For the instruction before `bl __tls_get_addr; nop`, if `relaxed` rewrites all three.
Reference without_call(Reference relaxed, std::span<const Relocation> relocations, size_t index, Bytes code) {
  const u64 call = relocations[index].offset + kInstructionSize;
  relaxed.absorbs_next = true;
  const bool is_call = index + 1 < relocations.size() && relocations[index + 1].type == R_AARCH64_CALL26 &&
                       relocations[index + 1].offset == call;
  return is_call && call + 2 * kInstructionSize <= code.size() && load<u32>(&code[call + kInstructionSize]) == kNop
             ? relaxed
             : kUnexpectedCode;
}

// The other code models have too few instructions for general dynamic and initial exec to be relaxed, and work as they
// are.
Reference relax_thread_local(std::span<const Relocation> relocations, size_t index, Bytes code, bool is_imported) {
  const u32 type = relocations[index].type;
  const u32 instruction = load<u32>(&code[relocations[index].offset]);
  const Formula plain = kTypes[type].formula;
  if (plain.term == Term::got_descriptor)
    return is_imported ? descriptor_to_initial_exec(type) : descriptor_to_local_exec(type);
  // Added to what the relaxed local dynamic call gave, which is the thread pointer.
  if (plain.term == Term::module_offset) return {.formula = {Term::thread_offset, plain.base, plain.field}};
  switch (type) {
    case R_AARCH64_TLSGD_ADR_PAGE21:
      return is_imported ? replaced<kAdrpX0>(kEntryPage) : replaced<kMoveHigh>(kOffsetHigh);
    case R_AARCH64_TLSGD_ADD_LO12_NC:
      return without_call(is_imported ? replaced<kLoadX0, kReadThreadPointer | 1, kAddX1ToX0>(kEntryLow)
                                      : replaced<kMoveLow, kReadThreadPointer | 1, kAddX1ToX0>(kOffsetLow),
                          relocations, index, code);
    case R_AARCH64_TLSLD_ADR_PAGE21: return replaced<kNop>();
    case R_AARCH64_TLSLD_ADD_LO12_NC:
    case R_AARCH64_TLSLD_ADR_PREL21:
      return without_call(replaced<kReadThreadPointer, kNop, kNop>(), relocations, index, code);
    case R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21:
      return is_imported ? Reference{.formula = plain} : replaced_keeping_register<kMoveHigh>(kOffsetHigh);
    case R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC:
      if (is_imported) return {.formula = plain};
      if (destination_of(instruction) != base_of(instruction)) return kUnexpectedCode;
      return replaced_keeping_register<kMoveLow>(kOffsetLow);
    default: return plain.term == Term::got_module ? kUnknownType : Reference{.formula = plain};
  }
}

template <Field kField>
Reference branch_to_next_instruction() {
  return {.rewrite = [](u8* place) { std::ignore = store_field(place, kField, kInstructionSize); }};
}

// The address 0 may be out of reach, so the ABI has a branch to an absent weak symbol do nothing.
Reference skip_branch(Field field) {
  if (field == Field::branch26) return branch_to_next_instruction<Field::branch26>();
  return field == Field::branch19 ? branch_to_next_instruction<Field::branch19>()
                                  : branch_to_next_instruction<Field::branch14>();
}

bool can_relax(Formula plain, Reach reach) {
  // Only a descriptor gives a null pointer for a weak variable that the loader does not find.
  if (plain.term == Term::got_descriptor && reach.undefined && reach.preemptible) return false;
  return reach.executable && is_thread_local(plain.term) && plain.field != Field::wrapping64;
}

// Whether an instruction would hold its distance from a symbol that is absent for good. The loader can supply one to a
// branch, through the PLT, but not to an executable's other instructions.
bool counts_to_absent_symbol(Formula plain, Reach reach) {
  if (!reach.undefined || !is_in_instruction(plain.field)) return false;
  if (plain.term == Term::plt) return !reach.preemptible;
  return plain.term == Term::address && (plain.base == Base::place || plain.base == Base::page) &&
         (reach.executable || !reach.preemptible);
}

Reference choose_code(std::span<const Relocation> relocations, size_t index, Bytes code, Reach reach) {
  const Formula plain = kTypes[relocations[index].type].formula;
  const bool is_relaxed = can_relax(plain, reach);
  const bool is_skipped = counts_to_absent_symbol(plain, reach);
  if (!is_relaxed && !is_skipped) return {.formula = plain};
  if (relocations[index].offset + kInstructionSize > code.size()) return kUnexpectedCode;
  if (is_relaxed) return relax_thread_local(relocations, index, code, reach.preemptible);
  // As in other linkers, code that asks for its address gets its own.
  return plain.term == Term::plt ? skip_branch(plain.field) : Reference{};
}

Reference decode(std::span<const Relocation> relocations, size_t index, Bytes code, const Reach& reach) {
  const Relocation& relocation = relocations[index];
  if (!is_known(kTypes, relocation.type)) return kUnknownType;
  Reference reference = choose_code(relocations, index, code, reach);
  reference.addend = relocation.addend;
  // An addend would ask for a GOT entry that holds the sum. Compilers never do, and the ABI has withdrawn it.
  const Formula formula = reference.formula;
  return is_got_entry(formula.term) && is_in_instruction(formula.field) && reference.addend != 0 ? kUnknownType
                                                                                                 : reference;
}

// TLS variant I: the executable's block follows the 16 bytes that the thread pointer points to.
Address thread_pointer(AddressRange block, u64 alignment) { return block.start - align_up(16, alignment); }

constexpr std::array kProperties{kNeededFeatures,
                                 PropertyType{GNU_PROPERTY_AARCH64_FEATURE_1_AND, PropertyType::Merging::common_bits}};
constexpr size_t kFeatures = 1;  // Its position among those.

bool has_bti(const GnuProperties& properties) {
  return (properties.values[kFeatures] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI) != 0;
}

void force_protections(Protections asked, GnuProperties& properties) {
  if (asked.branch_targets) properties.add(kFeatures, GNU_PROPERTY_AARCH64_FEATURE_1_BTI);
}

std::string_view missing_mark(const GnuProperties& properties, Mark mark) {
  if (mark != Mark::control_flow || has_bti(properties)) return "";
  return "is missing the BTI property; compile it with -mbranch-protection=standard";
}

std::optional<DirectBranch> direct_branch(const Relocation& relocation, Bytes /*code*/) {
  if (relocation.type != R_AARCH64_CALL26 && relocation.type != R_AARCH64_JUMP26) return std::nullopt;
  return DirectBranch{relocation.type == R_AARCH64_JUMP26, Field::branch26};
}

constexpr u32 kPltHeaderSize = 32;
constexpr u32 plt_entry_size(bool is_protected) { return is_protected ? 24 : 16; }

PltShape plt_shape(const GnuProperties& properties, Protections asked) {
  return {.header_size = kPltHeaderSize,
          .entry_size = plt_entry_size(has_bti(properties) || asked.plt_authentication),
          .reserved_slots = 3,
          .landing_pads = has_bti(properties) ? 1U : 0U,
          .authenticates = asked.plt_authentication ? 1U : 0U};
}

std::vector<DynamicEntry> plt_tags(const PltShape& shape, AddressRange /*called*/, bool has_variant_calls) {
  std::vector<DynamicEntry> tags;
  if (shape.landing_pads != 0) tags.push_back({DT_AARCH64_BTI_PLT});
  if (shape.authenticates != 0) tags.push_back({DT_AARCH64_PAC_PLT});
  if (has_variant_calls) tags.push_back({DT_AARCH64_VARIANT_PCS});
  return tags;
}

// Writes instructions one after another, over no-ops.
class StubWriter {
 public:
  StubWriter(u8* to, u64 address, u64 size) : next_(to), address_(address) {
    for (u64 at = 0; at < size; at += kInstructionSize) store(to + at, kNop);
  }

  void put(u32 instruction, Field field = Field::none, u64 value = 0) {
    store(next_, instruction);
    if (!store_field(next_, field, value)) fail("the PLT lies more than 4 GiB from .got.plt");
    next_ += kInstructionSize;
    address_ += kInstructionSize;
  }

  // The loader finds the slot by the address that is left in x16.
  void jump_through(u64 slot, bool authenticates) {
    put(kAdrpX16, Field::page21, slot - page_of(address_));
    put(0xf9400211, Field::low12_by8, slot - page_of(slot));  // ldr x17, [x16]
    put(kAddToX16, Field::low12, slot - page_of(slot));
    if (authenticates) put(0xd503219f);  // autia1716
    put(0xd61f0220);                     // br x17
  }

 private:
  u8* next_;
  u64 address_;
};

void write_plt_header(u8* to, const PltEntry& plt) {
  StubWriter stub(to, plt.header, kPltHeaderSize);
  if (plt.landing_pads) stub.put(kLandingPad);
  stub.put(0xa9bf7bf0);  // stp x16, x30, [sp, -16]!
  stub.jump_through(plt.got_base + 16, false);
}

u64 write_plt_entry(u8* entry, u8* /*call_entry*/, const PltEntry& plt) {
  StubWriter stub(entry, plt.entry, plt_entry_size(plt.landing_pads || plt.authenticates));
  if (plt.landing_pads) stub.put(kLandingPad);
  stub.jump_through(plt.got_slot, plt.authenticates);
  return plt.header;
}

void write_thunk(u8* to, Address thunk, Address target) {
  constexpr u32 kJumpToX16 = 0xd61f0200;
  put_instructions(to, {kAdrpX16, kAddToX16, kJumpToX16, 0});
  if (store_field(to, Field::page21, raw(target) - page_of(raw(thunk))) &&
      store_field(to + kInstructionSize, Field::low12, raw(target) - page_of(raw(target))))
    return;
  put_instructions(to, {0x58000050, kJumpToX16});  // ldr x16, .+8
  store(to + 2 * kInstructionSize, raw(target));
}

void write_landing(u8* to, Address thunk, Address target) {
  store(to, kLandingPad);
  put_branch(to + kInstructionSize, target - (thunk + kInstructionSize));
}

void write_jump_over(MutableBytes bytes, Address start) {
  if (is_aligned(start, kInstructionSize)) put_branch(bytes.data(), bytes.size());
}

constexpr ThunkCode kThunkCode{.branch = Field::branch26,
                               .size = 16,
                               .position_independent_reach = 4095 * kMiB,
                               .write_thunk = write_thunk,
                               .write_landing = write_landing,
                               .write_jump_over = write_jump_over};

constexpr auto kSymbolAliases = std::to_array<SymbolAlias>(
    {{"__bss_start__", "__bss_start"}, {"_bss_end__", "_end"}, {"__bss_end__", "_end"}, {"__end__", "_end"}});

constexpr Arch kArch{
    .name = "AArch64",
    .emulation = "aarch64linux",
    .format = "elf64-littleaarch64",
    .script_name = "aarch64",
    .processors = "@(aarch64|arm64)",
    .library_path =
        "/usr/local/lib/aarch64-linux-gnu:/lib/aarch64-linux-gnu:/usr/lib/aarch64-linux-gnu:"
        "/usr/local/lib64:/lib64:/usr/lib64:/usr/local/lib:/lib:/usr/lib:/usr/aarch64-linux-gnu/lib",
    .elf_machine = EM_AARCH64,
    .elf_class = ElfClass(true),
    .interpreter = "/lib/ld-linux-aarch64.so.1",
    .image_base = 0x400000,
    .dynamic = {.word = R_AARCH64_ABS64,
                .relative = R_AARCH64_RELATIVE,
                .indirect = R_AARCH64_IRELATIVE,
                .copy = R_AARCH64_COPY,
                .got_entry = R_AARCH64_GLOB_DAT,
                .plt_entry = R_AARCH64_JUMP_SLOT,
                .module = R_AARCH64_TLS_DTPMOD,
                .module_offset = R_AARCH64_TLS_DTPREL,
                .thread_offset = R_AARCH64_TLS_TPREL,
                .negated_thread_offset = R_AARCH64_NONE,
                .descriptor = R_AARCH64_TLSDESC},
    .large_flag = 0,
    .large_common = 0,
    .trap = {"\0", 1},  // A word of zeros is an undefined instruction.
    .nop = "\x1f\x20\x03\xd5",
    .return_address_register = 30,
    .thread_pointer = thread_pointer,
    .read_addend = nullptr,
    .relocation_name = [](u32 type) { return name_among(kTypes, "R_AARCH64_", type); },
    .decode = decode,
    .plain_formulas = kPlainFormulas,
    .property_types = kProperties,
    .force_protections = force_protections,
    .missing_mark = missing_mark,
    .direct_branch = direct_branch,
    .plt_shape = plt_shape,
    .write_plt_header = write_plt_header,
    .write_plt_entry = write_plt_entry,
    .plt_tags = plt_tags,
    .page_size = 64 * kKiB,
    .got_base_starts_got = true,
    .unmarked_code_needs_executable_stack = false,
    .variant_call_flag = STO_AARCH64_VARIANT_PCS,
    .attributes_section = ".ARM.attributes",
    .symbol_aliases = kSymbolAliases,
    .data_marker = "$d",
    .thunks = &kThunkCode,
    .errata = &kErrataFixes,
    .sframe_abi = {.id = 2},
    .pure_code_flag = 0x20000000,  // SHF_AARCH64_PURECODE
};

}  // namespace
}  // namespace aarch64

const Arch& aarch64_arch() { return aarch64::kArch; }

}  // namespace reweld

// i386.
//
// The thread-local models and the relaxations are those of x86-64. Two things differ:
//   - A relocation has no addend of its own: the addend is what the field holds beforehand.
//   - No instruction addresses data relative to itself. Position-independent code keeps the GOT's address in a
//     register, which must be %ebx at a call through the PLT, and reaches everything from there.
#include "reweld/arch/relocation_types.h"
#include "x86_code.h"
#include "x86_split_stack.h"

namespace reweld {
namespace {

constexpr Formula word(Term term, Base base = Base::zero) { return {term, base, Field::wrapping32}; }

constexpr auto kTypes = [] {
  std::array<RelocationType, R_386_GOT32X + 1> types{};
  types[R_386_NONE] = {"NONE", {}};
  types[R_386_8] = {"8", {Term::address, Base::zero, Field::any8}};
  types[R_386_16] = {"16", {Term::address, Base::zero, Field::any16}};
  types[R_386_32] = {"32", word(Term::address)};
  types[R_386_PC8] = {"PC8", {Term::address, Base::place, Field::signed8}};
  types[R_386_PC16] = {"PC16", {Term::address, Base::place, Field::any16}};
  types[R_386_PC32] = {"PC32", word(Term::address, Base::place)};
  types[R_386_PLT32] = {"PLT32", word(Term::plt, Base::place)};
  types[R_386_SIZE32] = {"SIZE32", word(Term::size)};
  types[R_386_GOT32] = {"GOT32", word(Term::got_address, Base::got)};
  types[R_386_GOT32X] = {"GOT32X", word(Term::got_address, Base::got)};
  types[R_386_GOTOFF] = {"GOTOFF", word(Term::address, Base::got)};
  types[R_386_GOTPC] = {"GOTPC", word(Term::got_base, Base::place)};
  types[R_386_TLS_GD] = {"TLS_GD", word(Term::got_module_and_offset, Base::got)};
  types[R_386_TLS_LDM] = {"TLS_LDM", word(Term::got_module, Base::got)};
  types[R_386_TLS_LDO_32] = {"TLS_LDO_32", word(Term::module_offset)};
  types[R_386_TLS_DTPOFF32] = {"TLS_DTPOFF32", word(Term::module_offset)};
  types[R_386_TLS_IE] = {"TLS_IE", word(Term::got_thread_offset)};
  types[R_386_TLS_GOTIE] = {"TLS_GOTIE", word(Term::got_thread_offset, Base::got)};
  types[R_386_TLS_IE_32] = {"TLS_IE_32", word(Term::got_negated_thread_offset, Base::got)};
  types[R_386_TLS_LE] = {"TLS_LE", word(Term::thread_offset)};
  types[R_386_TLS_LE_32] = {"TLS_LE_32", word(Term::negated_thread_offset)};
  types[R_386_TLS_GOTDESC] = {"TLS_GOTDESC", word(Term::got_descriptor, Base::got)};
  types[R_386_TLS_DESC_CALL] = {"TLS_DESC_CALL", {}};
  return types;
}();
constexpr auto kPlainFormulas = formulas_without_got(kTypes);

constexpr Formula kLocalExec = word(Term::thread_offset);
constexpr Formula kInitialExec = word(Term::got_thread_offset, Base::got);

// The fields of a ModRM byte, and the forms of it that end in a 32-bit displacement.
constexpr int register_of(int modrm) { return (modrm >> 3) & 7; }
constexpr int base_of(int modrm) { return modrm & 7; }
constexpr bool is_bare_address(int modrm) { return (modrm & 0xc7) == 0x05; }
constexpr bool is_based_address(int modrm) { return (modrm & 0xc0) == 0x80 && base_of(modrm) != 4; }

// The register field tells what an instruction with the opcode 0xff does.
enum class Indirect : u8 { call = 2, jump = 4, push = 6 };

i64 read_addend(u32 type, Bytes field) {
  const u64 size = is_known(kTypes, type) ? size_of(kTypes[type].formula.field) : 0;
  if (size == 0 || size > field.size()) return 0;
  if (size == 4) return load<i32>(field.data());
  return size == 2 ? load<i16>(field.data()) : load<i8>(field.data());
}

Reference relax_got_load(const Reference& plain, CodeAround code, Reach reach) {
  if (!is_bare_address(code[-1]) && !is_based_address(code[-1])) return plain;
  if (code[-2] == kMove) return {.formula = word(Term::address, plain.formula.base), .rewrite = load_address_instead};
  const auto operation = static_cast<Indirect>(register_of(code[-1]));
  if (code[-2] != 0xff || (operation != Indirect::call && operation != Indirect::jump)) return plain;
  const Formula branch = word(Term::address, Base::place);
  if (operation == Indirect::call) return call_directly(branch, reach.call_padding);
  return {.formula = branch, .addend = kPcBias, .rewrite = jump_directly};
}

// Without a base register the instruction wants the entry's address, not its offset within the GOT.
Reference refer_to_got(Reference plain, u32 type, CodeAround code, Reach reach) {
  if (code.spans(-2, 0) && is_bare_address(code[-1]) && code[-2] != kLoadAddress) {
    if (reach.position_independent) return {.fault = Reference::Fault::needs_got_register};
    plain.formula.base = Base::zero;
  }
  return type == R_386_GOT32X && reach.direct && plain.addend == 0 ? relax_got_load(plain, code, reach) : plain;
}

// op slot, %reg -> op $constant, %reg
void use_immediate(u8* place) {
  place[-1] = (place[-2] == kSubtract ? 0xe8 : 0xc0) | register_of(place[-1]);
  place[-2] = place[-2] == kMove ? 0xc7 : 0x81;
}

Reference relax_initial_exec(const Reference& plain, CodeAround code) {
  const bool is_bare = plain.formula.base == Base::zero;
  if (is_bare && code[-1] == 0xa1) {  // The short form of a load into %eax.
    return {.formula = kLocalExec, .rewrite = [](u8* place) { place[-1] = 0xb8; }};
  }
  const bool is_familiar = code[-2] == kMove || code[-2] == kAdd || code[-2] == kSubtract;
  if (!is_familiar || !(is_bare ? is_bare_address(code[-1]) : is_based_address(code[-1]))) return plain;
  const bool negated = plain.formula.term == Term::got_negated_thread_offset;
  return {.formula = negated ? word(Term::negated_thread_offset) : kLocalExec, .rewrite = use_immediate};
}

void drop_base_register(u8* place) { place[-1] = 0x05 | register_of(place[-1]) << 3; }

Reference relax_descriptor(const Reference& plain, CodeAround code, Reach reach) {
  if (code[-2] != kLoadAddress || !is_based_address(code[-1])) return kUnexpectedCode;
  if (reach.preemptible) return {.formula = kInitialExec, .rewrite = [](u8* place) { place[-2] = kMove; }};
  return {.formula = kLocalExec, .addend = plain.addend, .rewrite = drop_base_register};
}

// mov %gs:0, %eax
void put_thread_pointer_load(u8* to) { put_code(to, {0x65, 0xa1, 0, 0, 0, 0}); }

// The length of the call to ___tls_get_addr that follows the field, or 0 if none does.
int length_of_call(CodeAround code) {
  const int length = code[4] == 0xe8 ? 5 : (code[4] == 0xff || code.has(4, {0x67, 0xe8}) ? 6 : 0);
  return code.spans(4, 4 + length) ? length : 0;
}

// lea pair(%reg), %eax
bool loads_argument(CodeAround code) {
  return code[-2] == kLoadAddress && is_based_address(code[-1]) && register_of(code[-1]) == 0;
}

// The thread pointer, then `lea offset(%eax), %eax` or `add slot(%reg), %eax`: twelve bytes from `kStart`.
template <i64 kStart, bool kImported>
void rewrite_general_dynamic(u8* place) {
  // The longer form of the first instruction names the GOT's register as an index.
  const u8 from_got = 0x80 | (kStart == -3 ? register_of(place[-1]) : base_of(place[-1]));
  put_thread_pointer_load(place + kStart);
  kImported ? put_code(place + kStart + 6, {kAdd, from_got}) : put_code(place + kStart + 6, {kLoadAddress, 0x80});
}

template <i64 kStart>
Reference general_dynamic_from(Reach reach) {
  return {
      .formula = reach.preemptible ? kInitialExec : kLocalExec,
      .shift = kStart + 8,
      .absorbs_next = true,
      .rewrite = reach.preemptible ? rewrite_general_dynamic<kStart, true> : rewrite_general_dynamic<kStart, false>};
}

Reference relax_general_dynamic(CodeAround code, Reach reach) {
  const int call = length_of_call(code);
  if (code.has(-3, {kLoadAddress, 0x04}) && call == 5) return general_dynamic_from<-3>(reach);
  const bool has_room = call == 6 || (call == 5 && code[9] == 0x90);
  return loads_argument(code) && has_room ? general_dynamic_from<-2>(reach) : kUnexpectedCode;
}

template <int kCallLength>
void rewrite_local_dynamic(u8* place) {
  put_thread_pointer_load(place - 2);
  put_nop(place + 4, place + 4 + kCallLength);
}

Reference relax_local_dynamic(CodeAround code) {
  const int call = length_of_call(code);
  if (!loads_argument(code) || call == 0) return kUnexpectedCode;
  return {.absorbs_next = true, .rewrite = call == 5 ? rewrite_local_dynamic<5> : rewrite_local_dynamic<6>};
}

Reference relax_in_executable(const Reference& plain, u32 type, CodeAround code, Reach reach) {
  switch (type) {
    case R_386_TLS_GD: return relax_general_dynamic(code, reach);
    case R_386_TLS_LDM: return relax_local_dynamic(code);
    case R_386_TLS_LDO_32: return reach.in_code ? Reference{.formula = kLocalExec, .addend = plain.addend} : plain;
    case R_386_TLS_IE:
    case R_386_TLS_GOTIE:
    case R_386_TLS_IE_32: return reach.preemptible ? plain : relax_initial_exec(plain, code);
    case R_386_TLS_GOTDESC: return relax_descriptor(plain, code, reach);
    case R_386_TLS_DESC_CALL: return remove_descriptor_call(code);
    default: return plain;
  }
}

Reference decode(std::span<const Relocation> relocations, size_t index, Bytes bytes, const Reach& reach) {
  const u32 type = relocations[index].type;
  if (!is_known(kTypes, type)) return kUnknownType;
  const CodeAround code(bytes, relocations[index].offset);
  const Reference plain{.formula = kTypes[type].formula, .addend = relocations[index].addend};
  if (plain.formula.term == Term::got_address) return refer_to_got(plain, type, code, reach);
  if (type == R_386_PC32 && !reach.position_independent && is_branch_to_import(code, reach))
    return {.formula = kTypes[R_386_PLT32].formula, .addend = plain.addend};
  return reach.executable ? relax_in_executable(plain, type, code, reach) : plain;
}

// Six bytes that push or jump through a word of the GOT.
void put_indirect(u8* to, Indirect operation, u64 address, const PltEntry& plt) {
  constexpr u8 kFromEbx = 0x83;
  put_code(to, {0xff, static_cast<u8>(index_of(operation) << 3 | (plt.position_independent ? kFromEbx : 0x05))});
  store<u32>(to + 2, address - (plt.position_independent ? plt.got_base : 0));
}

void write_plt_header(u8* to, const PltEntry& plt) {
  put_indirect(to, Indirect::push, plt.got_base + 4, plt);
  put_indirect(to + 6, Indirect::jump, plt.got_base + 8, plt);
  put_nop(to + 12, to + kPltEntrySize);
}

// An IFUNC's entry stands for its address, so it can be called from anywhere and must not rely on %ebx.
// call 1f; 1: pop %ecx; jmp *slot-1b(%ecx)
void put_self_contained_jump(u8* to, u64 address, const PltEntry& plt) {
  put_code(to, {0xe8, 0, 0, 0, 0, 0x59, 0xff, 0xa1});
  store<u32>(to + 8, plt.got_slot - (address + 5));
}

PltShape plt_shape(const GnuProperties& properties, Protections asked) {
  if (asked.plt_retpolines) fail("-z retpolineplt is not supported for i386; -z now with -fno-plt needs no PLT");
  return x86_plt_shape(properties, asked);
}

// Fills an entry with no-ops, and returns the size of the `endbr32` that it begins with, if any.
u64 begin_entry(u8* entry, const PltEntry& plt) {
  std::fill_n(entry, kPltEntrySize, 0x90);
  if (!plt.landing_pads) return 0;
  put_code(entry, {0xf3, 0x0f, 0x1e, 0xfb});
  return 4;
}

u64 write_plt_entry(u8* entry, u8* call_entry, const PltEntry& plt) {
  u8* const called = plt.landing_pads ? call_entry : entry;
  const u64 start = begin_entry(called, plt);
  if (plt.landing_pads) begin_entry(entry, plt);
  if (plt.indirect && plt.position_independent) {
    put_self_contained_jump(called + start, plt.call_entry + start, plt);
    return 0;
  }
  put_indirect(called + start, Indirect::jump, plt.got_slot, plt);
  const u64 lazy = put_lazy_half(entry, plt.landing_pads ? start : 6, plt.index * sizeof(Elf32_Rel), plt);
  return plt.landing_pads ? plt.entry : lazy;
}

constexpr Arch kArch{
    .name = "i386",
    .emulation = "elf_i386",
    .format = "elf32-i386",
    .script_name = "i386",
    .processors = "i[3-6]86",
    .library_path =
        "/usr/local/lib/i386-linux-gnu:/lib/i386-linux-gnu:/usr/lib/i386-linux-gnu:"
        "/usr/local/lib32:/lib32:/usr/lib32:/usr/local/lib:/lib:/usr/lib",
    .elf_machine = EM_386,
    .elf_class = ElfClass(false),
    .interpreter = "/lib/ld-linux.so.2",
    .image_base = 0x8048000,
    .dynamic = {.word = R_386_32,
                .relative = R_386_RELATIVE,
                .indirect = R_386_IRELATIVE,
                .copy = R_386_COPY,
                .got_entry = R_386_GLOB_DAT,
                .plt_entry = R_386_JMP_SLOT,
                .module = R_386_TLS_DTPMOD32,
                .module_offset = R_386_TLS_DTPOFF32,
                .thread_offset = R_386_TLS_TPOFF,
                .negated_thread_offset = R_386_TLS_TPOFF32,
                .descriptor = R_386_TLS_DESC,
                .displacement = R_386_PC32},
    .loader_versions = {"GLIBC_ABI_GNU2_TLS", "GLIBC_ABI_GNU_TLS", "___tls_get_addr"},
    .large_flag = kSectionLarge,
    .large_common = kLargeCommon,
    .trap = "\xcc",
    .nop = "\x90",
    .return_address_register = 8,
    .thread_pointer = thread_pointer_behind,
    .read_addend = read_addend,
    .relocation_name = [](u32 type) { return name_among(kTypes, "R_386_", type); },
    .decode = decode,
    .plain_formulas = kPlainFormulas,
    .property_types = kX86Properties,
    .force_protections = force_x86_protections,
    .missing_mark = missing_x86_mark,
    .direct_branch = x86_direct_branch<Field::wrapping32>,
    .plt_shape = plt_shape,
    .write_plt_header = write_plt_header,
    .write_plt_entry = write_plt_entry,
    .instruction_levels = x86_instruction_levels,
    .enlarge_stack_check = enlarge_i386_stack_check,
};

}  // namespace

const Arch& i386_arch() { return kArch; }

}  // namespace reweld

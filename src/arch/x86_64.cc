// x86-64.
//
// Compilers emit the most general code, and the linker, which knows where a symbol ends up, relaxes it in place.
// A load from the GOT becomes a `lea` or a direct branch. Thread-locals have four models, from slow to fast:
//   general dynamic  calls __tls_get_addr with a GOT pair of module and offset, or calls through a descriptor;
//   local dynamic    makes that call once for the module, then adds constant offsets;
//   initial exec     loads the offset from the thread pointer out of the GOT;
//   local exec       has that offset as a constant.
// An executable always uses the last two: local exec for its own variables, and initial exec for imported ones.
#include "reweld/arch/relocation_types.h"
#include "x86_64_plt.h"
#include "x86_apx.h"
#include "x86_code.h"
#include "x86_split_stack.h"

namespace reweld {
namespace {

constexpr auto kTypes = [] {
  std::array<RelocationType, kCode6Descriptor + 1> types{};
  types[R_X86_64_NONE] = {"NONE", {}};
  types[R_X86_64_8] = {"8", {Term::address, Base::zero, Field::any8}};
  types[R_X86_64_16] = {"16", {Term::address, Base::zero, Field::any16}};
  types[R_X86_64_32] = {"32", {Term::address, Base::zero, Field::unsigned32}};
  types[R_X86_64_32S] = {"32S", {Term::address, Base::zero, Field::signed32}};
  types[R_X86_64_64] = {"64", {Term::address, Base::zero, Field::wrapping64}};
  types[R_X86_64_PC8] = {"PC8", {Term::address, Base::place, Field::signed8}};
  types[R_X86_64_PC16] = {"PC16", {Term::address, Base::place, Field::any16}};
  types[R_X86_64_PC32] = {"PC32", {Term::address, Base::place, Field::signed32}};
  types[R_X86_64_PC64] = {"PC64", {Term::address, Base::place, Field::wrapping64}};
  types[R_X86_64_PLT32] = {"PLT32", {Term::plt, Base::place, Field::signed32}};
  types[R_X86_64_PLTOFF64] = {"PLTOFF64", {Term::plt, Base::got, Field::wrapping64}};
  types[R_X86_64_SIZE32] = {"SIZE32", {Term::size, Base::zero, Field::unsigned32}};
  types[R_X86_64_SIZE64] = {"SIZE64", {Term::size, Base::zero, Field::wrapping64}};
  types[R_X86_64_GOT32] = {"GOT32", {Term::got_address, Base::got, Field::signed32}};
  types[R_X86_64_GOT64] = {"GOT64", {Term::got_address, Base::got, Field::wrapping64}};
  types[R_X86_64_GOTPLT64] = {"GOTPLT64", {Term::got_address, Base::got, Field::wrapping64}};
  types[R_X86_64_GOTOFF64] = {"GOTOFF64", {Term::address, Base::got, Field::wrapping64}};
  types[R_X86_64_GOTPC32] = {"GOTPC32", {Term::got_base, Base::place, Field::signed32}};
  types[R_X86_64_GOTPC64] = {"GOTPC64", {Term::got_base, Base::place, Field::wrapping64}};
  types[R_X86_64_GOTPCREL] = {"GOTPCREL", {Term::got_address, Base::place, Field::signed32}};
  types[R_X86_64_GOTPCREL64] = {"GOTPCREL64", {Term::got_address, Base::place, Field::wrapping64}};
  types[R_X86_64_GOTPCRELX] = {"GOTPCRELX", {Term::got_address, Base::place, Field::signed32}};
  types[R_X86_64_REX_GOTPCRELX] = {"REX_GOTPCRELX", {Term::got_address, Base::place, Field::signed32}};
  types[R_X86_64_TLSGD] = {"TLSGD", {Term::got_module_and_offset, Base::place, Field::signed32}};
  types[R_X86_64_TLSLD] = {"TLSLD", {Term::got_module, Base::place, Field::signed32}};
  types[R_X86_64_DTPOFF32] = {"DTPOFF32", {Term::module_offset, Base::zero, Field::signed32}};
  types[R_X86_64_DTPOFF64] = {"DTPOFF64", {Term::module_offset, Base::zero, Field::wrapping64}};
  types[R_X86_64_GOTTPOFF] = {"GOTTPOFF", {Term::got_thread_offset, Base::place, Field::signed32}};
  types[R_X86_64_TPOFF32] = {"TPOFF32", {Term::thread_offset, Base::zero, Field::signed32}};
  types[R_X86_64_TPOFF64] = {"TPOFF64", {Term::thread_offset, Base::zero, Field::wrapping64}};
  types[R_X86_64_GOTPC32_TLSDESC] = {"GOTPC32_TLSDESC", {Term::got_descriptor, Base::place, Field::signed32}};
  types[R_X86_64_TLSDESC_CALL] = {"TLSDESC_CALL", {}};
  types[kCode4GotLoad] = {"CODE_4_GOTPCRELX", types[R_X86_64_GOTPCRELX].formula};
  types[kCode4InitialExec] = {"CODE_4_GOTTPOFF", types[R_X86_64_GOTTPOFF].formula};
  types[kCode4Descriptor] = {"CODE_4_GOTPC32_TLSDESC", types[R_X86_64_GOTPC32_TLSDESC].formula};
  types[kCode5GotLoad] = {"CODE_5_GOTPCRELX", types[R_X86_64_GOTPCRELX].formula};
  types[kCode5InitialExec] = {"CODE_5_GOTTPOFF", types[R_X86_64_GOTTPOFF].formula};
  types[kCode5Descriptor] = {"CODE_5_GOTPC32_TLSDESC", types[R_X86_64_GOTPC32_TLSDESC].formula};
  types[kCode6GotLoad] = {"CODE_6_GOTPCRELX", types[R_X86_64_GOTPCRELX].formula};
  types[kCode6InitialExec] = {"CODE_6_GOTTPOFF", types[R_X86_64_GOTTPOFF].formula};
  types[kCode6Descriptor] = {"CODE_6_GOTPC32_TLSDESC", types[R_X86_64_GOTPC32_TLSDESC].formula};
  return types;
}();

constexpr auto kPlainFormulas = formulas_without_got(kTypes);

constexpr Formula kPcRelative{Term::address, Base::place, Field::signed32};
constexpr Formula kLocalExec{Term::thread_offset, Base::zero, Field::signed32};
constexpr Formula kInitialExec{Term::got_thread_offset, Base::place, Field::signed32};

Reference relax_move_from_got(const Reference& plain, CodeAround code) {
  return code[-2] == kMove ? Reference{.formula = kPcRelative, .addend = kPcBias, .rewrite = load_address_instead}
                           : plain;
}

// Only the later types promise that the relocation is in an instruction. rustc still emits the plain one.
Reference relax_got_load(const Reference& plain, u32 type, CodeAround code, Reach reach) {
  switch (type) {
    case R_X86_64_GOTPCREL: return reach.in_code && is_rip_relative(code) ? relax_move_from_got(plain, code) : plain;
    case kCode4GotLoad: return has_rex2(code) ? relax_move_from_got(plain, code) : plain;
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
      if (code.has(-2, {0xff, 0x15})) return call_directly(kPcRelative, reach.call_padding);
      if (code.has(-2, {0xff, 0x25})) return {.formula = kPcRelative, .addend = kPcBias, .rewrite = jump_directly};
      return relax_move_from_got(plain, code);
    default: return plain;
  }
}

bool has_wide_rex(CodeAround code) { return (code[-3] == 0x48 || code[-3] == 0x4c) && is_rip_relative(code); }

void use_constant_with_rex(u8* place) {
  place[-3] = place[-3] == 0x4c ? 0x49 : 0x48;
  use_constant_operand(place);
}

Reference as_local_exec(const Reference& plain, void (*rewrite)(u8* place)) {
  return {.formula = kLocalExec, .addend = plain.addend - kPcBias, .rewrite = rewrite};
}

Reference relax_initial_exec(const Reference& plain, u32 type, CodeAround code) {
  if (type == kCode6InitialExec) return is_evex_addition(code) ? as_local_exec(plain, use_constant_with_evex) : plain;
  if (code[-2] != kMove && code[-2] != kAdd) return plain;
  if (type == kCode4InitialExec) return has_wide_rex2(code) ? as_local_exec(plain, use_constant_with_rex2) : plain;
  // clang 19 gives REX2 the plain relocation, and the prefix's second byte may look like REX.
  return has_wide_rex(code) && code[-4] != kRex2 ? as_local_exec(plain, use_constant_with_rex) : plain;
}

Reference relax_descriptor(const Reference& plain, u32 type, CodeAround code, Reach reach) {
  const bool is_apx = type == kCode4Descriptor;
  if (!(is_apx ? has_wide_rex2(code) : has_wide_rex(code)) || code[-2] != kLoadAddress) return kUnexpectedCode;
  if (!reach.preemptible) return as_local_exec(plain, is_apx ? use_constant_with_rex2 : use_constant_with_rex);
  return {.formula = kInitialExec, .addend = plain.addend, .rewrite = [](u8* place) { place[-2] = kMove; }};
}

// mov %fs:0, %rax
void put_thread_pointer_load(u8* to) { put_code(to, {0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0}); }

// How the call to __tls_get_addr after `lea pair(%rip), %rdi` is made decides where the sequence lies.
constexpr i64 kLargeModelEnd = 19;
bool is_large_model_call(CodeAround code) { return code.has(4, {0x48, 0xb8}) && code.has(17, {0xff, 0xd0}); }

// The thread pointer, then `lea offset(%rax), %rax` or `add slot(%rip), %rax`.
template <i64 kStart, i64 kEnd, bool kImported>
void rewrite_general_dynamic(u8* place) {
  put_thread_pointer_load(place + kStart);
  kImported ? put_code(place + kStart + 9, {0x48, 0x03, 0x05}) : put_code(place + kStart + 9, {0x48, 0x8d, 0x80});
  if (kStart + 16 < kEnd) put_nop(place + kStart + 16, place + kEnd);
}

template <i64 kStart, i64 kEnd>
Reference general_dynamic_within(const Reference& plain, CodeAround code, Reach reach) {
  if (!code.spans(kStart, kEnd)) return kUnexpectedCode;
  Reference relaxed{
      .formula = reach.preemptible ? kInitialExec : kLocalExec, .shift = kStart + 12, .absorbs_next = true};
  relaxed.addend = reach.preemptible ? plain.addend : plain.addend - kPcBias;
  relaxed.rewrite =
      reach.preemptible ? rewrite_general_dynamic<kStart, kEnd, true> : rewrite_general_dynamic<kStart, kEnd, false>;
  return relaxed;
}

Reference relax_general_dynamic(const Reference& plain, CodeAround code, Reach reach) {
  if (!code.has(-3, {0x48, 0x8d, 0x3d})) return kUnexpectedCode;
  if (is_large_model_call(code)) return general_dynamic_within<-3, kLargeModelEnd>(plain, code, reach);
  if (code[-4] != 0x66 || code[4] != 0x66) return kUnexpectedCode;
  return general_dynamic_within<-4, 12>(plain, code, reach);
}

template <i64 kEnd>
Reference local_dynamic_until(CodeAround code) {
  if (!code.spans(-3, kEnd)) return kUnexpectedCode;
  return {.absorbs_next = true, .rewrite = [](u8* place) {
            put_thread_pointer_load(place - 3);
            put_nop(place + 6, place + kEnd);
          }};
}

Reference relax_local_dynamic(CodeAround code) {
  if (!code.has(-3, {0x48, 0x8d, 0x3d})) return kUnexpectedCode;
  if (code[4] == 0xe8) return local_dynamic_until<9>(code);
  if (code.has(4, {0xff, 0x15}) || code.has(4, {0x67, 0xe8})) return local_dynamic_until<10>(code);
  return is_large_model_call(code) ? local_dynamic_until<kLargeModelEnd>(code) : kUnexpectedCode;
}

Reference relax_thread_local(Reference plain, u32 type, CodeAround code, Reach reach) {
  switch (type) {
    case R_X86_64_TLSGD: return relax_general_dynamic(plain, code, reach);
    case R_X86_64_TLSLD: return relax_local_dynamic(code);
    case R_X86_64_GOTTPOFF:
    case kCode4InitialExec:
    case kCode6InitialExec: return reach.preemptible ? plain : relax_initial_exec(plain, type, code);
    case R_X86_64_GOTPC32_TLSDESC:
    case kCode4Descriptor: return relax_descriptor(plain, type, code, reach);
    case kCode5Descriptor:
    case kCode6Descriptor: return kUnexpectedCode;  // No `lea` is that long.
    case R_X86_64_TLSDESC_CALL: return remove_descriptor_call(code);
    case R_X86_64_DTPOFF32:
    case R_X86_64_DTPOFF64:  // Code adds it to what the relaxed local dynamic call gave: the thread pointer.
      if (reach.in_code) plain.formula.term = Term::thread_offset;
      return plain;
    default: return plain;
  }
}

Reference decode(std::span<const Relocation> relocations, size_t index, Bytes code, const Reach& reach) {
  const Relocation& relocation = relocations[index];
  const u32 type = relocation.type;
  if (!is_known(kTypes, type)) return kUnknownType;
  const Reference plain{.formula = kTypes[type].formula, .addend = relocation.addend};
  if (plain.formula.term == Term::got_address && reach.direct && plain.addend == kPcBias)
    return relax_got_load(plain, type, {code, relocation.offset}, reach);
  if (type == R_X86_64_PC32 && is_branch_to_import({code, relocation.offset}, reach))
    return {.formula = kTypes[R_X86_64_PLT32].formula, .addend = plain.addend};
  if (reach.executable && (is_thread_local(plain.formula.term) || type == R_X86_64_TLSDESC_CALL)) {
    return relax_thread_local(plain, type, {code, relocation.offset}, reach);
  }
  return plain;
}

// The assembler needs no relocation for `lea function(%rip)` within one section.
void remove_landing_pads(MutableBytes code, std::set<u64> functions) {
  for (u64 at = 0; at + 6 <= code.size(); at++) {
    if (code[at] == kLoadAddress && (code[at + 1] & 0xc7) == 0x05) functions.erase(at + 6 + load<i32>(&code[at + 2]));
  }
  for (const u64 start : functions) {
    if (CodeAround(code, start).has(0, {0xf3, 0x0f, 0x1e, 0xfa})) put_code(&code[start], {0x0f, 0x1f, 0x40, 0x00});
  }
}

constexpr Arch kArch{
    .name = "x86-64",
    .emulation = "elf_x86_64",
    .format = "elf64-x86-64",
    .script_name = "i386",
    .processors = "@(x86_64|amd64)",
    .library_path =
        "/usr/local/lib/x86_64-linux-gnu:/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:"
        "/usr/local/lib64:/lib64:/usr/lib64:/usr/local/lib:/lib:/usr/lib",
    .elf_machine = EM_X86_64,
    .elf_class = ElfClass(true),
    .interpreter = "/lib64/ld-linux-x86-64.so.2",
    .image_base = 0x400000,
    .dynamic = {.word = R_X86_64_64,
                .relative = R_X86_64_RELATIVE,
                .indirect = R_X86_64_IRELATIVE,
                .copy = R_X86_64_COPY,
                .got_entry = R_X86_64_GLOB_DAT,
                .plt_entry = R_X86_64_JUMP_SLOT,
                .module = R_X86_64_DTPMOD64,
                .module_offset = R_X86_64_DTPOFF64,
                .thread_offset = R_X86_64_TPOFF64,
                .negated_thread_offset = R_X86_64_NONE,
                .descriptor = R_X86_64_TLSDESC},
    .loader_versions = {.descriptors = "GLIBC_ABI_GNU2_TLS", .marked_plt = "GLIBC_2.36"},
    .large_flag = kSectionLarge,
    .large_common = kLargeCommon,
    .trap = "\xcc",
    .nop = "\x90",
    .return_address_register = 16,
    .thread_pointer = thread_pointer_behind,
    .read_addend = nullptr,
    .relocation_name = [](u32 type) { return name_among(kTypes, "R_X86_64_", type); },
    .decode = decode,
    .plain_formulas = kPlainFormulas,
    .property_types = kX86Properties,
    .force_protections = force_x86_protections,
    .missing_mark = missing_x86_mark,
    .direct_branch = x86_direct_branch<Field::signed32>,
    .plt_shape = x86_64::plt_shape,
    .write_plt_header = x86_64::write_plt_header,
    .write_plt_entry = x86_64::write_plt_entry,
    .plt_tags = x86_64::plt_tags,
    .instruction_levels = x86_instruction_levels,
    .sframe_abi = {.id = 3, .return_address_offset = -8},
    .plt_unwinding = x86_64::plt_unwinding,
    .enlarge_stack_check = enlarge_x86_64_stack_check,
    .remove_landing_pads = remove_landing_pads,
};

}  // namespace

const Arch& x86_64_arch() { return kArch; }

}  // namespace reweld

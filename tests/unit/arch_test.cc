#include "reweld/arch/arch.h"

#include "hex_text.h"
#include "tiny_link.h"

using namespace reweld;

namespace {

constexpr Reach kOwnSymbol{.direct = true, .executable = true, .in_code = true};
constexpr Reach kImported{.preemptible = true, .executable = true, .in_code = true};
constexpr Reach kFromLibrary{.preemptible = true, .position_independent = true, .in_code = true};

// What becomes of `code`, in which "@" marks the relocation's offset. The field is shown as its formula, with S for the
// symbol, P for the place, and the assembler's names for the rest.
std::string relaxed(const Arch& arch, u32 type, i64 addend, std::string_view code, Reach reach) {
  const u64 offset = code.find('@') / 3;
  const std::string before = from_hex(std::string(code).erase(code.find('@'), 1));
  std::vector<u8> bytes(before.begin(), before.end());
  const Reference reference = arch.decode(std::array{Relocation{offset, type, 1, addend}}, 0, bytes, reach);
  if (reference.fault != Reference::Fault::none)
    return std::array{"", "unknown type", "unexpected code", "needs a register"}[index_of(reference.fault)];
  reference.relax(&bytes[offset]);
  std::string text = to_hex(bytes);
  if (const auto [term, base, field] = reference.formula; field != Field::none) {
    const std::array terms{"S",      "plt", "size",     "GOT",       "tpoff", "-tpoff",
                           "dtpoff", "got", "gottpoff", "got-tpoff", "tlsgd"};
    text.replace(3 * (offset + reference.shift), 3 * size_of(field) - 1,
                 concat('[', terms.at(index_of(term)), reference.addend != 0 ? concat(reference.addend) : "",
                        std::array{"", "-P", "-GOT"}[index_of(base)], ']'));
  }
  return reference.absorbs_next ? text + ", no call" : text;
}

std::string on_x86_64(u32 type, std::string_view code, Reach reach = kOwnSymbol) {
  return relaxed(x86_64_arch(), type, -4, code, reach);
}
std::string on_i386(u32 type, std::string_view code, Reach reach = kOwnSymbol) {
  return relaxed(i386_arch(), type, 0, code, reach);
}

// The third entry of a .plt at 0x1000, with .plt.sec at 0x2000 and .got.plt at 0x3000.
struct ThirdPltEntry {
  ThirdPltEntry(const Arch& arch, bool position_independent, bool ibt) {
    const PltEntry plt{0x1000,
                       0x1030,
                       ibt ? 0x2020U : 0x1030U,
                       0x3000,
                       0x3000 + 5 * arch.elf_class.word_size(),
                       2,
                       position_independent,
                       ibt};
    arch.write_plt_header(header.data(), plt);
    unbound = arch.write_plt_entry(entry.data(), ibt ? call_entry.data() : nullptr, plt);
  }
  std::array<u8, 16> header{}, entry{}, call_entry{};
  u64 unbound = 0;
};

// The note of an output whose two objects have these values for one type of property.
std::vector<u32> merged_property(u32 type, std::optional<u32> first, std::optional<u32> second) {
  const PropertyTypes types = x86_64_arch().property_types;
  const size_t position = std::ranges::find(types, type, &PropertyType::type) - types.begin();
  GnuProperties output, other;
  if (first) output.add(position, *first);
  if (second) other.add(position, *second);
  output.merge(types, other);
  return output.encode(types, ElfClass(true));
}

}  // namespace

TEST_CASE("a relocation's field takes the range that the psABI gives it") {
  auto takes_just = [](u32 type, i64 lowest, i64 highest) {
    const FieldRange range = range_of(x86_64_arch().plain_formulas[type].field);
    return range.holds(lowest) && range.holds(highest) && !range.holds(lowest - 1) && !range.holds(highest + 1);
  };
  CHECK(takes_just(R_X86_64_32, 0, 0xffffffff));
  CHECK(takes_just(R_X86_64_32S, -0x80000000L, 0x7fffffff));
  CHECK(takes_just(R_X86_64_PC32, -0x80000000L, 0x7fffffff));
  CHECK(takes_just(R_X86_64_PC8, -128, 127));
  CHECK(range_of(i386_arch().plain_formulas[R_386_PC32].field).holds(0xf0000000));
}

TEST_CASE("a store writes its field's bytes only, lowest first, and reports an overflow") {
  std::array<u8, 8> bytes{};
  CHECK(store_field(&bytes[4], Field::any16, 0x1234));
  CHECK(store_field(&bytes[0], Field::signed32, -2));
  CHECK(to_hex(bytes) == "fe ff ff ff 34 12 00 00");
  CHECK_FALSE(store_field(bytes.data(), Field::unsigned32, -2));
}

TEST_CASE("x86-64 reaches a symbol of its own without the GOT") {
  CHECK(on_x86_64(R_X86_64_REX_GOTPCRELX, "48 8b 05 @00 00 00 00") == "48 8d 05 [S-4-P]");
  CHECK(on_x86_64(R_X86_64_GOTPCRELX, "ff 15 @00 00 00 00") == "67 e8 [S-4-P]");
  CHECK(on_x86_64(R_X86_64_GOTPCRELX, "ff 25 @00 00 00 00") == "90 e9 [S-4-P]");  // GNU ld has the no-op last.
}

TEST_CASE("x86-64 keeps the GOT for an import, an unmarked load, and half an entry") {
  CHECK(on_x86_64(R_X86_64_REX_GOTPCRELX, "48 8b 05 @00 00 00 00", kImported) == "48 8b 05 [got-4-P]");
  CHECK(on_x86_64(R_X86_64_GOTPCREL, "ff 15 @00 00 00 00") == "ff 15 [got-4-P]");
  CHECK(relaxed(x86_64_arch(), R_X86_64_GOTPCRELX, 0, "8b 05 @00 00 00 00", kOwnSymbol) == "8b 05 [got-P]");
}

TEST_CASE("x86-64 relaxes general dynamic in executables only") {
  const char* code = "66 48 8d 3d @00 00 00 00 66 66 48 e8 00 00 00 00";
  CHECK(on_x86_64(R_X86_64_TLSGD, code) == "64 48 8b 04 25 00 00 00 00 48 8d 80 [tpoff], no call");
  CHECK(on_x86_64(R_X86_64_TLSGD, code, kImported) == "64 48 8b 04 25 00 00 00 00 48 03 05 [gottpoff-4-P], no call");
  CHECK(on_x86_64(R_X86_64_TLSGD, code, kFromLibrary) == "66 48 8d 3d [tlsgd-4-P] 66 66 48 e8 00 00 00 00");
}

TEST_CASE("x86-64 relaxes local dynamic to a load of the thread pointer") {
  // The psABI pads with prefixes before the load; a no-op behind it does the same.
  CHECK(on_x86_64(R_X86_64_TLSLD, "48 8d 3d @00 00 00 00 e8 00 00 00 00") ==
        "64 48 8b 04 25 00 00 00 00 66 66 90, no call");
  CHECK(relaxed(x86_64_arch(), R_X86_64_DTPOFF32, 0, "8b 80 @00 00 00 00", kOwnSymbol) == "8b 80 [tpoff]");
}

TEST_CASE("x86-64 relaxes initial exec and descriptors, and keeps their register") {
  CHECK(on_x86_64(R_X86_64_GOTTPOFF, "48 8b 0d @00 00 00 00") == "48 c7 c1 [tpoff]");
  CHECK(on_x86_64(R_X86_64_GOTTPOFF, "4c 03 25 @00 00 00 00") == "49 81 c4 [tpoff]");
  CHECK(on_x86_64(R_X86_64_GOTPC32_TLSDESC, "48 8d 05 @00 00 00 00") == "48 c7 c0 [tpoff]");
  CHECK(on_x86_64(R_X86_64_GOTPC32_TLSDESC, "48 8d 05 @00 00 00 00", kImported) == "48 8b 05 [gottpoff-4-P]");
  CHECK(on_x86_64(R_X86_64_TLSDESC_CALL, "@ff 10") == "66 90");
}

TEST_CASE("i386 reaches a symbol of its own without the GOT") {
  CHECK(on_i386(R_386_GOT32X, "8b 83 @00 00 00 00") == "8d 83 [S-GOT]");
  CHECK(on_i386(R_386_GOT32X, "ff 93 @00 00 00 00") == "67 e8 [S-4-P]");
  CHECK(on_i386(R_386_GOT32X, "8b 83 @00 00 00 00", kImported) == "8b 83 [got-GOT]");
}

TEST_CASE("i386 loads from the GOT without a base register only at a fixed address") {
  CHECK(on_i386(R_386_GOT32X, "8b 05 @00 00 00 00", kImported) == "8b 05 [got]");
  CHECK(on_i386(R_386_GOT32X, "8b 05 @00 00 00 00", kFromLibrary) == "needs a register");
}

TEST_CASE("i386 relaxes every thread-local model in an executable") {
  const char* general = "8d 04 1d @00 00 00 00 e8 00 00 00 00";
  CHECK(on_i386(R_386_TLS_GD, general) == "65 a1 00 00 00 00 8d 80 [tpoff], no call");
  CHECK(on_i386(R_386_TLS_GD, general, kImported) == "65 a1 00 00 00 00 03 83 [gottpoff-GOT], no call");
  CHECK(on_i386(R_386_TLS_LDM, "8d 83 @00 00 00 00 e8 00 00 00 00") == "65 a1 00 00 00 00 66 66 66 66 90, no call");
  CHECK(on_i386(R_386_TLS_IE, "a1 @00 00 00 00") == "b8 [tpoff]");
  CHECK(on_i386(R_386_TLS_GOTIE, "03 8b @00 00 00 00") == "81 c1 [tpoff]");
  CHECK(on_i386(R_386_TLS_IE_32, "2b 8b @00 00 00 00") == "81 e9 [-tpoff]");
  CHECK(on_i386(R_386_TLS_GOTDESC, "8d 83 @00 00 00 00") == "8d 05 [tpoff]");
}

TEST_CASE("code that is not the psABI's sequence, or is cut short, is refused") {
  CHECK(on_x86_64(R_X86_64_TLSGD, "66 48 8d 35 @00 00 00 00 66 66 48 e8 00 00 00 00") == "unexpected code");
  CHECK(on_x86_64(R_X86_64_TLSGD, "66 48 8d 3d @00 00 00 00 66 66 48 e8 00 00 00") == "unexpected code");
  CHECK(on_x86_64(R_X86_64_TLSLD, "@00 00 00 00 e8 00 00 00 00") == "unexpected code");
  CHECK(on_x86_64(R_X86_64_TLSDESC_CALL, "@ff d0") == "unexpected code");
  CHECK(on_i386(R_386_TLS_GD, "8d 83 @00 00 00 00 e8 00 00 00 00 c3") == "unexpected code");
  CHECK(on_x86_64(200, "@00 00 00 00") == "unknown type");
}

TEST_CASE("an x86-64 PLT entry jumps through its slot, which first leads back to its push") {
  const ThirdPltEntry plt(x86_64_arch(), true, false);
  CHECK(to_hex(plt.header) == "ff 35 02 20 00 00 ff 25 04 20 00 00 0f 1f 40 00");
  CHECK(to_hex(plt.entry) == "ff 25 f2 1f 00 00 68 02 00 00 00 e9 c0 ff ff ff");
  CHECK(plt.unbound == 0x1036);
}

TEST_CASE("an i386 PLT entry uses %ebx if position-independent, and pushes its relocation's offset") {
  const ThirdPltEntry plt(i386_arch(), true, false);
  CHECK(to_hex(Bytes(plt.header).first(12)) == "ff b3 04 00 00 00 ff a3 08 00 00 00");
  CHECK(to_hex(plt.entry) == "ff a3 14 00 00 00 68 10 00 00 00 e9 c0 ff ff ff");
  CHECK(to_hex(ThirdPltEntry(i386_arch(), false, false).entry) == "ff 25 14 30 00 00 68 10 00 00 00 e9 c0 ff ff ff");
}

TEST_CASE("with IBT a PLT entry has two halves that each begin with endbr") {
  const ThirdPltEntry wide(x86_64_arch(), true, true), narrow(i386_arch(), true, true);
  CHECK(to_hex(wide.entry) == "f3 0f 1e fa 68 02 00 00 00 e9 c2 ff ff ff 66 90");
  CHECK(to_hex(wide.call_entry) == "f3 0f 1e fa ff 25 fe 0f 00 00 66 0f 1f 44 00 00");
  CHECK(to_hex(Bytes(narrow.entry).first(14)) == "f3 0f 1e fb 68 10 00 00 00 e9 c2 ff ff ff");
  CHECK(to_hex(Bytes(narrow.call_entry).first(10)) == "f3 0f 1e fb ff a3 14 00 00 00");
  CHECK((wide.unbound == 0x1030 && narrow.unbound == 0x1030));
}

TEST_CASE("the thread pointer stands at the aligned end of the block") {
  for (const Arch* arch : {&x86_64_arch(), &i386_arch()})
    CHECK(raw(arch->thread_pointer({Address{0x1000}, 0x24}, 32)) == 0x1040);
}

TEST_CASE("properties merge by the range that their type is in") {
  using Words = std::vector<u32>;
  constexpr u32 kAnd = 0xc0000002, kOr = 0xc0008002, kOrAnd = 0xc0010002;
  CHECK(merged_property(kAnd, 3, 1) == Words{kAnd, 4, 1, 0});
  CHECK(merged_property(kAnd, 3, {}).empty());
  CHECK(merged_property(kOr, {}, 2) == Words{kOr, 4, 2, 0});
  CHECK(merged_property(kOrAnd, 1, 2) == Words{kOrAnd, 4, 3, 0});
  CHECK(merged_property(kOrAnd, 0, 0) == Words{kOrAnd, 4, 0, 0});
  CHECK(merged_property(kOrAnd, 1, {}).empty());
}

TEST_CASE("a file is for a target only in that target's class and byte order") {
  std::vector<u8> file = assemble({});
  CHECK(elf_machine_of(file) == EM_X86_64);
  CHECK(elf_machine_of(Bytes(file).first(19)) == 0);
  CHECK(elf_machine_of(ObjectBuilder(ElfClass(false), EM_386).finish()) == EM_386);
  CHECK(elf_machine_of(ObjectBuilder(ElfClass(false), EM_X86_64).finish()) == 0);  // x32
  CHECK(elf_machine_of(ObjectBuilder(ElfClass(true), EM_SPARCV9).finish()) == 0);
  file[EI_DATA] = ELFDATA2MSB;
  CHECK(elf_machine_of(file) == 0);
}

// The bytes are those that GNU as and ld 2.46 write.
TEST_CASE("x86-64 relaxes APX code, and keeps its registers") {
  constexpr u32 kGotLoad4 = 43, kInitialExec4 = 44, kDescriptor4 = 45, kGotLoad6 = 49, kInitialExec6 = 50;
  CHECK(on_x86_64(kGotLoad4, "d5 48 8b 0d @00 00 00 00") == "d5 48 8d 0d [S-4-P]");  // %r17
  CHECK(on_x86_64(kGotLoad4, "d5 48 8b 0d @00 00 00 00", kImported) == "d5 48 8b 0d [got-4-P]");
  CHECK(on_x86_64(kGotLoad6, "62 e4 bc 18 03 0d @00 00 00 00") == "62 e4 bc 18 03 0d [got-4-P]");
  CHECK(on_x86_64(kInitialExec4, "d5 48 8b 0d @00 00 00 00") == "d5 18 c7 c1 [tpoff]");
  CHECK(on_x86_64(kInitialExec4, "d5 4c 03 3d @00 00 00 00") == "d5 19 81 c7 [tpoff]");  // %r31
  CHECK(on_x86_64(kInitialExec4, "d5 48 8b 0d @00 00 00 00", kImported) == "d5 48 8b 0d [gottpoff-4-P]");
  // add %r25, slot, %r18 and {nf} add slot, %rcx
  CHECK(on_x86_64(kInitialExec6, "62 64 ec 10 01 0d @00 00 00 00") == "62 dc ec 10 81 c1 [tpoff]");
  CHECK(on_x86_64(kInitialExec6, "62 f4 fc 0c 03 0d @00 00 00 00") == "62 f4 fc 0c 81 c1 [tpoff]");
  CHECK(on_x86_64(kDescriptor4, "d5 48 8d 1d @00 00 00 00") == "d5 18 c7 c3 [tpoff]");
  CHECK(on_x86_64(kDescriptor4, "d5 48 8d 1d @00 00 00 00", kImported) == "d5 48 8b 1d [gottpoff-4-P]");
  CHECK(on_x86_64(kDescriptor4, "d5 48 8b 1d @00 00 00 00") == "unexpected code");
}

TEST_CASE("x86-64 leaves APX code that it cannot relax") {
  CHECK(on_x86_64(47, "48 0f 38 8b 0d @00 00 00 00") == "48 0f 38 8b 0d [gottpoff-4-P]");        // movrs
  CHECK(on_x86_64(50, "62 f4 fc 0c 01 0d @00 00 00 00") == "62 f4 fc 0c 01 0d [gottpoff-4-P]");  // It writes the slot.
  CHECK(on_x86_64(R_X86_64_GOTTPOFF, "d5 48 8b 05 @00 00 00 00") == "d5 48 8b 05 [gottpoff-4-P]");  // From clang 19.
}

#include "reweld/render/render.h"

#include "hex_text.h"
#include "tiny_link.h"

using namespace reweld;

namespace {

std::string filled_with(Filler filler, u64 size) {
  const TinyLink link(std::vector<TinyObject>(1));
  std::vector<u8> bytes(size);
  fill(*link.program, link.layout(), {{.filler = filler}}, bytes);
  return to_hex(bytes);
}

// A DWARF 4 unit of `size` bytes that has a header and nothing else.
std::string unit_of_size(u32 size) {
  std::string unit = concat(as_text(bytes_of(size - 4)), from_hex("04 00 00 00 00 00 08"));
  unit.resize(size);
  return unit;
}

// The section after a patch in which the first of two objects has shrunk its part.
std::string after_shrinking(SectionId id, const char* name, const std::string& large, const std::string& small) {
  const TinyObject other{{name, 0, small}, {".data", kDataFlags}};
  const TinyLink before({{{name, 0, large}}, other});
  const TinyLink after({{{name, 0, small}}, other}, &before);
  return after.text_in(after[id]);
}

}  // namespace

TEST_CASE("gaps in code trap, unless the code runs through them") {
  CHECK(filled_with(Filler::traps, 3) == "cc cc cc");
  CHECK(filled_with(Filler::nops, 3) == "90 90 90");
}

TEST_CASE("a gap in .eh_frame is one CIE") {
  // Length, id 0, version 1, no augmentation, alignments of 1 and -8, return address in column 16, DW_CFA_nop.
  CHECK(filled_with(Filler::frame, 16) == "0c 00 00 00 00 00 00 00 01 00 01 78 10 00 00 00");
}

TEST_CASE("gaps in tables hold empty RELR bitmaps and absolute file symbols") {
  CHECK(filled_with(Filler::packed_relocation, 16) == "01 00 00 00 00 00 00 00 01 00 00 00 00 00 00 00");
  CHECK(filled_with(Filler::symbol, 24).starts_with("00 00 00 00 04 00 f1 ff 00"));
}

TEST_CASE("a copied FDE points back to its CIE across the records that were dropped") {
  const std::string cie = "08 00 00 00 00 00 00 00 01 00 01 78";
  const std::vector<u8> file =
      assemble({{".eh_frame", SHF_ALLOC,
                 from_hex(cie + " 08 00 00 00 10 00 00 00 aa aa aa aa 08 00 00 00 1c 00 00 00 bb bb bb bb")}});
  OpenInput input{.object = std::make_unique<ObjectFile>("frames.o", file)};
  input.object->load_contents(nullptr);
  read_frame_records(*input.object, 1, input.frames);
  std::array<u8, 24> copy{};
  std::vector<u32> offsets;
  copy_frames(input, std::array{0U, 2U}, copy.data(), [&](const FrameRecord&, u32 at) { offsets.push_back(at); });
  CHECK(to_hex(copy) == cie + " 08 00 00 00 10 00 00 00 bb bb bb bb");
  CHECK(offsets == std::vector<u32>{0, 12});
}

TEST_CASE("formulas evaluate as the psABI defines them") {
  TinyLink link("-static", {{{".tdata", kDataFlags | SHF_TLS, std::string(20, 'x'), "", "", SHT_PROGBITS, 16}}});
  link.placement.layout[SectionId::plt_got].address = Address{0x3000};
  const Evaluator evaluator(*link.program, link.layout());
  auto value = [&](Term term, Base base, const Target& target) {
    return static_cast<i64>(evaluator.evaluate({term, base}, target, 4, Address{0x100}));
  };
  const Target function{Address{0x5000}, Address{0x1010}, Address{0x2ff0}, 40, Role::got_address};
  CHECK(value(Term::address, Base::place, function) == 0x5000 + 4 - 0x100);
  CHECK(value(Term::plt, Base::place, function) == 0x1010 + 4 - 0x100);
  CHECK(value(Term::got_address, Base::got, function) == 0x2ff0 + 4 - 0x3000);
  CHECK(value(Term::got_base, Base::place, function) == 0x3000 + 4 - 0x100);
  CHECK(value(Term::size, Base::zero, function) == 40 + 4);
  const Target variable{link[SectionId::tdata].address + 8};
  CHECK(value(Term::module_offset, Base::zero, variable) == 8 + 4);
  CHECK(value(Term::thread_offset, Base::zero, variable) == 8 + 4 - 32);
  CHECK(value(Term::negated_thread_offset, Base::zero, variable) == 32 - 8 + 4);
}

TEST_CASE("a site keeps its formula, and has no section if its offset or addend does not fit") {
  auto site = [](u64 offset, i64 addend) {
    return Site::of({}, SectionId::text, SectionOffset{offset}, {Term::size, Base::got, Field::wrapping64}, addend);
  };
  const Site largest = site(UINT32_MAX, INT32_MIN);
  CHECK((largest.section == SectionId::text && raw(*largest.offset) == UINT32_MAX && largest.addend == INT32_MIN));
  CHECK((largest.formula().base == Base::got && largest.formula().field == Field::wrapping64));
  for (const Site unfit : {site(u64{1} << 32, 0), site(0, i64{1} << 31)})
    CHECK((unfit.section == SectionId::none && unfit.formula().term == Term::size));
}

TEST_CASE("a staged image lists its writes in order, and joins those that adjoin") {
  Image image = Image::staged();
  image.put(FileOffset{100}, as_bytes("ab"));
  image.put(FileOffset{102}, as_bytes("c"));
  image.put(FileOffset{7}, {});
  image.region(FileOffset{101}, kMiB);
  REQUIRE(image.writes().size() == 2);
  CHECK((image.writes()[0].offset == 100 && as_text(image.writes()[0].bytes) == "abc"));
  CHECK((image.writes()[1].offset == 101 && as_text(image.writes()[1].bytes) == std::string(kMiB, 0)));
}

TEST_CASE("a gap in .debug_info is a unit of its own") {
  const std::string info = after_shrinking(SectionId::debug_info, ".debug_info", unit_of_size(64), unit_of_size(24));
  CHECK(info.substr(0, 30) == unit_of_size(24) + from_hex("24 00 00 00 04 00"));
  CHECK(info.substr(63) == '\0' + unit_of_size(24));
}

TEST_CASE("a gap in .debug_line lengthens the program before it with DW_LNS_set_basic_block") {
  CHECK(after_shrinking(SectionId::debug_line, ".debug_line", unit_of_size(30), unit_of_size(24)) ==
        unit_of_size(30).substr(0, 24) + std::string(6, 7) + unit_of_size(24));
}

TEST_CASE("a gap in .debug_ranges lengthens the list before it with a choice of base address") {
  const std::string range(16, 1), end(16, 0), base = std::string(8, '\xff') + std::string(8, 0);
  CHECK(after_shrinking(SectionId::debug_ranges, ".debug_ranges", range + range + end, range + end) ==
        range + base + end + range + end);
}

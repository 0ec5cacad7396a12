#include "reweld/layout/contents.h"
#include "reweld/layout/segments.h"
#include "reweld/layout/steps.h"
#include "reweld/resolve/assignments.h"
#include "tiny_link.h"

using namespace reweld;

namespace {

SectionId output_for(const TinySection& section) {
  const std::vector<u8> file = assemble({section});
  ObjectFile object("tiny.o", file);
  object.load_contents(nullptr);
  return default_output_of(object, 1);
}

TinySection zeros_named(const char* name, u64 flags = kDataFlags) {
  return {.name = name, .flags = flags, .type = SHT_NOBITS};
}

OutputSection loaded_at(u64 address, u64 flags, u32 type = SHT_PROGBITS) {
  return {{.type = type,
           .flags = flags,
           .address = Address{address},
           .load_address = Address{address},
           .size = 16,
           .capacity = 16}};
}

bool share_a_load(OutputSection first, OutputSection second,
                  const Options& options = {.section_starts = {{".text", 0}}}) {
  return group_into_loads(options, {&first, &second}).size() == 1;
}

std::vector<ProgramHeader> segments_of(const TinyLink& link, u32 type) {
  std::vector<ProgramHeader> headers = program_headers(*link.program, link.layout());
  std::erase_if(headers, [&](const ProgramHeader& header) { return header.type != type; });
  return headers;
}

TinyObject usual_sections() {
  return {{".text", kCodeFlags},
          {".rodata", SHF_ALLOC},
          {".tdata", kDataFlags | SHF_TLS},
          zeros_named(".tbss", kDataFlags | SHF_TLS),
          {".data.rel.ro", kDataFlags},
          {".data", kDataFlags, "12345678", "variable"},
          zeros_named(".bss")};
}

std::vector<u64> packed_words(const std::vector<SectionPlace>& places, u64 word_size) {
  std::vector<u64> words;
  encode_packed_relocations(places, word_size, [&](u32 /*section*/, u64 word) { words.push_back(word); });
  return words;
}

}  // namespace

TEST_CASE("an input section goes where GNU ld's default script sends it") {
  CHECK(output_for({".text.hot.f", kCodeFlags}) == SectionId::text);
  CHECK(output_for({".gnu.linkonce.r.f", SHF_ALLOC}) == SectionId::rodata);
  CHECK(output_for({".data.rel.ro.local", kDataFlags}) == SectionId::relro_data);
  CHECK(output_for({".data.rel.local", kDataFlags}) == SectionId::data);
  CHECK(output_for({.name = ".ctors.00100", .flags = kDataFlags, .target = "constructor"}) == SectionId::init_array);
  CHECK(output_for(zeros_named(".tbss.x", kDataFlags | SHF_TLS)) == SectionId::tbss);
  CHECK(output_for({".textual", kCodeFlags}) == SectionId::none);
}

TEST_CASE("an orphan lies among its own kind") {
  const TinyLink link("-static", {{{"remarks"},
                                   zeros_named("zeros"),
                                   {"variables", kDataFlags},
                                   {"constants", SHF_ALLOC},
                                   {"code", kCodeFlags},
                                   {.name = "note", .flags = SHF_ALLOC, .type = SHT_NOTE}}});
  std::string order;
  for (const SectionId id : default_order(link.layout())) {
    if (id >= SectionId::first_named || id == SectionId::text || id == SectionId::rodata || id == SectionId::data)
      order += link[id].name + ' ';
  }
  CHECK(order == "note .text code .rodata constants .data variables zeros remarks ");
}

TEST_CASE("sections of other permissions share a segment only if they share a page") {
  CHECK(share_a_load(loaded_at(0x1000, kCodeFlags), loaded_at(0x1010, kDataFlags)));
  CHECK(share_a_load(loaded_at(0x1000, kCodeFlags), loaded_at(0x2000, kCodeFlags)));
  CHECK_FALSE(share_a_load(loaded_at(0x1000, kCodeFlags), loaded_at(0x2000, kDataFlags)));
}

TEST_CASE("a segment ends at an unused page, behind zeros, and where the load address jumps") {
  const OutputSection first = loaded_at(0x1000, kDataFlags);
  OutputSection copied = loaded_at(0x1010, kDataFlags);
  copied.load_address += 0x100;
  CHECK_FALSE(share_a_load(first, copied));
  CHECK_FALSE(share_a_load(first, loaded_at(0x3000, kDataFlags)));
  CHECK(share_a_load(first, loaded_at(0x3000, kDataFlags), {}));  // In the default layout that is only alignment.
  CHECK_FALSE(share_a_load(loaded_at(0x1000, kDataFlags, SHT_NOBITS), loaded_at(0x2000, kDataFlags)));
}

TEST_CASE("program headers begin with PHDR and INTERP, and loads ascend at their offsets within a page") {
  const TinyLink link("-pie --dynamic-linker=/ld.so", {usual_sections()});
  const std::vector<ProgramHeader> headers = program_headers(*link.program, link.layout()),
                                   loads = segments_of(link, PT_LOAD);
  CHECK((headers.at(0).type == PT_PHDR && headers.at(1).type == PT_INTERP));
  CHECK(headers[0].file_size == headers.size() * sizeof(Elf64_Phdr));
  CHECK(std::ranges::is_sorted(loads, {}, &ProgramHeader::address));
  for (const ProgramHeader& load : loads) CHECK(load.address % 4096 == load.offset % 4096);
  CHECK(loads.back().memory_size - loads.back().file_size == 8);
  CHECK(segments_of(link, PT_GNU_STACK).at(0).flags == (PF_R | PF_W));
  const ProgramHeader block = segments_of(link, PT_TLS).at(0);
  CHECK((block.file_size == 8 && block.memory_size == 16));
}

TEST_CASE("RELRO covers what only the loader writes, and ends with a page before .data") {
  const TinyLink link("-pie -zrelro", {usual_sections()});
  const ProgramHeader relro = segments_of(link, PT_GNU_RELRO).at(0);
  const Address end{relro.address + relro.memory_size};
  for (const SectionId id : {SectionId::tdata, SectionId::relro_data, SectionId::dynamic})
    CHECK((raw(link[id].address) >= relro.address && link[id].address + link[id].size <= end));
  CHECK((is_aligned(end, 4096) && end <= link[SectionId::data].address));
  CHECK(segments_of(TinyLink("-pie -znorelro", {usual_sections()}), PT_GNU_RELRO).empty());
}

TEST_CASE("a script may read a symbol or a size that it sets further on") {
  const TinyLink link("-static", {{{".text", kCodeFlags}, {".data", kDataFlags, "123"}}},
                      "SECTIONS { early = late + SIZEOF(.data); . = 0x10000; .text : { *(.text) }"
                      "  . = ALIGN(0x1000); .data : { *(.data) } late = .; }");
  CHECK(link.address_of("late") == 0x11003);
  CHECK(link.address_of("early") == 0x11006);
}

TEST_CASE("a script whose value never settles is an error") {
  check_fails("do not settle", [] {
    const TinyLink link("-static", {{{".text", kCodeFlags}}},
                        "SECTIONS { .text : { *(.text) . += size; } size = SIZEOF(.text); }");
  });
}

TEST_CASE("an assignment sees this pass's values behind it, and the last pass's ahead") {
  const TinyLink link("-static", {usual_sections()},
                      "ahead = one + 1; one = 1; behind = one + 2; PROVIDE(unused = 4);");
  AssignmentEvaluator evaluator(*link.program, *link.program->options.layout_script);
  evaluator.assign_all();
  CHECK(evaluator.symbols.at("behind").value.value == 3);
  evaluator.assign_all();
  CHECK(evaluator.symbols.at("ahead").value.value == 2);
  CHECK_FALSE(evaluator.symbols.contains("unused"));
}

TEST_CASE("an alias takes its symbol's type and is not absolute, unlike a number") {
  const TinyLink link("-static --defsym=alias=variable --defsym=number=7", {usual_sections()});
  AssignmentEvaluator evaluator(*link.program, *link.program->options.layout_script);
  evaluator.assign_all();
  const AssignmentEvaluator::Assigned alias = evaluator.symbols.at("alias"), number = evaluator.symbols.at("number");
  CHECK((alias.value.is_relative() && alias.source.type == STT_OBJECT));
  CHECK((!number.value.is_relative() && number.source.type == STT_NOTYPE));
}

TEST_CASE("a RELR bitmap covers the 63 or 31 words behind an address, within one section") {
  using Words = std::vector<u64>;
  CHECK(packed_words({{1, 16}, {1, 24}, {1, 40}}, 8) == Words{16, 0b1011});
  CHECK(packed_words({{1, 0}, {1, 504}, {1, 512}}, 8) == Words{0, (u64{1} << 63) + 1, 0b11});
  CHECK(packed_words({{1, 0}, {1, 124}, {1, 128}}, 4) == Words{0, 0x80000001, 0b11});
  CHECK(packed_words({{1, 0}, {1, 512}, {2, 520}}, 8) == Words{0, 512, 520});
}

TEST_CASE("only a padded layout has reserves, and none reaches into the next section") {
  const TinyLink compact("-static", {usual_sections()}), padded(std::vector<TinyObject>{usual_sections()});
  Address end{};
  for (const SectionId id :
       {SectionId::text, SectionId::rodata, SectionId::relro_data, SectionId::data, SectionId::bss}) {
    CHECK(compact[id].capacity == 8);
    CHECK(padded[id].capacity > padded[id].size);
    CHECK(padded[id].address >= std::exchange(end, padded[id].address + padded[id].capacity));
  }
}

TEST_CASE("reserves and slack come in sizes that their fillers can cover") {
  const OutputSection relocations{
      {.flags = SHF_ALLOC, .entry_size = 24, .filler = Filler::relocation, .size = 240'024}};
  CHECK(capacity_for(relocations, SectionId::plt_relocations, 1) % 24 == 0);
  CHECK(slack_for({.size = 48}, {24, 24}, true) % 24 == 0);
  CHECK(slack_for({.size = 48, .output = SectionId::tdata}, {}, true) == 0);
}

#include "reweld/patch/patch.h"

#include <deque>
#include <random>

#include "tiny_link.h"

using namespace reweld;

namespace {

TinyObject function_of(const char* name, u64 size, u64 alignment = 1) {
  return {{".text", kCodeFlags, std::string(size, 'x'), name, "", SHT_PROGBITS, alignment}};
}

// Why a patch from one object to the other gives up.
std::string why_not_patched(const TinyObject& old_object, const TinyObject& new_object) try {
  const TinyLink before(std::vector<TinyObject>{old_object});
  const TinyLink after({new_object}, &before);
  return "patched";
} catch (const GiveUp& give_up) {
  return give_up.reason;
}

}  // namespace

TEST_CASE("a section that grows within its slack keeps its slot, and its neighbour stays closed") {
  const TinyLink before({function_of("f", 100), function_of("g", 100)});
  const TinyLink after({function_of("f", 108), function_of("g", 100)}, &before);
  CHECK(after.address_of("f") == before.address_of("f"));
  CHECK(after.address_of("g") == before.address_of("g"));
  CHECK(after.program->find_open(after.program->symbols[after.symbol("g")].winner) == nullptr);
}

TEST_CASE("a section that outgrows its slot moves, leaves traps, and its users follow") {
  const TinyObject user{{".text", kCodeFlags, "x", "g"}, {".data", kDataFlags, "12345678", "", "f"}};
  const TinyLink before({function_of("f", 100), user});
  const TinyLink after({function_of("f", 1000), user}, &before);
  CHECK(after.address_of("f") > after.address_of("g"));
  CHECK(after.text_in(after[SectionId::text]).starts_with(std::string(100, '\xcc')));
  CHECK(load<u64>(after.bytes_in(after[SectionId::data]).data()) == after.address_of("f"));
}

TEST_CASE("a section moves if its slot lacks the alignment that it now needs") {
  const TinyLink before({function_of("f", 1), function_of("g", 1)});
  REQUIRE(before.address_of("g") % 256 != 0);
  CHECK(TinyLink({function_of("f", 1), function_of("g", 1, 256)}, &before).address_of("g") % 256 == 0);
}

TEST_CASE("a removed object's slot is used again, but never one that is kept") {
  const TinyLink first({function_of("f", 500), function_of("g", 500), function_of("h", 8)});
  const TinyLink second({function_of("g", 500), function_of("h", 8)}, &first);
  const TinyLink third({function_of("g", 501), function_of("h", 8), function_of("i", 300), function_of("j", 300)},
                       &second);
  CHECK(third.address_of("i") == first.address_of("f"));
  CHECK(third.address_of("j") > third.address_of("h"));
}

TEST_CASE("the runs of a dense section stay in link order without gaps") {
  const TinyObject last{{"list", kDataFlags, "zz"}};
  const TinyLink before({{{"list", kDataFlags, "a"}}, last});
  const TinyLink after({{{"list", kDataFlags, "aaa"}}, {{"list", kDataFlags, "m"}}, last}, &before);
  CHECK(after.text_in(after["list"]) == "aaamzz");
}

TEST_CASE("a closed run with a symbol in it is opened so that it can move") {
  const TinyObject last{{"list", kDataFlags, "zz", "last"}};
  const TinyLink before({{{"list", kDataFlags, "a"}}, last});
  CHECK(TinyLink({{{"list", kDataFlags, "aaa"}}, last}, &before).address_of("last") == before.address_of("last") + 2);
}

TEST_CASE("a run that outgrows its place in a chain goes to the end") {
  const std::string small(32, 's'), large(64, 'l'), other(32, 'o'), end(16, 0);
  auto ranges = [&](const std::string& pairs) { return TinyObject{{".debug_ranges", 0, pairs + end}}; };
  const TinyLink before({ranges(small), ranges(other)});
  const TinyLink after({ranges(large), ranges(other)}, &before);
  const std::string chain = after.text_in(after[SectionId::debug_ranges]);
  CHECK((chain.starts_with(other) && chain.ends_with(end + large + end)));
}

TEST_CASE("a run that has to move takes the smallest gap that holds it") {
  const std::string end(16, 0);
  auto ranges = [&](char letter, u64 size) {
    return TinyObject{{".debug_ranges", 0, std::string(size, letter) + end}};
  };
  const TinyLink before({ranges('a', 16), ranges('b', 128), ranges('c', 16), ranges('d', 64), ranges('e', 16),
                         ranges('f', 16), ranges('g', 16)});
  const TinyLink after({ranges('a', 16), ranges('c', 16), ranges('e', 16), ranges('f', 64), ranges('g', 16)}, &before);
  const std::string chain = after.text_in(after[SectionId::debug_ranges]);
  CHECK(chain.size() == before[SectionId::debug_ranges].size);
  CHECK(chain.find('f') == before.text_in(before[SectionId::debug_ranges]).find('d'));
}

TEST_CASE("the runs of a chain stay whole however inputs come, go, move and change their size") {
  for (unsigned seed = 0; seed < 40; seed++) {
    std::minstd_rand dice(seed);
    char letter = 'A';
    const auto new_list = [&] { return std::string(16 * (1 + dice() % 12), letter++) + std::string(16, 0); };
    std::vector lists{new_list(), new_list(), new_list(), new_list()};
    std::deque<TinyLink> links;
    for (int step = 0; step < 12; step++) {
      std::vector<TinyObject> objects;
      objects.reserve(lists.size());
      for (const std::string& list : lists) objects.push_back({{".debug_ranges", 0, list}});
      const TinyLink& link = links.emplace_back(objects, links.empty() ? nullptr : &links.back());
      const std::string chain = link.text_in(link[SectionId::debug_ranges]);
      // Filler may take the place of the terminator.
      for (const std::string& list : lists) REQUIRE(chain.find(list.substr(0, list.find('\0'))) != std::string::npos);
      lists.erase(lists.begin() + static_cast<int>(dice() % 2));
      lists[dice() % lists.size()] = new_list();
      lists.insert(lists.begin() + static_cast<int>(dice() % (lists.size() + 1)), new_list());
    }
  }
}

TEST_CASE("a new section is cut from the spare that has its permissions") {
  const TinyLink before(std::vector<TinyObject>(1));
  const TinyLink after({{{"code", kCodeFlags}, {"constants", SHF_ALLOC}, {"variables", kDataFlags}}}, &before);
  for (const auto& [name, id] : {std::pair{"code", SectionId::spare_code},
                                 {"constants", SectionId::spare_constants},
                                 {"variables", SectionId::spare_data}}) {
    CHECK(after[name].address >= before[id].address);
    CHECK(after[name].address + after[name].capacity <= after[id].address);
    CHECK(after[id].address + after[id].capacity == before[id].address + before[id].capacity);
  }
}

TEST_CASE("a section that is not loaded moves to the file's end when it outgrows its reserve") {
  TinyLink link(std::vector<TinyObject>{{{"remarks"}}});
  Layout& layout = link.placement.layout;
  OutputSection& remarks = layout[layout.find("remarks")];
  const u64 old_end = layout.file_size;
  const FileOffset old_offset = remarks.offset;
  remarks.size = remarks.capacity;
  fit_sections(*link.program, layout);
  CHECK(remarks.offset == old_offset);
  remarks.size++;
  fit_sections(*link.program, layout);
  CHECK(raw(remarks.offset) >= old_end);
  CHECK(raw(remarks.offset + remarks.size) <= layout.file_size);
}

TEST_CASE("a patch gives up on what the layout has no room for, and says why") {
  const TinyObject small = function_of("f", 1);
  CHECK(why_not_patched(small, function_of("f", kMiB)) == ".text has used up its reserve");
  CHECK(why_not_patched(small, function_of("f", 1, 8192)) == ".text needs a stricter alignment than it has");
  CHECK(why_not_patched({}, {{"big", kDataFlags, std::string(kMiB, 0)}}) == "there is no room for the new section big");
  CHECK(why_not_patched({}, {{"jit", kDataFlags | kCodeFlags}}) == "the layout has no place for the new section jit");
}

TEST_CASE("a patch gives up when a section gains or loses a permission") {
  const TinyObject constant{{"list", SHF_ALLOC}}, variable{{"list", kDataFlags}};
  CHECK(why_not_patched(constant, variable) == "list needs another type or other permissions");
  CHECK(why_not_patched(variable, constant) == "list needs another type or other permissions");
}

#include <doctest/doctest.h>

#include "reweld/base/files.h"
#include "reweld/report/history.h"
#include "scratch_directory.h"

using namespace reweld;

TEST_CASE("JSON text stays text, whatever its bytes") {
  CHECK(JsonObject().text("a", "\"\\\n\xc3\xab\xff\xed\xa0\x80").line() ==
        "{\"a\": \"\\\"\\\\\\u000a\xc3\xab\\ufffd\\ufffd\\ufffd\\ufffd\"}\n");
  CHECK(JsonObject().decimal("ms", 1.0496).texts("changed", {"a", "b"}).objects("links", {{}, {}}).line() ==
        "{\"ms\": 1.050, \"changed\": [\"a\", \"b\"], \"links\": [{}, {}]}\n");
}

TEST_CASE("a summary names the mode, the reason and the first changed inputs") {
  CHECK(summary_of({.mode = LinkMode::one_shot, .reason = "why", .milliseconds = 2}) == "one-shot in 2.0 ms: why");
  CHECK(summary_of({.mode = LinkMode::patched, .changed = {"a", "b", "c", "d", "e"}}) ==
        "patched in 0.0 ms; changed a, b, c and 2 more");
}

TEST_CASE("the history keeps the latest links, in bounded space, past damage") {
  const ScratchDirectory scratch;
  write_file(scratch / "history", "\xff garbage\t1\t");
  for (u64 i = 1; i <= 3000; i++) {
    add_to_history(scratch.path(), {.output = "a\tb", .reason = "two\nlines", .inputs_read = i, .changed = {"x.o"}});
    if (i == 1) CHECK(read_history(scratch.path()).size() == 1);
  }
  CHECK(status_of(scratch / "history").value().stamp.size <= 32 * kKiB);
  const std::vector<PastLink> links = read_history(scratch.path());
  REQUIRE(links.size() > 100);
  const LinkReport& last = links.back().report;
  CHECK(last.inputs_read == 3000);
  CHECK(last.output == "a\tb");
  CHECK(last.reason == "two\nlines");
  CHECK(last.changed == std::vector<std::string>{"x.o"});
}

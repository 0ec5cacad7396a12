#include "reweld/state/state_directory.h"

#include <doctest/doctest.h>
#include <utime.h>

#include <atomic>

#include "reweld/base/parallel.h"
#include "reweld/state/recorded_command.h"
#include "scratch_directory.h"

using namespace reweld;

TEST_CASE("state is hidden from git, and the last removal leaves nothing") {
  const ScratchDirectory scratch;
  CHECK_FALSE(StateDirectory::open(scratch / "app"));
  write_file(StateDirectory::create(scratch / "app").value().path_of("seal"), "");
  StateDirectory::create(scratch / "other").value().remove_if_empty();
  StateDirectory::open(scratch / "app").value().remove_if_empty();
  CHECK(read_file(scratch / ".reweld/.gitignore") == "*\n");
  CHECK_FALSE(status_of(scratch / ".reweld/other"));
  StateDirectory::open(scratch / "app").value().remove();
  CHECK(list_directory(scratch.path()).empty());
}

TEST_CASE("some outputs cannot have state") {
  const ScratchDirectory scratch;
  for (const char* name : {"..", ".", "", ".gitignore", "missing/app"})
    CHECK_FALSE(StateDirectory::create(scratch / name));
  CHECK(list_directory(scratch.path()).empty());
  write_file(scratch / ".reweld", "a file");
  CHECK_FALSE(StateDirectory::create(scratch / "app"));
}

TEST_CASE("the lock excludes others even when its holders remove the directory") {
  const ScratchDirectory scratch;
  std::atomic<int> holders = 0;
  std::atomic<int> overlaps = 0;
  Workers(4).for_each(200, [&](size_t) {
    const StateDirectory state = StateDirectory::create(scratch / "app").value();
    overlaps += holders++;
    write_file(state.path_of("seal"), read_file(scratch / ".reweld/.gitignore"));
    holders--;
    state.remove();
  });
  CHECK(overlaps == 0);
  CHECK(list_directory(scratch.path()).empty());
}

TEST_CASE("only the state of outputs that are long gone is pruned") {
  const ScratchDirectory scratch;
  const utimbuf long_ago{};
  for (const char* name : {"old", "old-and-gone", "just-gone"}) REQUIRE(StateDirectory::create(scratch / name));
  write_file(scratch / "old", "");
  for (const char* name : {".reweld/old", ".reweld/old-and-gone"}) utime((scratch / name).c_str(), &long_ago);
  StateDirectory::create(scratch / "app").value().prune_neighbours();
  CHECK(status_of(scratch / ".reweld/old"));
  CHECK(status_of(scratch / ".reweld/just-gone"));
  CHECK_FALSE(status_of(scratch / ".reweld/old-and-gone"));
}

// Every later release must pass this test as it stands.
TEST_CASE("a command recorded by release 0.1.0 is read") {
  const ScratchDirectory scratch;
  write_file(scratch / "command",
             "reweld-command 1\n"
             "directory /home/zo\xc3\xab/my build\n"
             "argument -o\n"
             "argument \n"
             "argument two\\x0alines\\x5c\n"
             "key-from-the-future value\n"
             "input main.o\n"
             "end\n");
  CHECK(read_recorded_command(scratch.path()) ==
        RecordedCommand{"/home/zo\xc3\xab/my build", {"-o", "", "two\nlines\\"}, {"main.o"}});
}

TEST_CASE("a recorded command holds any bytes, and no part of one is taken for the whole") {
  const ScratchDirectory scratch;
  RecordedCommand command{"/", {"end", ""}, {"\nend\n"}};
  record_command(scratch.path(), command);
  for (int byte = 0; byte < 256; byte++) command.arguments[1] += static_cast<char>(byte);
  record_command(scratch.path(), command);
  CHECK(read_recorded_command(scratch.path()) == command);
  CHECK(list_directory(scratch.path()).size() == 1);

  const std::string whole = read_file(scratch / "command");
  for (size_t size = 0; size < whole.size(); size++) {
    write_file(scratch / "command", whole.substr(0, size));
    CHECK_FALSE(read_recorded_command(scratch.path()));
  }
}

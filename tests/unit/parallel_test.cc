#include "reweld/base/parallel.h"

#include <doctest/doctest.h>

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>
#include <vector>

#include "reweld/base/error.h"
#include "reweld/base/processors.h"
#include "scratch_directory.h"

using namespace reweld;

TEST_CASE("a parallel loop visits every index once") {
  std::vector<int> visits(1000);
  Workers(4).for_each(visits.size(), [&](size_t i) { visits[i]++; });
  CHECK(std::ranges::count(visits, 1) == 1000);
}

TEST_CASE("a parallel loop throws the error of the lowest index") {
  auto fail_from_seven = [](size_t i) {
    if (i >= 7) fail("index ", i);
  };
  CHECK_THROWS_WITH_AS(Workers(4).for_each(100, fail_from_seven), "index 7", Error);
}

TEST_CASE("loops nest within tasks") {
  const Workers workers(4);
  std::vector<int> visits(3000);
  auto visit_from = [&](size_t first) { workers.for_each(1000, [&](size_t i) { visits[first + i]++; }); };
  for (int round = 0; round < 50; round++)
    workers.side_by_side({[&] { visit_from(0); }, [&] { visit_from(1000); }, [&] { visit_from(2000); }});
  CHECK(std::ranges::count(visits, 50) == 3000);
}

TEST_CASE("the tightest quota on the way to a control group counts") {
  const ScratchDirectory root;
  for (const char* group : {"a", "a/b", "cpu"}) mkdir((root / group).c_str(), 0777);
  write_file(root / "a/cpu.max", "250000 100000\n");
  write_file(root / "a/b/cpu.max", "max 100000\n");
  CHECK(processors_in_quota("0::/a/b\n", root / "") == 3U);
  CHECK_FALSE(processors_in_quota("0::/\n", root / ""));
  write_file(root / "cpu/cpu.cfs_quota_us", "50000\n");
  write_file(root / "cpu/cpu.cfs_period_us", "100000\n");
  CHECK(processors_in_quota("5:memory:/a\n4:cpu,cpuacct:/docker/1\n", root / "") == 1U);
}

TEST_CASE("a further thread works only with a token of the jobserver, and returns it") {
  const ScratchDirectory scratch;
  REQUIRE(mkfifo((scratch / "jobs").c_str(), 0600) == 0);
  const File pipe(scratch / "jobs", O_RDWR);
  const std::string flags = concat("-j9 --jobserver-auth=", pipe.descriptor(), ',', pipe.descriptor());
  const auto tasks_of_others = [&] {
    setenv("CARGO_MAKEFLAGS", flags.c_str(), 1);
    std::atomic<int> count = 0;
    Workers(0).for_each(20, [&, caller = std::this_thread::get_id()](size_t) {
      count += std::this_thread::get_id() != caller ? 1 : 0;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
    unsetenv("CARGO_MAKEFLAGS");
    return count.load();
  };
  CHECK(tasks_of_others() == 0);
  pipe.write(as_bytes("+"));
  tasks_of_others();
  const std::optional<Jobserver> jobserver = Jobserver::named_in("--jobserver-auth=fifo:" + scratch / "jobs");
  CHECK(jobserver.value().borrow() == '+');
  CHECK_FALSE(jobserver.value().borrow());
  CHECK_FALSE(Jobserver::named_in("--jobserver-auth=900,901"));
}

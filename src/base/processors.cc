#include "reweld/base/processors.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "reweld/base/error.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

// A quota of "max" or "-1" is none.
std::optional<unsigned> quota_of_group(const std::string& directory, bool is_unified) {
  const std::string quota = read_file_if_any(directory + (is_unified ? "/cpu.max" : "/cpu.cfs_quota_us"));
  const u64 period = leading_number(is_unified ? quota.substr(quota.find(' ') + 1)
                                               : read_file_if_any(directory + "/cpu.cfs_period_us"));
  if (leading_number(quota) == 0 || period == 0) return std::nullopt;
  return (leading_number(quota) + period - 1) / period;
}

std::optional<ino_t> pipe_at(const std::string& path) {
  struct stat facts {};
  return stat(path.c_str(), &facts) == 0 && S_ISFIFO(facts.st_mode) ? std::optional(facts.st_ino) : std::nullopt;
}

}  // namespace

unsigned processors_in_affinity() {
  cpu_set_t processors;
  return sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
}

void move_to_another_processor(std::thread& thread) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  for (const cpu_set_t& set : {others, allowed}) pthread_setaffinity_np(thread.native_handle(), sizeof set, &set);
}

std::optional<unsigned> processors_in_quota(std::string_view membership, const std::string& root) {
  std::optional<unsigned> least;
  for (const std::string_view line : split(membership, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');  // NUMBER:CONTROLLERS:PATH
    if (fields.size() < 3) continue;
    const bool is_unified = fields[1].empty();
    if (!is_unified && std::ranges::count(split(fields[1], ','), "cpu") == 0) continue;
    // Every group above it counts too. In a container only the topmost is there.
    std::string directory = is_unified ? root : root + "/cpu";
    for (const std::string_view part : split(line.substr(fields[2].begin() - line.begin()), '/')) {
      directory += concat('/', part);
      if (const std::optional<unsigned> quota = quota_of_group(directory, is_unified))
        least = std::min(*quota, least.value_or(*quota));
    }
  }
  return least;
}

std::optional<unsigned> processors_in_quota() {
  return processors_in_quota(read_file_if_any("/proc/self/cgroup"), "/sys/fs/cgroup");
}

std::optional<Jobserver> Jobserver::named_in(std::string_view flags) {
  constexpr std::string_view kOption = "--jobserver-auth=";
  constexpr std::string_view kNamedPipe = "fifo:";
  const size_t at = flags.rfind(kOption);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view address = split(flags.substr(at + kOption.size()), ' ')[0];
  std::vector<std::string> ends;
  if (address.starts_with(kNamedPipe)) {
    ends.emplace_back(address.substr(kNamedPipe.size()));
  } else {
    for (const std::string_view descriptor : split(address, ',')) ends.push_back(concat("/proc/self/fd/", descriptor));
  }
  // make closes the descriptors for most recipes and still names them, so they may be other files by now.
  if (!pipe_at(ends.front()) || pipe_at(ends.front()) != pipe_at(ends.back())) return std::nullopt;
  // Opened anew, so that not waiting does not affect the other jobs.
  std::optional<File> pipe = File::try_open(ends.front(), O_RDWR | O_NONBLOCK);
  return pipe ? std::optional(Jobserver(std::move(*pipe))) : std::nullopt;
}

std::optional<char> Jobserver::borrow() const {
  char token = 0;
  return read(pipe_.descriptor(), &token, 1) == 1 ? std::optional(token) : std::nullopt;
}

void Jobserver::give_back(char token) const { std::ignore = write(pipe_.descriptor(), &token, 1); }

}  // namespace reweld

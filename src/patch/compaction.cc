// Debuggers read past filler, so it must not pile up. Moving debug units means rendering their inputs again, so each
// patch compacts only a little: runs behind large gaps move up, which joins the gaps, and the last runs move into them.

#include <algorithm>
#include <numeric>

#include "chains.h"

namespace reweld {

bool is_wasteful(u64 gap_bytes, u64 size) { return gap_bytes > 16 * kKiB && gap_bytes > size / 4; }

bool is_wasteful(const RunList& runs) {
  u64 gap_bytes = 0;
  for (size_t i = 0; i < runs.size(); i++) gap_bytes += gap_behind(runs, i);
  return !runs.empty() && is_wasteful(gap_bytes, raw(runs.back().extent.end()));
}

std::vector<InputId> inputs_to_compact(const RunList& runs) {
  std::vector<InputId> inputs;
  if (!is_wasteful(runs)) return inputs;
  const u64 budget = raw(runs.back().extent.end()) / 32;
  std::vector<size_t> order(runs.size() - 1);
  const auto take_first_of_order = [&] {
    u64 bytes = 0;
    for (auto at = order.begin(); at != order.end() && bytes <= budget; bytes += runs[*at++].extent.size)
      inputs.push_back(runs[*at].input);
  };
  std::iota(order.rbegin(), order.rend(), 1);
  take_first_of_order();
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) {
    return static_cast<double>(gap_behind(runs, i - 1)) / static_cast<double>(runs[i].extent.size + 1);
  });
  std::erase_if(order, [&](size_t i) { return gap_behind(runs, i - 1) == 0; });
  take_first_of_order();
  return inputs;
}

}  // namespace reweld

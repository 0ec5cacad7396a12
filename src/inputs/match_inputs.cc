#include <algorithm>
#include <map>

#include "reweld/inputs/inputs.h"

namespace reweld {
namespace {

u64 manner_of(const InputKey& input) {
  return index_of(input.kind) * 4 + (input.lazy ? 2 : 0) + (input.excluded ? 1 : 0);
}

bool same_content(const InputKey& a, const InputKey& b) {
  return a.content == b.content && manner_of(a) == manner_of(b);
}

// Stretches of the two lists that are still to be matched with each other.
struct Gap {
  u32 old_first, old_end, new_first, new_end;
};

// Most of a command line is as it was.
Gap match_both_ends(std::span<const InputKey> before, std::span<const InputKey> now, std::span<u32> matches) {
  Gap gap{0, static_cast<u32>(before.size()), 0, static_cast<u32>(now.size())};
  auto is_open = [&] { return gap.old_first < gap.old_end && gap.new_first < gap.new_end; };
  while (is_open() && same_content(before[gap.old_first], now[gap.new_first]))
    matches[gap.new_first++] = gap.old_first++;
  while (is_open() && same_content(before[gap.old_end - 1], now[gap.new_end - 1]))
    matches[--gap.new_end] = --gap.old_end;
  return gap;
}

std::vector<Gap> gaps_in(std::span<const u32> matches, size_t old_count) {
  std::vector<Gap> found;
  Gap gap{};
  for (u32 i = 0; i <= matches.size(); i++) {
    if (i < matches.size() && matches[i] == kUnmatched) continue;
    gap.new_end = i;
    gap.old_end = i < matches.size() ? matches[i] : old_count;
    if (gap.old_first < gap.old_end && gap.new_first < gap.new_end) found.push_back(gap);
    gap = {gap.old_end + 1, 0, i + 1, 0};
  }
  return found;
}

void keep_longest_rising(const std::vector<std::pair<u32, u32>>& pairs, std::span<u32> matches) {
  std::vector<u32> ends;  // By length, the pair that ends the best chain.
  std::vector<u32> previous(pairs.size());
  for (u32 i = 0; i < pairs.size(); i++) {
    const auto at = std::ranges::lower_bound(ends, pairs[i].second, {}, [&](u32 end) { return pairs[end].second; });
    previous[i] = at == ends.begin() ? kUnmatched : at[-1];
    (at == ends.end() ? ends.emplace_back() : *at) = i;
  }
  for (u32 i = ends.empty() ? kUnmatched : ends.back(); i != kUnmatched; i = previous[i]) {
    matches[pairs[i].first] = pairs[i].second;
  }
}

// Without a `field`, inputs of the same manner pair up in order.
void match_by(Hash InputKey::*field, std::span<const InputKey> before, std::span<const InputKey> now, const Gap& gap,
              std::span<u32> matches) {
  auto key_of = [&](const InputKey& input) {
    return std::pair(field != nullptr ? input.*field : Hash{}, manner_of(input));
  };
  if (gap.old_first == gap.old_end) return;
  std::multimap<std::pair<Hash, u64>, u32> candidates;
  for (u32 i = gap.old_first; i < gap.old_end; i++) candidates.emplace(key_of(before[i]), i);
  std::vector<std::pair<u32, u32>> pairs;
  for (u32 i = gap.new_first; i < gap.new_end; i++) {
    const auto candidate = candidates.lower_bound(key_of(now[i]));
    if (candidate == candidates.end() || candidate->first != key_of(now[i])) continue;
    pairs.emplace_back(i, candidate->second);
    candidates.erase(candidate);
  }
  keep_longest_rising(pairs, matches);
}

}  // namespace

std::vector<u32> match_inputs(std::span<const InputKey> before, std::span<const InputKey> now) {
  std::vector<u32> matches(now.size(), kUnmatched);
  match_by(&InputKey::content, before, now, match_both_ends(before, now, matches), matches);
  for (const Gap& gap : gaps_in(matches, before.size())) match_by(&InputKey::name, before, now, gap, matches);
  for (const Gap& gap : gaps_in(matches, before.size())) match_by(nullptr, before, now, gap, matches);
  return matches;
}

}  // namespace reweld

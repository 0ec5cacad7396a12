#include <algorithm>
#include <map>

#include "reweld/inputs/inputs.h"

namespace reweld {
namespace {

u64 manner_of(const Input& input) { return index_of(input.kind) * 4 + (input.lazy ? 2 : 0) + (input.excluded ? 1 : 0); }

bool same_content(const Input& a, const Input& b) { return a.content == b.content && manner_of(a) == manner_of(b); }

// Stretches of the two lists that are still to be matched with each other.
struct Gap {
  u32 old_first, old_end, new_first, new_end;
};

class Matcher {
 public:
  Matcher(std::span<const Input> before, std::span<const Input> now)
      : before_(before), now_(now), matches_(now.size(), kUnmatched) {}

  std::vector<u32> match() {
    match_by(trimmed({0, static_cast<u32>(before_.size()), 0, static_cast<u32>(now_.size())}), &Input::content);
    for (const Gap& gap : gaps()) match_by(gap, &Input::name);
    for (const Gap& gap : gaps()) match_by(gap, nullptr);
    return std::move(matches_);
  }

 private:
  // Most of a command line is as it was.
  Gap trimmed(Gap gap) {
    auto is_open = [&] { return gap.old_first < gap.old_end && gap.new_first < gap.new_end; };
    while (is_open() && same_content(before_[gap.old_first], now_[gap.new_first]))
      matches_[gap.new_first++] = gap.old_first++;
    while (is_open() && same_content(before_[gap.old_end - 1], now_[gap.new_end - 1]))
      matches_[--gap.new_end] = --gap.old_end;
    return gap;
  }

  [[nodiscard]] std::vector<Gap> gaps() const {
    std::vector<Gap> found;
    Gap gap{};
    for (u32 i = 0; i <= now_.size(); i++) {
      if (i < now_.size() && matches_[i] == kUnmatched) continue;
      gap.new_end = i;
      gap.old_end = i < now_.size() ? matches_[i] : before_.size();
      if (gap.old_first < gap.old_end && gap.new_first < gap.new_end) found.push_back(gap);
      gap = {gap.old_end + 1, 0, i + 1, 0};
    }
    return found;
  }

  // Without a `field`, inputs of the same manner pair up in order.
  void match_by(const Gap& gap, Hash Input::*field) {
    auto key_of = [&](const Input& input) {
      return std::pair(field != nullptr ? input.*field : Hash{}, manner_of(input));
    };
    if (gap.old_first == gap.old_end) return;
    std::multimap<std::pair<Hash, u64>, u32> candidates;
    for (u32 i = gap.old_first; i < gap.old_end; i++) candidates.emplace(key_of(before_[i]), i);
    std::vector<std::pair<u32, u32>> pairs;
    for (u32 i = gap.new_first; i < gap.new_end; i++) {
      const auto candidate = candidates.lower_bound(key_of(now_[i]));
      if (candidate == candidates.end() || candidate->first != key_of(now_[i])) continue;
      pairs.emplace_back(i, candidate->second);
      candidates.erase(candidate);
    }
    keep_longest_rising(pairs);
  }

  void keep_longest_rising(const std::vector<std::pair<u32, u32>>& pairs) {
    std::vector<u32> ends;  // By length, the pair that ends the best chain.
    std::vector<u32> previous(pairs.size());
    for (u32 i = 0; i < pairs.size(); i++) {
      const auto at = std::ranges::lower_bound(ends, pairs[i].second, {}, [&](u32 end) { return pairs[end].second; });
      previous[i] = at == ends.begin() ? kUnmatched : at[-1];
      (at == ends.end() ? ends.emplace_back() : *at) = i;
    }
    for (u32 i = ends.empty() ? kUnmatched : ends.back(); i != kUnmatched; i = previous[i]) {
      matches_[pairs[i].first] = pairs[i].second;
    }
  }

  std::span<const Input> before_;
  std::span<const Input> now_;
  std::vector<u32> matches_;
};

}  // namespace

std::vector<u32> match_inputs(std::span<const Input> before, std::span<const Input> now) {
  return Matcher(before, now).match();
}

}  // namespace reweld

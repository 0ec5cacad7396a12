// Balanced partitioning. Each content has *features*: a sample of its short runs of bytes. The contents are cut into
// two halves, which trade members for as long as that gathers features on one side. Then each half is treated likewise.

#include "reweld/arrange/similarity.h"

#include <array>
#include <bit>
#include <random>
#include <unordered_map>

namespace reweld {
namespace {

struct Sampled {
  u32 index = 0;
  std::vector<u32> features;
  i64 gain = 0;  // From changing sides.
};

// Taking the lowest hashes samples the same runs from every content.
std::vector<u32> features_of(Bytes content) {
  constexpr size_t kMostFeatures = 128;
  constexpr u64 kOddMultiplier = 0x9e3779b97f4a7c15;
  std::vector<u32> hashes;
  for (size_t at = 0; at + sizeof(u64) <= content.size(); at++)
    hashes.push_back(load<u64>(&content[at]) * kOddMultiplier >> 32);
  std::ranges::sort(hashes);
  const auto end = std::unique(hashes.begin(), hashes.end());
  return {hashes.begin(), hashes.begin() + std::min<ptrdiff_t>(end - hashes.begin(), kMostFeatures)};
}

// Drops the features that no order can gather, and numbers the others from 0. Returns their count.
size_t renumber_features(std::span<Sampled> members) {
  std::unordered_map<u32, u32> holders;
  for (const Sampled& member : members) {
    for (const u32 feature : member.features) holders[feature]++;
  }
  std::unordered_map<u32, u32> numbers;
  for (Sampled& member : members) {
    std::erase_if(member.features,
                  [&](u32 feature) { return holders[feature] == 1 || holders[feature] == members.size(); });
    for (u32& feature : member.features) feature = numbers.try_emplace(feature, numbers.size()).first->second;
  }
  return numbers.size();
}

// A float's bits grow as its logarithm does. The true one would make every link load libm.
i64 rough_logarithm(u32 number) { return std::bit_cast<i32>(static_cast<float>(number)); }

// False if no trade is worth it.
bool trade_members(std::array<std::span<Sampled>, 2> halves, size_t feature_count, std::mt19937& random) {
  std::vector<std::array<u32, 2>> holders(feature_count);
  for (const size_t side : {0, 1}) {
    for (const Sampled& member : halves[side]) {
      for (const u32 feature : member.features) holders[feature][side]++;
    }
  }
  for (const size_t side : {0, 1}) {
    for (Sampled& member : halves[side]) {
      member.gain = 0;
      for (const u32 feature : member.features)
        member.gain += rough_logarithm(holders[feature][1 - side] + 1) - rough_logarithm(holders[feature][side]);
    }
    std::ranges::stable_sort(halves[side], std::greater{}, &Sampled::gain);
  }
  // Two that want to meet would change places for ever, so some trades are left out.
  constexpr u32 kSkipOneIn = 4;
  size_t count = 0;
  for (; count < halves[0].size() && halves[0][count].gain + halves[1][count].gain > 0; count++) {
    if (random() % kSkipOneIn != 0) std::swap(halves[0][count], halves[1][count]);
  }
  return count != 0;
}

void partition(std::span<Sampled> members, const Workers& workers) {
  constexpr int kMostRounds = 20;
  const size_t feature_count = renumber_features(members);
  if (feature_count == 0) {
    std::ranges::sort(members, {}, &Sampled::index);
    return;
  }
  const std::array halves{members.first(members.size() / 2), members.subspan(members.size() / 2)};
  std::mt19937 random(members.size());
  for (int round = 0; round < kMostRounds && trade_members(halves, feature_count, random);) round++;
  workers.for_each(halves.size(), [&](size_t side) { partition(halves[side], workers); });
}

}  // namespace

std::vector<u32> order_by_similarity(std::span<const Bytes> contents, const Workers& workers) {
  std::vector<Sampled> members(contents.size());
  workers.for_each_in_batches<64>(contents.size(), [&](size_t i) {
    members[i] = {static_cast<u32>(i), features_of(contents[i])};
  });
  partition(members, workers);
  std::vector<u32> order(members.size());
  std::ranges::transform(members, order.begin(), &Sampled::index);
  return order;
}

}  // namespace reweld

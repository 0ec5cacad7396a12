// Balanced partitioning. Each content has *features*: a sample of its short runs of bytes. The contents are cut into
// two halves, which trade members for as long as that gathers features on one side. Then each half is treated likewise.

#include "reweld/arrange/similarity.h"

#include <array>
#include <bit>
#include <random>

namespace reweld {
namespace {

constexpr size_t kMostFeatures = 64;

struct Sampled {
  u32 index = 0;
  std::vector<u32> features;
  i64 gain = 0;  // From changing sides.
};

// Taking the lowest hashes samples the same runs from every content. The features are less than `bound`.
std::vector<u32> features_of(Bytes content, size_t bound) {
  constexpr u64 kOddMultiplier = 0x9e3779b97f4a7c15;
  std::vector<u32> hashes;
  for (size_t at = 0; at + sizeof(u64) <= content.size(); at++)
    hashes.push_back(load<u64>(&content[at]) * kOddMultiplier >> 32);
  std::ranges::sort(hashes);
  const auto end = std::unique(hashes.begin(), hashes.end());
  std::vector<u32> features(hashes.begin(), hashes.begin() + std::min<ptrdiff_t>(end - hashes.begin(), kMostFeatures));
  for (u32& feature : features) feature %= bound;
  return features;
}

// Drops the features that no order can gather, and numbers the others from 0. Returns their count.
size_t renumber_features(std::span<Sampled> members, size_t bound) {
  constexpr u32 kDropped = ~u32{0};
  std::vector<u32> table(bound);  // First how many hold each, and then its new number.
  for (const Sampled& member : members) {
    for (const u32 feature : member.features) table[feature]++;
  }
  u32 count = 0;
  for (u32& entry : table) entry = entry <= 1 || entry >= members.size() ? kDropped : count++;
  for (Sampled& member : members) {
    for (u32& feature : member.features) feature = table[feature];
    std::erase(member.features, kDropped);
  }
  return count;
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

void partition(std::span<Sampled> members, size_t bound, const Workers& workers) {
  constexpr int kMostRounds = 12;
  const size_t feature_count = renumber_features(members, bound);
  if (feature_count == 0) {
    std::ranges::sort(members, {}, &Sampled::index);
    return;
  }
  const std::array halves{members.first(members.size() / 2), members.subspan(members.size() / 2)};
  std::mt19937 random(members.size());
  for (int round = 0; round < kMostRounds && trade_members(halves, feature_count, random);) round++;
  workers.for_each(halves.size(), [&](size_t side) { partition(halves[side], feature_count, workers); });
}

}  // namespace

std::vector<u32> order_by_similarity(std::span<const Bytes> contents, const Workers& workers) {
  std::vector<Sampled> members(contents.size());
  const size_t bound = 4 * kMostFeatures * contents.size();  // So that few runs meet by chance.
  workers.for_each_in_batches<64>(contents.size(), [&](size_t i) {
    members[i] = {static_cast<u32>(i), features_of(contents[i], bound)};
  });
  partition(members, bound, workers);
  std::vector<u32> order(members.size());
  std::ranges::transform(members, order.begin(), &Sampled::index);
  return order;
}

}  // namespace reweld

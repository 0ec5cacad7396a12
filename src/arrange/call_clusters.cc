// Call-chain clustering, by Ottoni and Maher. A function's *density* is how often it is called for each of its bytes.
// From the densest down, each function's cluster goes behind that of its most frequent caller. The densest clusters
// then come first.

#include <algorithm>
#include <list>
#include <map>
#include <numeric>

#include "reweld/arrange/call_clusters.h"

namespace reweld {
namespace {

// Beyond this, being together saves no pages.
constexpr double kLargestCluster = kMiB;
// A hot cluster is not watered down by more than this factor.
constexpr double kMostDilution = 8;
// A caller with less than this share of the calls is one among many.
constexpr double kLeastShare = 0.1;

struct Cluster {
  std::list<u32> functions;  // Empty once it has joined another.
  double size = 0;
  double calls = 0;
  u32 joined = 0;  // That other, or else itself.

  [[nodiscard]] double density() const { return calls / std::max(size, 1.0); }
};

std::vector<u32> densest_first(const std::vector<Cluster>& clusters) {
  std::vector<u32> order(clusters.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](u32 i) { return clusters[i].density(); });
  return order;
}

u32 cluster_holding(std::vector<Cluster>& clusters, u32 at) {
  while (clusters[at].joined != at) at = clusters[at].joined = clusters[clusters[at].joined].joined;
  return at;
}

}  // namespace

std::vector<u32> order_by_calls(std::span<const u64> sizes, std::span<const WeightedCall> calls) {
  std::vector<Cluster> clusters;
  for (u32 i = 0; i < sizes.size(); i++) clusters.push_back({{i}, static_cast<double>(sizes[i]), 0, i});
  std::map<std::pair<u32, u32>, double> totals;
  std::vector<std::pair<double, u32>> main_callers(sizes.size());  // How often, and which.
  for (const WeightedCall& call : calls) {
    clusters[call.callee].calls += static_cast<double>(call.count);
    const double total = totals[{call.caller, call.callee}] += static_cast<double>(call.count);
    if (call.caller != call.callee && total > main_callers[call.callee].first)
      main_callers[call.callee] = {total, call.caller};
  }
  for (u32 i = 0; i < sizes.size(); i++) main_callers[i].first /= std::max(clusters[i].calls, 1.0);

  for (const u32 function : densest_first(clusters)) {
    const auto [share, caller] = main_callers[function];
    Cluster& own = clusters[function];
    Cluster& host = clusters[cluster_holding(clusters, caller)];
    const Cluster both{.size = host.size + own.size, .calls = host.calls + own.calls};
    if (share <= kLeastShare || &host == &own || both.size > kLargestCluster ||
        both.density() < host.density() / kMostDilution)
      continue;
    host.functions.splice(host.functions.end(), own.functions);
    host.size = both.size;
    host.calls = both.calls;
    own.joined = host.joined;
  }

  std::vector<u32> order;
  for (const u32 i : densest_first(clusters))
    order.insert(order.end(), clusters[i].functions.begin(), clusters[i].functions.end());
  return order;
}

}  // namespace reweld

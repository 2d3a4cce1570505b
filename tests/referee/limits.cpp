#include "referee/limits.h"

#include <algorithm>

namespace heddle::referee {
namespace {

Amount resolve_quota(const Quota& quota, Amount whole, Rounding rounding) {
  if (!quota.percent) return quota.amounts;
  for (std::int64_t& each : whole) {
    each = (each * *quota.percent + (rounding == Rounding::kUp ? 99 : 0)) / 100;
  }
  return whole;
}

}  // namespace

Amount least_of(Amount one, const Amount& other) {
  for (const std::size_t resource : kResources) {
    one[resource] = std::min(one[resource], other[resource]);
  }
  return one;
}

std::vector<Limits> resolve_limits(const std::vector<Queue>& queues, const std::vector<Node>& nodes,
                                   Rounding rounding) {
  Amount cluster{};
  Amount labelled{};
  for (const Node& node : nodes) {
    add(cluster, node.capacity);
    if ((node.labels & kLimitedLabel) != 0) add(labelled, node.capacity);
  }
  std::vector<Limits> all(queues.size(), {.ceiling = cluster});
  std::vector<Amount> label_ceilings(queues.size(), labelled);
  for (std::size_t position = 0; position < queues.size(); ++position) {
    const Queue& queue = queues[position];
    const Limits parent = all[queue.parent];
    Limits& own = all[position];
    Amount guaranteed = parent.min;
    for (const std::size_t resource : kResources) {
      if (guaranteed[resource] == kUnlimited) guaranteed[resource] = parent.ceiling[resource];
    }
    own.min = resolve_quota(queue.min, guaranteed, rounding);
    own.max = resolve_quota(queue.max, parent.ceiling, rounding);
    own.ceiling = least_of(own.max, parent.ceiling);
    own.user_max = resolve_quota(queue.user_max, own.ceiling, rounding);
    own.label_max = resolve_quota(queue.label_max, label_ceilings[queue.parent], rounding);
    label_ceilings[position] = least_of(own.label_max, label_ceilings[queue.parent]);
  }
  return all;
}

}  // namespace heddle::referee

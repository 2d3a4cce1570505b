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

std::size_t partition_of(const std::vector<Queue>& queues, Names labels) {
  const auto has_label_min = [](const Queue& queue) { return queue.label_min.is_set(); };
  return (labels & kExclusiveLabel) != 0 && std::ranges::any_of(queues, has_label_min) ? 1 : 0;
}

std::vector<Limits> resolve_limits(const std::vector<Queue>& queues, const std::vector<Node>& nodes,
                                   Rounding rounding, std::size_t partition) {
  Amount whole{};
  Amount labelled{};
  Amount exclusive{};
  for (const Node& node : nodes) {
    if (partition_of(queues, node.labels) == partition) add(whole, node.capacity);
    if ((node.labels & kLimitedLabel) != 0) add(labelled, node.capacity);
    if ((node.labels & kExclusiveLabel) != 0) add(exclusive, node.capacity);
  }
  std::vector<Limits> all(queues.size(), {.ceiling = whole});
  std::vector<Amount> label_ceilings(queues.size(), labelled);
  std::vector<Amount> exclusive_ceilings(queues.size(), exclusive);
  for (std::size_t position = 0; position < queues.size(); ++position) {
    const Queue& queue = queues[position];
    const Limits parent = all[queue.parent];
    Limits& own = all[position];
    Amount guaranteed = parent.min;
    for (const std::size_t resource : kResources) {
      if (guaranteed[resource] == kUnlimited) guaranteed[resource] = parent.ceiling[resource];
    }
    own.partition_max =
        resolve_quota(queue.partition_max, exclusive_ceilings[queue.parent], rounding);
    exclusive_ceilings[position] = least_of(own.partition_max, exclusive_ceilings[queue.parent]);
    own.min = resolve_quota(partition == 0 ? queue.min : queue.label_min, guaranteed, rounding);
    if (partition == 0) own.max = resolve_quota(queue.max, parent.ceiling, rounding);
    own.ceiling = least_of(partition == 0 ? own.max : own.partition_max, parent.ceiling);
    own.user_max = resolve_quota(queue.user_max, own.ceiling, rounding);
    own.label_max = resolve_quota(queue.label_max, label_ceilings[queue.parent], rounding);
    label_ceilings[position] = least_of(own.label_max, label_ceilings[queue.parent]);
  }
  return all;
}

}  // namespace heddle::referee

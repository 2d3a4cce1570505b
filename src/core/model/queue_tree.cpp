#include "core/model/queue_tree.h"

namespace heddle {

std::vector<std::vector<QueueId>> children_by_queue(const ClusterSpec& cluster) {
  std::vector<std::vector<QueueId>> children(cluster.queues.size());
  for (std::uint32_t position = 1; position < cluster.queues.size(); ++position) {
    if (cluster.queues[position].is_vacant()) continue;
    children[raw(cluster.queues[position].parent)].push_back(QueueId{position});
  }
  return children;
}

std::vector<QueueId> in_tree_order(const ClusterSpec& cluster) {
  const std::vector<std::vector<QueueId>> children = children_by_queue(cluster);
  std::vector<QueueId> order;
  for (std::vector<QueueId> ahead{kRootQueue}; !ahead.empty();) {
    order.push_back(ahead.back());
    ahead.pop_back();
    const std::vector<QueueId>& below = children[raw(order.back())];
    ahead.insert(ahead.end(), below.rbegin(), below.rend());
  }
  return order;
}

QueueState state_in_effect(const ClusterSpec& cluster, QueueId id) {
  for (const QueueId above : cluster.lineage(id)) {
    if (cluster.at(above).state == QueueState::kStopped) return QueueState::kStopped;
  }
  return QueueState::kRunning;
}

}  // namespace heddle

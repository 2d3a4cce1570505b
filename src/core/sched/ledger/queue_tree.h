#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "base/large_vector.h"
#include "core/sched/ledger/accounts.h"

namespace heddle {

// The queues, each with its settings and its account. One that is made on demand takes a vacant
// position or a new one, and leaves it vacant again, so no QueueId ever changes.
class QueueTree {
 public:
  explicit QueueTree(ClusterSpec spec);

  // Takes a vacant position after its parent's, if there is one. Its quotas are left to resolve.
  QueueId add_queue(QueueSpec spec);
  // It must have no job and no child.
  void remove_queue(QueueId id);
  // Its use or demand may have changed. take_stirred() returns each such queue once.
  void stir(QueueId id) {
    if (!std::exchange(queue(id).is_stirred, true)) stirred_.push_back(id);
  }
  [[nodiscard]] std::vector<QueueId> take_stirred();

  [[nodiscard]] std::optional<QueueId> find_queue(std::string_view path) const;
  [[nodiscard]] QueueAccount& queue(QueueId id) { return queues[raw(id)]; }
  [[nodiscard]] const QueueAccount& queue(QueueId id) const { return queues[raw(id)]; }
  // A queue is within itself too.
  [[nodiscard]] bool is_within(QueueId id, QueueId top) const {
    return std::ranges::count(queue(id).lineage, top) > 0;
  }
  // Whether no queue from it up has a weight of 0.
  [[nodiscard]] bool has_weight(QueueId id) const {
    return std::ranges::all_of(queue(id).lineage,
                               [&](QueueId above) { return cluster.at(above).weight > 0; });
  }
  // How the queue stands overall. Its parent may be ahead only by what its siblings have used.
  [[nodiscard]] Balance overall_balance(QueueId id, Appetite appetite, Partition partition) const {
    Balance overall;
    for (const QueueId above : queue(id).lineage) {
      overall.ratio *= queue(above).in(partition).balances[raw(appetite)].ratio;
    }
    return overall;
  }
  [[nodiscard]] Partition count_partitions() const {
    return static_cast<Partition>(partition_labels.size() + 1);
  }
  // Of a node with these labels, or of a task that asks for them.
  [[nodiscard]] Partition partition_of(const std::vector<std::string>& labels) const;
  // Empty for the default one.
  [[nodiscard]] std::string label_of(Partition partition) const {
    return partition == kDefaultPartition ? "" : partition_labels[partition - 1];
  }
  // The queue's `min`, or its `label_min` for the partition's label.
  [[nodiscard]] const Quota& min_in(QueueId id, Partition partition) const;
  void audit_tree() const;

  ClusterSpec cluster;
  LargeVector<QueueAccount> queues;
  std::set<QueueId> guaranteed;               // Those with a `min`.
  std::vector<std::string> partition_labels;  // Of each partition but the default one.
  bool any_queue_preempts = false;
  bool needs_capacities = false;  // They are worked out only then.

 private:
  void open_account(QueueId id);

  ByName<QueueId> by_path_;
  std::set<QueueId> vacancies_;
  std::vector<QueueId> stirred_;
};

}  // namespace heddle

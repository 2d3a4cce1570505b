#pragma once

#include <optional>
#include <vector>

#include "core/sched/ledger/ledger.h"

namespace heddle {

// How fast a queue's two sums of past use grow, in parts of the cluster.
struct UseRates {
  double use = 0;
  double due = 0;
};

// `active` has the queues with jobs, parents first, here and below.

// Writes each queue's `share` of one partition. A leaf's demand is taken as one shape for each
// appetite, which is far cheaper than a look at each job.
//
// Where several leaves wait far below their shares beside free room, what they compete for is a
// bottleneck that shares know nothing of, such as a label or a user_max. Their shares are then of
// the most that they have used together.
class ShareEstimator {
 public:
  explicit ShareEstimator(Partition partition) : partition_(partition) {}

  void estimate(Ledger& ledger, const std::vector<QueueId>& active);
  // Call after the round's starts.
  void note_use(const Ledger& ledger, const std::vector<QueueId>& active);

 private:
  Partition partition_;
  double bottleneck_ = 0;     // As a part of the cluster. 0 if there is none.
  double waiting_share_ = 0;  // Of the cluster, for all the leaves that wait.
};

// In the default partition. Each other has one lane, for all appetites.
[[nodiscard]] bool has_several_appetites(const Ledger& ledger, const std::vector<QueueId>& active);
// The largest of these parts, among the resources that jobs of the appetite compete for. Without an
// appetite, all resources count.
[[nodiscard]] double largest_part(const Parts& parts, std::optional<Appetite> appetite);
// A queue is due its share of what it and its siblings use. The rates are in the order of `active`.
[[nodiscard]] std::vector<UseRates> find_use_rates(const Ledger& ledger,
                                                   const std::vector<QueueId>& active,
                                                   Partition partition,
                                                   std::optional<Appetite> appetite);

}  // namespace heddle

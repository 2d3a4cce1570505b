#include "sched/weights.h"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

double demand_factor(const Books& books, const QueueRules& parent, const Room& demand) {
  if (parent.demand_weight == DemandWeight::kNone) return 1;
  double mib =
      books.dominant(demand).second * static_cast<double>(books.nodes.total()[kMemoryKind]);
  if (parent.demand_cap_mib) mib = std::min(mib, static_cast<double>(*parent.demand_cap_mib));
  mib = std::max(mib, 1.0);
  if (parent.demand_weight == DemandWeight::kLog) return std::log2(1 + mib);
  return parent.demand_weight == DemandWeight::kSqrt ? std::sqrt(mib) : mib;
}

}  // namespace

Standing standing_of(const Books& books, const JobAccount& job) {
  const QueueRules& rules = books.cluster.at(job.queue).rules;
  if (rules.policy != Policy::kFair) return {.tier = -job.aged_priority};
  const double weight = demand_factor(books, rules, job.used + job.pending);
  if (rules.priority_mode == PriorityMode::kOrder) {
    return {.tier = -job.aged_priority, .weight = weight};
  }
  const auto priority = static_cast<double>(job.aged_priority);
  return {.weight = priority >= 0 ? weight * (1 + priority) : weight / (1 - priority)};
}

Standing standing_of(const Books& books, QueueId queue) {
  const QueueSpec& spec = books.cluster.at(queue);
  if (spec.weight == 0) return {.tier = 1};
  const QueueAccount& account = books.queue(queue);
  Room demand = account.used + account.pending;
  demand.lower_to(account.limit);
  return {.weight =
              spec.weight * demand_factor(books, books.cluster.at(spec.parent).rules, demand)};
}

}  // namespace heddle

#include "core/sched/order/weights.h"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

double demand_factor(const Ledger& ledger, const QueueRules& parent, const Room& demand) {
  if (parent.demand_weight == DemandWeight::kNone) return 1;
  double mib =
      ledger.dominant(demand).second * static_cast<double>(ledger.nodes.total()[kMemoryKind]);
  if (parent.demand_cap_mib) mib = std::min(mib, static_cast<double>(*parent.demand_cap_mib));
  mib = std::max(mib, 1.0);
  if (parent.demand_weight == DemandWeight::kLog) return std::log2(1 + mib);
  return parent.demand_weight == DemandWeight::kSqrt ? std::sqrt(mib) : mib;
}

}  // namespace

Standing standing_of(const Ledger& ledger, const JobAccount& job, std::int64_t priority) {
  const QueueRules& rules = ledger.cluster.at(job.queue).rules;
  if (rules.policy != Policy::kFair) return {.tier = -priority};
  const double weight = demand_factor(ledger, rules, job.used + job.pending);
  if (rules.priority_mode == PriorityMode::kOrder) {
    return {.tier = -priority, .weight = weight};
  }
  const auto level = static_cast<double>(priority);
  return {.weight = level >= 0 ? weight * (1 + level) : weight / (1 - level)};
}

Standing standing_of(const Ledger& ledger, QueueId queue) {
  const QueueSpec& spec = ledger.cluster.at(queue);
  if (spec.weight == 0) return {.tier = 1};
  const QueueAccount& account = ledger.queue(queue);
  const double weight =
      std::clamp(spec.weight / account.weight_unit, 1 / kWeightRange, kWeightRange);
  const QueueRules& parent = ledger.cluster.at(spec.parent).rules;
  if (parent.demand_weight == DemandWeight::kNone) return {.weight = weight};
  Room demand = account.used + account.pending;
  demand.lower_to(account.limit);
  return {.weight = weight * demand_factor(ledger, parent, demand)};
}

}  // namespace heddle

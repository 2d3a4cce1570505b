// The part of Scheduler that takes in weights while it runs, and says whose use may have changed.

#include <algorithm>

#include "core/sched/order/weights.h"
#include "core/sched/scheduler.h"

namespace heddle {

std::vector<bool> Scheduler::take_weights(const WeightSource& source) {
  std::vector<QueueSpec>& specs = ledger_.cluster.queues;
  std::vector<bool> changed(specs.size());
  std::map<QueueId, double> heaviest;  // By parent.
  const std::vector<QueueWeight> weights = source.weights();
  for (const auto& [queue, weight] : weights) {
    double& most = heaviest[specs[raw(queue)].parent];
    most = std::max(most, weight);
  }
  bool matters = false;
  for (const auto& [queue, weight] : weights) {
    QueueAccount& account = ledger_.queue(queue);
    const double unit = std::max(heaviest[specs[raw(queue)].parent] / kWeightRange, 1.0);
    const bool has_new_unit = std::exchange(account.weight_unit, unit) != unit;
    if (std::exchange(specs[raw(queue)].weight, weight) == weight && !has_new_unit) continue;
    quotas_changed_ = quotas_changed_ || ledger_.needs_capacities;
    if (account.jobs == 0) continue;
    changed[raw(queue)] = matters = true;
    order_.touch(queue);
  }
  if (!matters) return {};
  for (std::size_t id = 1; id < specs.size(); ++id) {
    if (changed[raw(specs[id].parent)]) changed[id] = true;
  }
  preemption_.recheck_all_grounds();
  note_change();
  return changed;
}

std::vector<QueueId> Scheduler::take_stirred() {
  for (const QueueId queue : stirred_) ledger_.queue(queue).is_stirred = false;
  return std::exchange(stirred_, {});
}

void Scheduler::stir(QueueId queue) {
  if (!std::exchange(ledger_.queue(queue).is_stirred, true)) stirred_.push_back(queue);
}

}  // namespace heddle

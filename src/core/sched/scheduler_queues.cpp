// The part of Scheduler that adds and removes queues while it runs.

#include <algorithm>

#include "core/sched/ledger/quotas.h"
#include "core/sched/scheduler.h"

namespace heddle {

QueueId Scheduler::add_queue(QueueSpec spec) {
  const QueueId id = ledger_.add_queue(std::move(spec));
  order_.add(id);
  shared_cores_.note_vacancy(id);
  resolve_new_queue(ledger_, id);
  note_new_sibling(id);
  return id;
}

void Scheduler::remove_queue(QueueId id) {
  note_new_sibling(id);
  stir(ledger_.cluster.at(id).parent);
  order_.remove(ledger_, id);
  shared_cores_.note_vacancy(id);
  ledger_.remove_queue(id);
}

// A guarantee takes from those of other queues, and a weight from their capacities.
void Scheduler::note_new_sibling(QueueId id) {
  quotas_changed_ =
      quotas_changed_ || ledger_.needs_capacities || !ledger_.cluster.at(id).min.empty();
  note_change();
}

void Scheduler::take_in_quotas() {
  quotas_changed_ = false;
  std::vector<Room> before(ledger_.queues.size());
  std::ranges::transform(ledger_.queues, before.begin(), &QueueAccount::guarantee);
  resolve_parts(ledger_);
  bool any_differs = false;
  for (std::uint32_t id = 0; id < before.size(); ++id) {
    if (ledger_.queues[id].guarantee == before[id]) continue;
    order_.touch(QueueId{id});
    any_differs = true;
  }
  if (any_differs) preemption_.recheck_all_grounds();
  note_change();
}

}  // namespace heddle

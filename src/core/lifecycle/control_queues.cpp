// The part of Control that makes queues on demand, and lets them go.

#include "core/lifecycle/control.h"

namespace heddle {

QueueId Control::open_queue(Destination where) {
  QueueId id = where.queue;
  for (QueueSpec& spec : where.to_make) {
    const QueueId parent = spec.parent = id;
    id = scheduler_.add_queue(std::move(spec));
    market_.note_child(parent, id);
  }
  return id;
}

// The queue must have no job that the scheduler has yet to hear of.
void Control::close_if_empty(QueueId id) {
  const Ledger& ledger = scheduler_.ledger();
  while (cluster().at(id).origin == QueueOrigin::kMade && ledger.queue(id).jobs == 0 &&
         ledger.queue(id).made_children == 0) {
    scheduler_.remove_queue(std::exchange(id, cluster().at(id).parent));
  }
}

void Control::note_entry(const LiveJob& live) {
  job_counts_.add(scheduler_.ledger(), live.queue, live.job->owner.name, 1);
}

void Control::note_exit(const LiveJob& live) {
  job_counts_.add(scheduler_.ledger(), live.queue, live.job->owner.name, -1);
  if (cluster().at(live.queue).origin == QueueOrigin::kMade) left_queues_.push_back(live.queue);
}

}  // namespace heddle

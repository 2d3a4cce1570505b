#include "core/sched/scheduler_state.h"

#include <algorithm>

namespace heddle {

void SchedulerState::note_job(JobSlot slot) {
  ledger.list_requests(ledger.jobs[slot]);
  ledger.stir(ledger.jobs[slot].queue);
  order.touch(slot);
  has_new_work = true;
  note_change();
}

// A request that waits for a tag which no task has is not listed.
void SchedulerState::note_tags(const Task& task) {
  if (!ledger.request_of(task).has_rules) return;
  const std::vector<std::string>& tags = ledger.jobs[task.job].job->spec.groups[task.group].tags;
  if (std::ranges::none_of(tags,
                           [&](const std::string& tag) { return ledger.tags.of(tag) <= 1; })) {
    return;
  }
  for (const JobSlot slot : ledger.seekers) {
    note_job(slot);
    reviews.add(slot);
  }
}

void SchedulerState::review(JobSlot slot, Time now) {
  if (!ledger.jobs[slot].job) return;
  const std::int64_t before = ledger.jobs[slot].aged_priority;
  reviews.review(ledger, turnaround, slot, now);
  if (ledger.jobs[slot].aged_priority != before) reopen(ledger.jobs[slot].queue);
  order.touch(slot);
  note_change();
}

}  // namespace heddle

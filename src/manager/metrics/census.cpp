#include "manager/metrics/census.h"

namespace heddle {

Census take_census(const Control& control) {
  const Ledger& ledger = control.ledger();
  Census census{.nodes = control.count_nodes(),
                .capacity = ledger.nodes.total(),
                .allocated = ledger.queue(kRootQueue).used};
  census.running_tasks = census.allocated[kSlotKind];
  control.visit_jobs([&](const Job& /*job*/, const JobStatus& status, QueueId /*queue*/) {
    ++(status.state == State::kRunning ? census.running_jobs : census.pending_jobs);
    census.pending_tasks += waiting_tasks(status);
  });
  return census;
}

}  // namespace heddle

#include "manager/metrics/census.h"

namespace heddle {

Census take_census(const ClusterView& view) {
  const Ledger& ledger = view.ledger();
  Census census{.nodes = view.count_nodes(),
                .capacity = ledger.nodes.total(),
                .allocated = ledger.queue(kRootQueue).used};
  census.running_tasks = census.allocated[kSlotKind];
  view.visit_jobs([&](const Job& /*job*/, const JobStatus& status, QueueId /*queue*/) {
    ++(status.state == State::kRunning ? census.running_jobs : census.pending_jobs);
    census.pending_tasks += status.waiting_tasks();
  });
  return census;
}

}  // namespace heddle

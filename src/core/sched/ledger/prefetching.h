#pragma once

// What the ledger reads when a task starts or ends, asked for ahead of time. Each step reads only
// what the one before it has asked for.

#include "base/prefetch.h"
#include "core/sched/ledger/ledger.h"

namespace heddle {

inline void prefetch_places(const Ledger& ledger, NodeId node, JobId job) {
  ledger.slots.prefetch_place(job);
  ledger.nodes.prefetch_node(node);
  prefetch(ledger.tasks[raw(node)]);
}

inline void prefetch_tasks(const Ledger& ledger, NodeId node) {
  constexpr std::size_t kMostTasks = 32;
  const NodeTasks& tasks = ledger.tasks[raw(node)];
  prefetch_bytes(tasks.data(), std::min(tasks.size(), kMostTasks) * sizeof(Task));
}

inline void prefetch_job(const Ledger& ledger, JobSlot slot) {
  const JobAccount& job = ledger.jobs[slot];
  prefetch_between(job, job.avoided_nodes);
}

inline void prefetch_request_and_leaf(const Ledger& ledger, JobSlot slot) {
  const JobAccount& job = ledger.jobs[slot];
  prefetch_between(job.groups[0], job.groups[0].on_nodes);
  const QueueAccount& leaf = ledger.queue(job.queue);
  prefetch_between(leaf, leaf.guarantee);
}

}  // namespace heddle

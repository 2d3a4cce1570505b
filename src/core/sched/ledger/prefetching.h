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

inline void prefetch_job(const Ledger& ledger, JobSlot slot) {
  const JobAccount& job = ledger.jobs[slot];
  // The first request lies within the account, and ends with what only rules need.
  prefetch_bytes(&job, bytes_between(job, job.avoided_nodes) - (2 * sizeof(Tally<NodeId>)));
}

inline void prefetch_member(const Ledger& ledger, MemberSlot slot) {
  prefetch_between(ledger.members[slot], ledger.members[slot].name);
}

inline void prefetch_queue(const Ledger& ledger, QueueId id) {
  const QueueAccount& queue = ledger.queue(id);
  // The first partition's account lies within the queue's, unless there are several.
  constexpr std::size_t kOftenRead = (3 * sizeof(Room)) + sizeof(Balances) + kCacheLine;
  prefetch_bytes(&queue, bytes_between(queue, queue.partitions) + kOftenRead);
}

inline void prefetch_owners(const Ledger& ledger, JobSlot slot) {
  prefetch_member(ledger, ledger.jobs[slot].member);
  prefetch_queue(ledger, ledger.jobs[slot].queue);
}

// The settings that the order reads.
inline void prefetch_settings(const Ledger& ledger, QueueId id) {
  const QueueSpec& spec = ledger.cluster.queues[raw(id)];
  prefetch_between(spec.parent, spec.min);
  prefetch_between(spec.rules, spec.rules.submit_acl);
}

}  // namespace heddle

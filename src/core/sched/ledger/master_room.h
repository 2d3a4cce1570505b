#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/sched/ledger/ledger.h"

namespace heddle {

// A master keeps its room until its workers have run, so masters can leave no room for a worker.

// The lone masters that wait for each other, oldest first: none has a worker that would fit if
// every task but the lone masters ended.
std::vector<JobSlot> find_deadlocked(const Ledger& ledger);

// Whether the job's master on that spot would shut out its own workers, or those of the job that it
// was evicted for.
bool would_block_workers(const Ledger& ledger, const JobAccount& job, Spot spot);

// The one node that could take some group of the job's workers, if there is no room for both there
// and the master could go elsewhere.
std::optional<NodeId> find_workers_node(const Ledger& ledger, const JobAccount& job);

// What the job's own masters have on the node.
Room own_masters_on(const Ledger& ledger, const JobAccount& job, NodeId node);

}  // namespace heddle

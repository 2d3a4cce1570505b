#pragma once

#include <optional>
#include <vector>

#include "core/lifecycle/state/node_life.h"
#include "core/sched/explain/wait_reason.h"
#include "core/sched/ledger/ledger.h"

namespace heddle {

// Says so if a job waits for nodes that take no tasks. The scheduler sees only those that do, and
// would have the job ask for less. `status` is null for a job that is being admitted.
std::optional<WaitReason> with_closed_nodes(const Ledger& ledger,
                                            const std::vector<NodeLife>& nodes, const Job& job,
                                            const JobStatus* status,
                                            std::optional<WaitReason> reason);

}  // namespace heddle

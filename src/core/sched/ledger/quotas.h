#pragma once

#include "core/sched/ledger/ledger.h"

namespace heddle {

// Turns every queue's quotas into amounts, for the nodes that are open now.
//
// In a resource that its `min` does not name, a parent is guaranteed what its children are.
// Guarantees that add up to more than the parent has shrink in proportion.
void resolve_quotas(Ledger& ledger);
// Only the limits, of one queue that has no children yet.
void resolve_new_queue(Ledger& ledger, QueueId id);
// Only what depends on a queue's siblings: its guarantee and its capacity.
void resolve_parts(Ledger& ledger);

}  // namespace heddle

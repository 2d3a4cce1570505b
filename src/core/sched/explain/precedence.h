#pragma once

#include <vector>

#include "core/sched/explain/wait_reason.h"
#include "core/sched/order/order.h"
#include "core/sched/order/usage.h"

namespace heddle {

// Who goes before the request, and how share and past use make it so: first among queues, and then
// among its leaf's users. Empty where it competes with no other queue or user.
std::vector<Precedence> find_precedence(const Ledger& ledger, const Order& order,
                                        const UsageMemory& usage, const Turn& turn, QueueId top,
                                        Time now);

}  // namespace heddle

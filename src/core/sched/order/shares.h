#pragma once

#include <vector>

#include "core/sched/ledger/ledger.h"
#include "core/sched/order/filling.h"

namespace heddle {

// What each would have if tasks could be split and room changed hands at once. Placement needs only
// the order, which leads to the same; so these are worked out only when they are asked for.
struct Shares {
  std::vector<Parts> queues;
  std::vector<Parts> jobs;  // By slot.
};

Shares compute_shares(const Ledger& ledger, bool with_age);

// A contender for each queue, at the position of its id.
std::vector<Contender> contenders_of_queues(const Ledger& ledger);
Parts to_parts(const Ledger& ledger, const Room& room);

}  // namespace heddle

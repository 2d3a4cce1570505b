#pragma once

#include <vector>

#include "sched/books.h"
#include "sched/filling.h"

namespace heddle {

// What each would have if tasks could be split and room changed hands at once. Placement needs only
// the order, which leads to the same; so these are worked out only when they are asked for.
struct Shares {
  std::vector<Parts> queues;
  std::vector<Parts> jobs;  // By slot.
};

Shares compute_shares(const Books& books, bool with_age);

// A claim for each queue, at the position of its id.
std::vector<Claim> claims_of_queues(const Books& books);
Parts to_parts(const Books& books, const Room& room);

}  // namespace heddle

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/sched/ledger/ledger.h"
#include "core/sched/ledger/room.h"

namespace heddle {

// Beyond this, the rounding in shares would outweigh the light side.
constexpr double kWeightRange = 1e6;

void add_to(Parts& sum, const Parts& more, double times = 1);

// How a job or a queue stands beside its siblings. Both the order and the shares follow from it.
struct Standing {
  std::int64_t tier = 0;  // A lower tier gets all that it wants before a higher one gets any.
  double weight = 1;      // Splits the room within a tier. Above 0.
};

Standing standing_of(const Ledger& ledger, const JobAccount& job, std::int64_t priority,
                     const Room& demand);
Standing standing_of(const Ledger& ledger, QueueId queue, Partition partition, Room demand);

// A queue or a job, as a node of the tree that the cluster is divided over.
struct Contender {
  std::size_t parent = 0;  // It comes earlier in the list.
  Standing standing;
  Parts guarantee{};
  bool passes_guarantees_on = false;  // Its own counts only as far as its children use theirs.
  Parts limit{};
  // Only a contender without children has one. It takes resources in this proportion.
  Parts demand{};
};

// Hierarchical dominant-resource fairness, by progressive filling: all contenders rise together, as
// fast as their weights say, and each stops at its demand or when it runs out of something that it
// needs. Contender 0 is the root. Returns each contender's share.
std::vector<Parts> fill(std::vector<Contender> contenders);

}  // namespace heddle

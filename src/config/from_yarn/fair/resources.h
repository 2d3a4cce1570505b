#pragma once

#include <optional>
#include <set>
#include <string>

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// The most that the queues above one may use, as a part of the cluster.
struct Ceiling {
  double of_each = 1;
  Amounts parts;
  std::set<std::string> absolute;  // Of these resources, the part is unknown.
};

// Sets the queue's min and max from minResources and maxResources, and returns its own ceiling.
Ceiling set_fair_bounds(Queue& queue, std::optional<Read<Quota>> min,
                        std::optional<Read<Quota>> max, const Ceiling& above, Report& report);

}  // namespace heddle::importer

#pragma once

#include <string>
#include <vector>

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// One of the Capacity Scheduler's mappings, whichever way it was written.
struct MappingRule {
  QueueMapping mapping;       // Its queue is as YARN has it, and may be "%default".
  bool sets_default = false;  // It places nothing, but its queue is "%default" from here on.
  Setting from;
};

std::vector<MappingRule> read_mapping_rules(Plan& plan);

}  // namespace heddle::importer

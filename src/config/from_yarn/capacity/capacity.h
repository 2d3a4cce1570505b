#pragma once

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// Fills the plan's queues and placement from the yarn.scheduler.capacity keys.
void import_capacity(Plan& plan);

}  // namespace heddle::importer

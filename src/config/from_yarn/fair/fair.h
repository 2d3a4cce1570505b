#pragma once

#include <vector>

#include "config/from_yarn/files/xml.h"
#include "config/from_yarn/plan.h"

namespace heddle::importer {

// Fills the plan's queues and placement from allocation files, and the yarn.scheduler.fair keys.
void import_fair(Plan& plan, const std::vector<XmlFile>& files);

}  // namespace heddle::importer

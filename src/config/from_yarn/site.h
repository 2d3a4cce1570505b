#pragma once

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// What yarn-site.xml, core-site.xml and hdfs-site.xml say that is no scheduler's own. Nothing that
// this sets opens a port to the network: those keys are only suggested.
void import_site(Plan& plan);

}  // namespace heddle::importer

#pragma once

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// Turns queue mappings, in the old form or in JSON, into placement rules. The queues must be known.
void import_mappings(Plan& plan);

}  // namespace heddle::importer

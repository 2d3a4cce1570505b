#pragma once

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// The table [kerberos], if the site authenticates by it.
void import_kerberos(Plan& plan);

}  // namespace heddle::importer

#pragma once

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// The ResourceManager's ports, if a file names it. Its hosts are only suggested.
void import_addresses(Plan& plan);

}  // namespace heddle::importer

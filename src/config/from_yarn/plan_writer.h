#pragma once

#include <string>
#include <vector>

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// Settles what depends on the whole tree, and writes the config. `sources` go into its heading.
// Each setting that was used and has no note in the report is cited in a comment.
TomlText write_plan(Plan& plan, const std::vector<std::string>& sources);

}  // namespace heddle::importer

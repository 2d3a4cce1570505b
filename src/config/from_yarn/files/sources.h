#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/from_yarn/files/xml.h"
#include "config/from_yarn/importer.h"
#include "config/from_yarn/leftovers.h"
#include "config/from_yarn/plan.h"

namespace heddle::importer {

struct Sources {
  SchedulerKind scheduler = SchedulerKind::kOther;
  std::vector<XmlFile> allocation_files;  // Empty unless the scheduler is the Fair one.
  std::vector<std::string> paths;
  std::optional<Error> missing_file;  // An allocation file that the site names.
};

// Tells the files apart, loads their properties into the plan, and finds which scheduler is meant.
Result<Sources> load_sources(Plan& plan, const std::vector<SourceText>& texts);

}  // namespace heddle::importer

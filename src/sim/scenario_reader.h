#pragma once

#include "config/toml_file.h"
#include "sim/settings.h"
#include "sim/workload.h"

namespace heddle::sim {

struct Scenario {
  Settings settings;
  Workload workload;
  Warnings warnings;
};

// An error names the file, the line and the key.
Result<Scenario> read_scenario(const TomlFile& file);

}  // namespace heddle::sim

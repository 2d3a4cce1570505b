#pragma once

#include <string>

#include "core/model/accounting.h"
#include "core/model/cluster.h"
#include "core/model/retention.h"

namespace heddle {

// The parts of a config whose values go into the audit log. They hold no secret.
struct AuditedConfig {
  const ClusterSpec& cluster;
  const Retention& history;
};

// With the settings that differ, up to a limit.
AuditedChange audited_reload(const std::string& path, const AuditedConfig& before,
                             const AuditedConfig& after);

}  // namespace heddle

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "codec/json.h"
#include "model/error.h"
#include "model/units.h"

namespace heddle {

// This machine as a node. What is left out is what the machine really has.
struct LocalConfig {
  std::optional<std::string> name;
  std::optional<std::int64_t> millicores;
  std::optional<std::int64_t> memory_mib;
  std::optional<std::int64_t> max_tasks;
  std::int64_t max_processes = 4096;       // Per task, threads included.
  std::int64_t max_log_bytes = 64 * kMiB;  // Per stream of each attempt.
  bool cgroups = true;
};

struct DaemonConfig {
  LocalConfig local;
  std::int64_t http_port = 8088;
};

Result<DaemonConfig> read_daemon_config(const Json& document);
Result<DaemonConfig> load_daemon_config(const std::string& path);

}  // namespace heddle

#pragma once

#include <optional>
#include <string>

#include "agent/agent.h"
#include "api/api.h"
#include "config/daemon_config.h"
#include "manager/manager.h"

namespace heddle {

// The config of a running daemon, and the file that it came from.
class LiveConfig {
 public:
  // Without a path, the defaults.
  static Result<LiveConfig> load(const std::optional<std::string>& path);

  [[nodiscard]] const DaemonConfig& settings() const { return settings_; }
  [[nodiscard]] const NodeSpec& node() const { return node_; }

  // Reads the file again, and applies all of it or none.
  Result<Reloaded> reload(Manager& manager, Agent& agent);

 private:
  std::optional<std::string> path_;
  DaemonConfig settings_;
  NodeSpec node_;
};

}  // namespace heddle

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "agent/gpus.h"
#include "api/api.h"
#include "config/daemon_config.h"
#include "core/model/accounting.h"
#include "core/model/cluster.h"
#include "core/model/retention.h"

namespace heddle {

enum class Runs : std::uint8_t { kManager, kAgent, kBoth };

// The config of a running daemon, and the file that it came from.
class LiveConfig {
 public:
  // Without a path, the defaults.
  static Result<LiveConfig> load(const std::optional<std::string>& path, Runs runs);

  [[nodiscard]] const DaemonConfig& settings() const { return settings_; }
  [[nodiscard]] const NodeSpec& node() const { return node_; }
  [[nodiscard]] GpuInventory gpus() const { return gpus_.value_or(GpuInventory{}); }

  // Its name and its port may be set here, and last through a reload.
  NodeSpec& node() { return node_; }
  [[nodiscard]] Warnings warnings() const;
  // As of the latest load, whatever the file says now.
  Result<ConfigText> text();

  // Reads the file again, and takes all of it or, if that or `apply` refuses, none.
  Result<Reloaded> reload(const std::function<Result<>(const DaemonConfig&)>& apply);

 private:
  Result<> read();
  void find_gpus(LocalConfig& local);

  std::optional<std::string> path_;
  Runs runs_ = Runs::kBoth;
  std::optional<GpuInventory> gpus_;  // As detected, once.
  DaemonConfig settings_;
  Warnings import_report_;  // If the file is Hadoop's.
  std::string toml_;
  std::optional<std::string> replayed_toml_;  // Made when it is first asked for.
  NodeSpec node_;
};

// The parts of a config whose values go into the audit log. They hold no secret.
struct AuditedConfig {
  const ClusterSpec& cluster;
  const Retention& history;
};

// With the settings that differ, up to a limit.
AuditedChange audited_reload(const std::string& path, const AuditedConfig& before,
                             const AuditedConfig& after);

}  // namespace heddle

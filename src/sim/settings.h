#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/names.h"
#include "codec/fields.h"
#include "config/toml_file.h"
#include "core/model/cluster.h"

namespace heddle::sim {

// Policies by their names in the literature on traces.
enum class Preset : std::uint8_t { kFcfs, kEasy, kTurnaround, kFair };
NAMES_OF(Preset, "fcfs", "easy", "turnaround", "fair");

// The queues that a workload runs under. They are changed as an administrator would: by editing
// the document and reading all of it again, so that inheritance and every check apply.
class Settings {
 public:
  // From the keys `cluster`, `queue` and `market`. An error's place is a key path.
  static Result<Settings> read(const Json& document);
  // From a daemon's config or a scenario.
  static Result<Settings> load(const TomlFile& file);

  // Sets keys of the queue that `keys` gives the path of, and adds it if it is new.
  [[nodiscard]] Result<Settings> with_queue(const Json& keys) const;
  // In every queue.
  [[nodiscard]] Result<Settings> with_policy(Preset preset) const;

  [[nodiscard]] const ClusterSpec& cluster() const { return cluster_; }

 private:
  Json document_;
  ClusterSpec cluster_;
};

// Marks the keys of a daemon's config as known. Only its queues and its market matter to a
// simulation.
void take_config_keys(Fields& fields);

}  // namespace heddle::sim

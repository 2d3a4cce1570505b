#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/from_yarn/files/properties.h"

namespace heddle::importer {

constexpr std::string_view kCapacityPrefix = "yarn.scheduler.capacity.";

// The Capacity Scheduler's keys for one queue or template, or for all.
class CapacityKeys {
 public:
  // Each scope is what stands between "yarn.scheduler.capacity." and a key, with its last dot.
  // The first that has a key wins.
  CapacityKeys(Properties& properties, const std::vector<std::string>& scopes);

  Given take(std::string_view name) const;
  // Each X for which there is a key `before` + X + `after`.
  [[nodiscard]] std::vector<std::string> names_between(std::string_view before,
                                                       std::string_view after) const;

 private:
  Properties* properties_;
  std::vector<std::string> prefixes_;
};

}  // namespace heddle::importer

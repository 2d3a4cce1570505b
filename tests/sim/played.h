#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "codec/json.h"
#include "sim/history.h"

namespace heddle::testing {

// A scenario file, played to its end with the ledger checked after every round, and the events
// checked for causal order.
class Played {
 public:
  explicit Played(std::string_view toml);

  // When each such event of the job happened, in seconds.
  [[nodiscard]] std::vector<double> times(std::string_view event, std::string_view job) const;
  // The node of each such event of the job.
  [[nodiscard]] std::vector<std::string> nodes(std::string_view event, std::string_view job) const;
  // Each such event, of any job.
  [[nodiscard]] std::vector<Json> all(std::string_view event) const;
  // Each event as "10 start etl".
  [[nodiscard]] std::vector<std::string> story() const;
  // What the snapshot taken at `t` says of one queue or job.
  [[nodiscard]] const Json& queue(double t, const std::string& path) const;
  [[nodiscard]] const Json& job(double t, const std::string& name) const;
  [[nodiscard]] std::string why(double t, const std::string& name) const;

  std::vector<Json> events;
  sim::History history;
  Json summary;

 private:
  [[nodiscard]] const Json& snapshot(double t) const;
};

}  // namespace heddle::testing

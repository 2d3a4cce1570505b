#pragma once

#include <map>
#include <string>

#include "codec/json.h"
#include "core/model/history.h"
#include "sim/workload.h"

namespace heddle::sim {

// Where a replay starts: with the span, or with its first job if that came later.
Time start_of(const ClusterHistory& history);

// A cluster's own history, to be played under any config.
class HistoryReplay {
 public:
  // The accounts must have their balances as of start_of(history).
  HistoryReplay(ClusterHistory history, const ClusterSpec& in_force);

  // Refuses a config that the daemon would refuse with these nodes.
  [[nodiscard]] Result<> check(const ClusterSpec& cluster) const;
  // It refers to this object, which must outlive it.
  [[nodiscard]] Workload workload(const ClusterSpec& cluster) const;

  // The span, its counts of jobs and nodes, and the waits that really happened.
  [[nodiscard]] Json summary() const;
  // Where the record of this history is not enough, and what stands in for it.
  [[nodiscard]] Warnings assumptions() const;

 private:
  [[nodiscard]] std::map<std::string, Opening> openings_under(const ClusterSpec& cluster) const;

  ClusterHistory history_;
  std::map<std::string, Opening> configured_;  // By queue, in the config in force.
};

}  // namespace heddle::sim

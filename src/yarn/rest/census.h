#pragma once

// Counts of applications and containers, taken a page of jobs at a time.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/tally.h"
#include "yarn/rm/clients/job_walk.h"
#include "yarn/translate/reports.h"

namespace heddle::rest {

// One who may see every job.
User overseer(const ClusterView& view);

// Every job's tasks take room, so all count as containers. Only YARN's jobs are applications.
struct Load {
  std::int64_t running_apps = 0;  // As YARN counts them: their masters have registered.
  std::int64_t active_apps = 0;   // They hold room.
  std::int64_t pending_apps = 0;  // They do not.
  Resources pending;              // Also what no present node could give.
  Resources used;
  Resources used_by_masters;

  Load& operator+=(const Load& other);
};

// Of the unfinished jobs.
class Census {
 public:
  // Only the jobs that `reader` may see count for their users.
  Census(const yarn::Cluster& cluster, User reader);

  // Returns whether the count is complete.
  Result<bool> step();

  // With all beneath the queue.
  [[nodiscard]] Load of_queue(const std::string& path) const;
  [[nodiscard]] std::map<std::string, Load> users_of(const std::string& leaf) const;

 private:
  const yarn::Cluster& cluster_;
  User reader_;
  yarn::JobWalk walk_;
  std::map<std::string, Load> queues_;
  std::map<std::string, std::map<std::string, Load>> users_;
};

// How applications have ended. The history is read once, so the counts only grow while this lives.
class EndCounts {
 public:
  explicit EndCounts(const yarn::Cluster& cluster) : cluster_(cluster) {}

  // Returns whether the counts have caught up with the store.
  Result<bool> step();

  [[nodiscard]] std::int64_t submitted() const { return submitted_; }
  [[nodiscard]] std::int64_t ended(yarn::pb::YarnApplicationStateProto how) const {
    return ended_.of(how);
  }

 private:
  Result<> count_new();
  Result<bool> count_finished();

  const yarn::Cluster& cluster_;
  JobId last_{};  // Those up to here have been seen, or will be by the walk.
  std::optional<yarn::JobWalk> walk_;
  std::set<JobId> unfinished_;
  std::int64_t submitted_ = 0;
  Tally<yarn::pb::YarnApplicationStateProto> ended_;
};

}  // namespace heddle::rest

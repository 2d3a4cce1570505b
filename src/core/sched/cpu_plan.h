#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/cluster.h"
#include "core/model/job.h"
#include "core/model/node_link.h"

namespace heddle {

// One running task's claim on its node's CPU.
struct CpuClaim {
  JobId job{};
  CpuClass cpu = CpuClass::kShared;
  QueueId queue{};
  std::optional<std::string> started_in;  // The queue's path, if the job has moved since.
  std::int64_t cpu_shares = 1;
  std::int64_t reserved_millicores = 0;
  std::string_view user;
  std::uint32_t uid = 0;
  bool has_user_group = false;  // What wants_user_group() said before the job's tasks started.
};

// Whether the job belongs in a group of its user's. Reserved jobs weigh their cores, whoever's they
// are.
inline bool wants_user_group(const QueueRules& leaf, CpuClass cpu) {
  return leaf.share_among == ShareAmong::kUsers && cpu != CpuClass::kReserved;
}

// The job's path in a CpuPlan, such as "shared/queue-research/queue-ml/job-7" or
// "shared/queue-lab/user-1000/job-8". A user goes by uid, since not every name suits a folder.
std::string cpu_group_of(const ClusterSpec& cluster, const CpuClaim& claim);

// Weighs class / queue / job. A job's weight does not grow with its task count unless it reserves
// cores, and its shares count only beside the other jobs of its queue. A leaf with
// share_among = "users" has a level of users above its jobs, weighed by its user_weights.
CpuPlan plan_cpu(const ClusterSpec& cluster, std::int64_t node_millicores,
                 const std::vector<CpuClaim>& claims);

}  // namespace heddle

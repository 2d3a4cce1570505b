#pragma once

#include <cstdint>
#include <optional>
#include <string>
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
};

// The job's path in a CpuPlan, such as "shared/queue-research/queue-ml/job-7".
std::string cpu_group_of(const ClusterSpec& cluster, const CpuClaim& claim);

// Weighs class / queue / job. A job's weight does not grow with its task count unless it reserves
// cores, and its shares count only beside the other jobs of its queue.
CpuPlan plan_cpu(const ClusterSpec& cluster, std::int64_t node_millicores,
                 const std::vector<CpuClaim>& claims);

}  // namespace heddle

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/cluster.h"
#include "model/error.h"
#include "model/job.h"

namespace heddle {

using Warnings = std::vector<std::string>;

Result<QueueId> find_queue(const ClusterSpec& cluster, std::string_view path);
CpuClass choose_cpu_class(const JobSpec& spec, const QueueSpec& queue);
Result<> check_task_count(std::int64_t tasks);

// What a job asks for that will not do what its submitter may expect.
Warnings warn_of(const Job& job);
Warnings warn_of_priority(std::int64_t priority);
Warnings warn_of_cpu_shares(const Job& job);

}  // namespace heddle

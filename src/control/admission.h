#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/cluster.h"
#include "model/error.h"
#include "model/records.h"
#include "sched/wait_reason.h"

namespace heddle {

using Warnings = std::vector<std::string>;

// A leaf or a parent. "root." in front is allowed.
Result<QueueId> find_queue(const ClusterSpec& cluster, std::string_view path);
// A leaf that takes a job from the caller now.
Result<QueueId> choose_queue(const ClusterSpec& cluster, const User& caller, std::string_view path);
// Refuses a cluster in which the queue of one of these jobs is missing, or is no leaf.
Result<> check_queues_kept(const ClusterSpec& cluster, const std::vector<JobRecord>& jobs);
// Of what Scheduler::check() found: a limit refuses the job, and a lack of nodes draws a warning.
Result<> check_could_run(const std::optional<WaitReason>& obstacle, Warnings& warnings);
CpuClass choose_cpu_class(const JobSpec& spec, const QueueSpec& queue);
Result<> check_task_count(std::int64_t tasks);

// What a job asks for that will not do what its submitter may expect.
Warnings warn_of(const Job& job, const QueueSpec& queue);
Warnings warn_of_cost(const QueueSpec& queue, double cost);

Warnings warn_of_cpu_shares(const Job& job);

}  // namespace heddle

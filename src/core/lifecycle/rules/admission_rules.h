#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "core/model/cluster.h"
#include "core/model/records.h"
#include "core/sched/explain/wait_reason.h"

namespace heddle {

using Warnings = std::vector<std::string>;

// A leaf or a parent. "root." in front is allowed.
Result<QueueId> find_queue(const ClusterSpec& cluster, std::string_view path);
// The path that a name stands for, without "root." in front. Only a short name can be refused.
Result<std::string_view> expand_queue_name(const ClusterSpec& cluster, std::string_view name);
Error missing_error(const ClusterSpec& cluster, std::string_view path);
// For a job that was to go there.
Error parent_error(const ClusterSpec& cluster, QueueId parent);
// Refuses a cluster in which the queue of one of these jobs is no leaf, or is missing and could not
// be made on demand.
Result<> check_queues_kept(const ClusterSpec& cluster, const std::vector<JobRecord>& jobs);
// Of what Scheduler::check() found: a limit refuses the job, and a lack of nodes draws a warning.
Result<> check_could_run(const std::optional<WaitReason>& obstacle, Warnings& warnings);
CpuClass choose_cpu_class(const JobSpec& spec, const QueueSpec& queue);
Result<> check_task_count(std::int64_t tasks);

// Gives a group that asks for no label the leaf's default_labels.
void add_default_labels(const QueueSpec& leaf, GroupSpec& group);
// Refuses a group that is above the leaf's max_task, or asks for a label that it does not allow.
// The groups before `first` were let in earlier.
Result<> check_groups(const QueueSpec& leaf, const Job& job, std::size_t first = 0);
// What the queue's max_task leaves of an amount of a resource, in the units of Amounts.
double within_max_task(const QueueSpec& queue, std::string_view resource, double amount);
// When the job is cancelled, if it asked for that time or for none.
std::optional<Time> grant_expiry(const QueueSpec& leaf, const Job& job, std::optional<Time> asked);

// What a job asks for that will not do what its submitter may expect.
Warnings warn_of(const Job& job, const QueueSpec& queue);
Warnings warn_of_cost(const QueueSpec& queue, double cost);

Warnings warn_of_cpu_shares(const Job& job);
// More than the queue's max_cpu_shares are lowered, with a warning.
std::int64_t grant_cpu_shares(const QueueSpec& queue, std::int64_t asked, Warnings& warnings);

// The priority that the caller gets in the queue. One above the maximum is lowered, with a warning;
// one that is then above what the priority_acl allows is refused.
Result<std::int64_t> grant_priority(const QueueSpec& queue, const User& caller,
                                    std::optional<std::int64_t> asked, Warnings& warnings);

}  // namespace heddle

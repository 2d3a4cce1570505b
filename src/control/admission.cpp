#include "control/admission.h"

#include <algorithm>

#include "model/text.h"
#include "model/units.h"

namespace heddle {

Result<QueueId> find_queue(const ClusterSpec& cluster, std::string_view path) {
  if (path.starts_with("root.")) path.remove_prefix(std::string_view("root.").size());
  std::vector<std::string_view> paths;
  for (const QueueSpec& queue : cluster.queues) {
    if (queue.path == path) return static_cast<QueueId>(paths.size());
    paths.emplace_back(queue.path);
  }
  return fail({.place = "queue",
               .cause = "there is no queue " + quote(path),
               .remedy = "choose from: " + join(paths, ", ")});
}

CpuClass choose_cpu_class(const JobSpec& spec, const QueueSpec& queue) {
  const bool names_cores = std::ranges::any_of(
      spec.groups, [](const GroupSpec& group) { return group.millicores.has_value(); });
  return spec.cpu.value_or(names_cores && !spec.master ? CpuClass::kReserved : queue.cpu);
}

Result<> check_task_count(std::int64_t tasks) {
  if (tasks <= kMaxTasksPerJob) return {};
  return fail(
      {.place = "group",
       .cause = compose("the job would have {} tasks, and the limit is {}", tasks, kMaxTasksPerJob),
       .remedy = "split it into several jobs"});
}

Warnings warn_of_cpu_shares(const Job& job) {
  if (job.cpu != CpuClass::kReserved) return {};
  return {
      "cpu_shares has no effect on a reserved job, whose weight is its cores; "
      "submit with cpu = \"shared\" to use shares"};
}

Warnings warn_of_priority(std::int64_t priority) {
  if (priority == 0) return {};
  return {
      "priority is recorded, but jobs start in order of arrival; cpu_shares gives a job more CPU"};
}

Warnings warn_of(const Job& job) {
  const JobSpec& spec = job.spec;
  Warnings warnings = spec.cpu_shares == 1 ? Warnings{} : warn_of_cpu_shares(job);
  std::ranges::move(warn_of_priority(spec.priority.value_or(0)), std::back_inserter(warnings));
  for (std::uint32_t group = 0; group < spec.groups.size(); ++group) {
    const std::int64_t reserved = job.shape(group).millicores;
    if (spec.cpu_cap_millicores && *spec.cpu_cap_millicores < reserved) {
      warnings.push_back(compose("group {} reserves {} a task, but cpu_cap lets a task use only {}",
                                 quote(spec.groups[group].name), format_cores(reserved),
                                 format_cores(*spec.cpu_cap_millicores)));
    }
  }
  return warnings;
}

}  // namespace heddle

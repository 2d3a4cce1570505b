#include "control/admission.h"

#include <algorithm>

#include "control/access.h"
#include "model/text.h"
#include "model/units.h"

namespace heddle {

namespace {

// The leaves at or beneath a queue, for a message.
std::string list_leaves(const ClusterSpec& cluster, QueueId top) {
  constexpr std::size_t kMostListed = 12;
  std::vector<std::string_view> paths;
  for (std::uint32_t id = 0; id < cluster.queues.size(); ++id) {
    if (!cluster.queues[id].is_leaf || std::ranges::count(cluster.lineage(QueueId{id}), top) == 0) {
      continue;
    }
    if (paths.size() == kMostListed) return join(paths, ", ") + " and more; see `heddle queues`";
    paths.emplace_back(cluster.queues[id].path);
  }
  return join(paths, ", ");
}

}  // namespace

Result<QueueId> find_queue(const ClusterSpec& cluster, std::string_view path) {
  if (path.starts_with("root.")) path.remove_prefix(std::string_view("root.").size());
  const auto found = std::ranges::find(cluster.queues, path, &QueueSpec::path);
  if (found != cluster.queues.end()) return static_cast<QueueId>(found - cluster.queues.begin());
  return fail({.place = "queue",
               .cause = "there is no queue " + quote(path),
               .remedy = "choose from: " + list_leaves(cluster, kRootQueue)});
}

Result<QueueId> choose_queue(const ClusterSpec& cluster, const User& caller,
                             std::string_view path) {
  const QueueId id = TRY(find_queue(cluster, path));
  const QueueSpec& queue = cluster.at(id);
  if (!queue.is_leaf) {
    return fail(
        {.place = "queue",
         .cause = compose("queue {} is a parent, and only leaves hold jobs", quote(queue.path)),
         .remedy = "choose from: " + list_leaves(cluster, id)});
  }
  if (!may_submit(cluster, caller, id)) {
    return fail(
        {.code = ErrorCode::kForbidden,
         .place = "queue",
         .cause = compose("the submit_acl of queue {} does not name {} or a group of theirs",
                          quote(queue.path), quote(caller.name)),
         .remedy = "choose another queue, or ask an administrator"});
  }
  for (const QueueId above : cluster.lineage(id)) {
    if (cluster.at(above).state != QueueState::kStopped) continue;
    return fail({.code = ErrorCode::kConflict,
                 .place = "queue",
                 .cause = compose("queue {} is stopped, so it takes no new job",
                                  quote(cluster.at(above).path)),
                 .remedy = "choose another queue, or ask an administrator"});
  }
  return id;
}

Result<> check_queues_kept(const ClusterSpec& cluster, const std::vector<JobRecord>& jobs) {
  std::map<std::string_view, std::int64_t> held;
  for (const JobRecord& record : jobs) ++held[record.job->spec.queue];
  for (const auto& [path, count] : held) {
    const Result<QueueId> queue = find_queue(cluster, path);
    if (queue && cluster.at(*queue).is_leaf) continue;
    return fail({.code = ErrorCode::kConflict,
                 .cause = compose("queue {} holds {}, but the config {}", quote(path),
                                  counted(count, "unfinished job"),
                                  queue ? "makes it a parent" : "leaves it out"),
                 .remedy =
                     "keep it as a leaf with state = \"stopped\" until they have ended, or are "
                     "moved with `heddle set JOB --queue Q`"});
  }
  return {};
}

Result<> check_could_run(const std::optional<WaitReason>& obstacle, Warnings& warnings) {
  if (!obstacle || std::holds_alternative<NoNodes>(*obstacle)) return {};
  const auto* const over = std::get_if<OverLimit>(&*obstacle);
  if (over == nullptr) {
    warnings.push_back("the job will wait for another node: " + explain(*obstacle));
    return {};
  }
  const char* const key = over->user ? "user_max" : "max";
  return invalid(
      compose("the job needs {} at once, but the {} of queue {} is {}, so it could never start",
              format_amount(over->resource, over->needed), key, quote(over->queue),
              format_amount(over->resource, over->limit)),
      compose("ask for less, choose another queue, or have an administrator raise {}", key));
}

CpuClass choose_cpu_class(const JobSpec& spec, const QueueSpec& queue) {
  const bool names_cores = std::ranges::any_of(
      spec.groups, [](const GroupSpec& group) { return group.millicores.has_value(); });
  return spec.cpu.value_or(names_cores && !spec.master ? CpuClass::kReserved : queue.rules.cpu);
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

Warnings warn_of_cost(const QueueSpec& queue, double cost) {
  if (cost <= queue.rules.max_preempt_cost) return {};
  return {compose("preempt_cost {} is lowered to {}, the max_preempt_cost of queue {}", cost,
                  queue.rules.max_preempt_cost, quote(queue.path))};
}

Warnings warn_of(const Job& job, const QueueSpec& queue) {
  const JobSpec& spec = job.spec;
  Warnings warnings = spec.cpu_shares == 1 ? Warnings{} : warn_of_cpu_shares(job);
  for (std::uint32_t group = 0; group < spec.groups.size(); ++group) {
    std::ranges::move(warn_of_cost(queue, spec.groups[group].preempt_cost),
                      std::back_inserter(warnings));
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

#include "sim/traces/replay.h"

#include <algorithm>

#include "config/daemon_config.h"

namespace heddle::sim {
namespace {

// Memory is left out of a replay: a task asks for so little that cores always decide.
constexpr std::int64_t kPoolMibPerCore = 4096;
constexpr std::int64_t kReplayedTaskMib = 1;

// Gives each job the leaf that is called like its account, partition or queue.
class Router {
 public:
  Router(const Trace& trace, const ClusterSpec& cluster) {
    std::map<std::string_view, std::string_view> leaves;
    for (const QueueSpec& queue : cluster.queues) {
      if (!queue.is_leaf) continue;
      const std::string_view path = queue.path;
      leaves[path] = path;
      leaves.emplace(path.substr(path.rfind('.') + 1), path);
      if (fallback_.empty()) fallback_ = path;
    }
    if (leaves.contains("default")) fallback_ = leaves["default"];
    if (!cluster.mappings.empty() || fallback_.empty()) fallback_ = "default";
    for (const std::string& name : trace.names) {
      const auto found = leaves.find(name);
      leaf_by_name_.emplace_back(found == leaves.end() ? "" : found->second);
    }
  }

  [[nodiscard]] const std::string& leaf_of(const TraceJob& job) const {
    for (const std::uint32_t name : {job.queue, job.other_queue}) {
      if (!leaf_by_name_[name].empty()) return leaf_by_name_[name];
    }
    return fallback_;
  }

 private:
  std::vector<std::string> leaf_by_name_;
  std::string fallback_;
};

}  // namespace

Workload replay_of(const Trace& trace, const ClusterSpec& cluster) {
  const auto step = [&trace, router = Router(trace, cluster)](std::size_t position) {
    const TraceJob& job = trace.jobs[position];
    Submit submit{
        .owner = {.name = trace.names[job.user], .uid = job.user + 1, .gid = job.user + 1},
        .spec = {.name = job.id,
                 .queue = router.leaf_of(job),
                 .cpu = CpuClass::kReserved,
                 .time_limit = job.limit,
                 .groups = {{.millicores = job.cores * 1000, .memory_mib = kReplayedTaskMib}}},
        .behaviours = {{.duration = job.run}}};
    return Step{.at = job.submitted, .action = std::move(submit)};
  };
  return {.nodes = {{.name = "pool",
                     .capacity = {.millicores = trace.cores * 1000,
                                  .memory_mib = trace.cores * kPoolMibPerCore,
                                  .tasks = trace.cores * kTasksPerCore}}},
          .tasks = std::ssize(trace.jobs),
          .steps = trace.jobs.size(),
          .step = step};
}

Json summarize_trace(const Trace& trace) {
  Json by_rule = Json::object();
  std::int64_t dropped = 0;
  for (const auto& [rule, count] : trace.dropped) {
    by_rule[std::string(name_of(rule))] = count;
    dropped += count;
  }
  return {{"format", trace.format},
          {"cores", trace.cores},
          {"cores_are_recorded_peak", trace.cores_are_peak},
          {"kept", trace.jobs.size()},
          {"dropped", dropped},
          {"dropped_by_rule", std::move(by_rule)},
          {"cut_at_limit", std::ranges::count_if(trace.jobs, &TraceJob::was_cut)},
          {"without_limit", std::ranges::count_if(trace.jobs, &TraceJob::had_no_limit)}};
}

}  // namespace heddle::sim

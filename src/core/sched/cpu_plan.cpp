#include "core/sched/cpu_plan.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace heddle {
namespace {

// Even a fully reserved node lets its shared tasks creep on, and so release their locks.
constexpr double kLeastSharedFraction = 0.05;
// At an exact balance, the kernel now and then leaves a shared task on a reserved task's core,
// which costs that task a tenth of its core. With this much more weight it does not.
constexpr double kReservedMargin = 1.2;

// Stands in for weight 0 in a product of fractions.
constexpr double kNextToNothing = 1e-9;

// From the class down to the job.
std::vector<std::string> cpu_groups_above(const CpuClaim& claim, std::string_view queue_path,
                                          bool with_user) {
  std::vector<std::string> paths{std::string(name_of(claim.cpu))};
  for (const std::string_view queue : split(queue_path, '.')) {
    paths.push_back(compose("{}/queue-{}", paths.back(), queue));
  }
  if (with_user) paths.push_back(compose("{}/user-{}", paths.back(), claim.uid));
  paths.push_back(compose("{}/job-{}", paths.back(), raw(claim.job)));
  return paths;
}

std::vector<std::string> real_groups_above(const ClusterSpec& cluster, const CpuClaim& claim) {
  return cpu_groups_above(claim, claim.started_in.value_or(cluster.at(claim.queue).path),
                          claim.has_user_group);
}

// Where the task would go if its job started now.
std::vector<std::string> ideal_groups_above(const ClusterSpec& cluster, const CpuClaim& claim) {
  const QueueSpec& leaf = cluster.at(claim.queue);
  return cpu_groups_above(claim, leaf.path, wants_user_group(leaf.rules, claim.cpu));
}

bool is_out_of_place(const ClusterSpec& cluster, const CpuClaim& claim) {
  return claim.started_in ||
         claim.has_user_group != wants_user_group(cluster.at(claim.queue).rules, claim.cpu);
}

CpuPlan weigh_by_queue(const ClusterSpec& cluster, const std::vector<const CpuClaim*>& claims) {
  CpuPlan plan;
  std::set<JobId> seen;
  for (const CpuClaim* const claim : claims) {
    if (!seen.insert(claim->job).second) continue;
    const std::vector<std::string> paths = ideal_groups_above(cluster, *claim);
    auto path = paths.rbegin();
    plan[*path] = static_cast<double>(claim->cpu_shares);
    const QueueRules& leaf = cluster.at(claim->queue).rules;
    if (wants_user_group(leaf, claim->cpu)) plan[*++path] = leaf.weight_of_user(claim->user);
    for (const QueueId queue : cluster.lineage(claim->queue)) {
      plan[*++path] = cluster.at(queue).weight;
    }
  }
  return plan;
}

// A running task cannot change its cgroup without leaving its memory charge behind. So after a
// move, or a change of share_among, it stays, and each group weighs what its tasks would get if
// they were where they belong.
CpuPlan weigh_in_place(const ClusterSpec& cluster, const std::vector<const CpuClaim*>& claims,
                       const CpuPlan& ideal) {
  const auto above = [](const std::string& path) { return path.substr(0, path.rfind('/')); };
  std::map<std::string, double> sum_below;
  for (const auto& [path, weight] : ideal) {
    if (above(path) != path) sum_below[above(path)] += std::max(weight, kNextToNothing);
  }
  std::map<JobId, double> tasks;
  for (const CpuClaim* const claim : claims) ++tasks[claim->job];

  CpuPlan plan;
  for (const CpuClaim* const claim : claims) {
    double part = 1 / tasks[claim->job];
    for (const std::string& path : ideal_groups_above(cluster, *claim)) {
      if (above(path) != path) {
        part *= std::max(ideal.at(path), kNextToNothing) / sum_below[above(path)];
      }
    }
    for (const std::string& path : real_groups_above(cluster, *claim)) plan[path] += part;
  }
  return plan;
}

}  // namespace

std::string cpu_group_of(const ClusterSpec& cluster, const CpuClaim& claim) {
  return real_groups_above(cluster, claim).back();
}

CpuPlan plan_cpu(const ClusterSpec& cluster, std::int64_t node_millicores,
                 const std::vector<CpuClaim>& claims) {
  std::vector<const CpuClaim*> weighed;
  for (const CpuClaim& claim : claims) {
    if (claim.cpu != CpuClass::kReserved) weighed.push_back(&claim);
  }
  CpuPlan plan = weigh_by_queue(cluster, weighed);
  if (std::ranges::any_of(
          weighed, [&](const CpuClaim* claim) { return is_out_of_place(cluster, *claim); })) {
    plan = weigh_in_place(cluster, weighed, plan);
  }
  double reserved = 0;
  for (const CpuClaim& claim : claims) {
    if (claim.cpu != CpuClass::kReserved) continue;
    const auto millicores = static_cast<double>(claim.reserved_millicores);
    reserved += millicores;
    for (const std::string& path : real_groups_above(cluster, claim)) plan[path] += millicores;
  }

  const double unreserved = std::max(static_cast<double>(node_millicores) - reserved, 0.0);
  reserved *= kReservedMargin;
  const double shared =
      std::max(unreserved, reserved * kLeastSharedFraction / (1 - kLeastSharedFraction));
  const auto weigh_class = [&](CpuClass cpu, double weight) {
    const auto entry = plan.find(std::string(name_of(cpu)));
    if (entry != plan.end()) entry->second = weight;
  };
  weigh_class(CpuClass::kReserved, reserved);
  weigh_class(CpuClass::kShared, shared);
  weigh_class(CpuClass::kIdle, 0);
  return plan;
}

}  // namespace heddle

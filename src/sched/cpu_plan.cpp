#include "sched/cpu_plan.h"

#include <algorithm>

#include "model/text.h"

namespace heddle {
namespace {

// Even a fully reserved node lets its shared tasks creep on, and so release their locks.
constexpr double kLeastSharedFraction = 0.05;
// At an exact balance, the kernel now and then leaves a shared task on a reserved task's core,
// which costs that task a tenth of its core. With this much more weight it does not.
constexpr double kReservedMargin = 1.2;

// From the class down to the job.
std::vector<std::string> cpu_groups_above(const CpuClaim& claim) {
  std::vector<std::string> paths{std::string(name_of(claim.cpu))};
  for (const std::string_view queue : split(claim.queue->path, '.')) {
    paths.push_back(compose("{}/queue-{}", paths.back(), queue));
  }
  paths.push_back(compose("{}/job-{}", paths.back(), raw(claim.job)));
  return paths;
}

}  // namespace

std::string cpu_group_of(const CpuClaim& claim) { return cpu_groups_above(claim).back(); }

CpuPlan plan_cpu(std::int64_t node_millicores, const std::vector<CpuClaim>& claims) {
  CpuPlan plan;
  double reserved = 0;
  for (const CpuClaim& claim : claims) {
    const std::vector<std::string> paths = cpu_groups_above(claim);
    if (claim.cpu == CpuClass::kReserved) {
      const auto millicores = static_cast<double>(claim.reserved_millicores);
      reserved += millicores;
      for (const std::string& path : paths) plan[path] += millicores;
    } else {
      for (const std::string& path : paths) plan.emplace(path, 1);
      plan[paths.at(paths.size() - 2)] = claim.queue->weight;
      plan[paths.back()] = static_cast<double>(claim.cpu_shares);
    }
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

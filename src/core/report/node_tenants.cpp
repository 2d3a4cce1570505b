#include "core/report/node_tenants.h"

#include <algorithm>

#include "base/text.h"
#include "core/lifecycle/access.h"

namespace heddle {
namespace {

Result<NodeId> id_of_named_node(const ClusterView& view, const std::string& name) {
  const NodeLife* const node = view.find_node(name);
  if (node == nullptr || node->is_removed) {
    return not_found("there is no node " + quote(name), "`heddle nodes` lists them");
  }
  return static_cast<NodeId>(node - view.node_lives().data());
}

std::optional<Time> latest_end(const JobRecord& record, const RunningAttempt& running) {
  // The deadline of a container is only that of its next sign of life.
  const Time limit = record.job->spec.master ? Time::max() : running.deadline;
  const Time end = std::min(limit, record.status.expiry.value_or(Time::max()));
  return end == Time::max() ? std::nullopt : std::optional(end);
}

bool holds_gpus(const GroupSpec& group) {
  const auto gpus = group.resources.find(std::string(kGpu));
  return gpus != group.resources.end() && gpus->second > 0;
}

}  // namespace

Result<NodeTenants> tenants_of(const ClusterView& view, const std::string& node,
                               const User& reader) {
  const NodeId id = TRY(id_of_named_node(view, node));
  NodeTenants found{.node = view.view_of_node(id)};
  for (const Task& task : view.ledger().tasks.at(raw(id))) {
    const RunningAttempt* const running = view.find_running(task.id);
    if (running == nullptr) continue;
    const JobRecord record = view.unfinished_job(task.id.job).value();
    const bool is_private = !check_access(view.cluster(), reader, *record.job);
    if (is_private && !holds_gpus(record.job->spec.groups.at(running->sized_as()))) {
      ++found.hidden;
      continue;
    }
    found.tenants.push_back({.job = record.job,
                             .attempt = view.attempt_of(*running),
                             .until = latest_end(record, *running),
                             .is_private = is_private});
  }
  std::ranges::sort(found.tenants, {}, [](const Tenant& tenant) { return tenant.attempt.id; });
  return found;
}

Result<std::set<JobId>> jobs_on_node(const ClusterView& view, const std::string& node) {
  const NodeId id = TRY(id_of_named_node(view, node));
  std::set<JobId> jobs;
  for (const Task& task : view.ledger().tasks.at(raw(id))) jobs.insert(task.id.job);
  return jobs;
}

}  // namespace heddle

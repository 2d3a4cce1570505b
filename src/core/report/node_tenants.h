#pragma once

// Who runs on a node, and how much of that a user may know.

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/lifecycle/cluster_view.h"

namespace heddle {

struct Tenant {
  std::shared_ptr<const Job> job;
  Attempt attempt;
  std::optional<Time> until;  // By its time limit, or its job's lifetime.
  // If so, the reader may know only its user, its queue, its room and its times.
  bool is_private = false;
};

struct NodeTenants {
  NodeView node;
  std::vector<Tenant> tenants;  // In order of id.
  std::int64_t hidden = 0;
};

// GPUs are scarce, so everybody may know whom to ask for one. Any other task of a job that the
// reader may not see is only counted.
Result<NodeTenants> tenants_of(const ClusterView& view, const std::string& node,
                               const User& reader);

// Everybody's that have a task there now.
Result<std::set<JobId>> jobs_on_node(const ClusterView& view, const std::string& node);

}  // namespace heddle

#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/lifecycle/cluster_view.h"

namespace heddle {

// A WaitReason without its names and numbers.
enum class WaitKind : std::uint8_t {
  kNoNodes,
  kNodesClosed,
  kFitsNoNode,
  kQueueLimit,
  kUserLimit,
  kJobLimit,
  kMasterLimit,
  kShare,
  kOutbid,
  kBehind,
  kPreferredNode,
  kPreempting,
  kGang,
  kLacksMemory,
  kLacksCores,
  kLacksResource,
  kMaxTasks,
  kHeld,
  kPlacementRule,
  kStore,
  kOther,
};
constexpr auto names_of(WaitKind /*tag*/) {
  return std::to_array<std::string_view>(
      {"no_nodes",       "nodes_closed", "fits_no_node", "queue_limit",    "user_limit",
       "job_limit",      "master_limit", "share",        "outbid",         "behind",
       "preferred_node", "preempting",   "gang",         "memory",         "cores",
       "resource",       "max_tasks",    "held",         "placement_rule", "store",
       "other"});
}
std::string_view label_of(WaitKind kind);

struct Reasons {
  struct Count {
    WaitKind kind = WaitKind::kOther;
    std::int64_t jobs = 0;
    std::int64_t tasks = 0;
  };

  std::vector<Count> counts;  // The commonest first.
  std::int64_t waiting_jobs = 0;
  std::int64_t examined_jobs = 0;  // If that is fewer, the counts are estimates.
};

// Asks the scheduler about a few hundred jobs at most. While the store fails, all wait for that.
Reasons count_reasons(const ClusterView& view, Time now, bool store_fails);

}  // namespace heddle

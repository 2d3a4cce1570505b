#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "base/ids.h"
#include "base/names.h"
#include "core/model/cluster.h"
#include "core/sched/ledger/claim.h"

namespace heddle {

// The failures on one node since a task last succeeded there. Jobs fail by themselves too, so the
// node is blamed only if the same work, or work in general, succeeds elsewhere.
class FailureStreak {
 public:
  struct Failure {
    JobId job{};
    bool is_nodes_fault = false;  // The task could not even be started.
    bool job_succeeds = false;    // Other tasks of its job have.
    std::int64_t successes = 0;   // In the whole cluster, so far.
  };

  // Returns whether the node is to blame.
  bool add(const Failure& failure) {
    if (jobs_.empty()) successes_before_ = failure.successes;
    if (jobs_.size() < kJobs) jobs_.insert(failure.job);
    ++failures_;
    if (failure.is_nodes_fault || failure.job_succeeds) ++telling_;
    return telling_ >= kFailures || (failures_ >= kFailures && jobs_.size() >= kJobs &&
                                     failure.successes > successes_before_);
  }

 private:
  static constexpr std::int64_t kFailures = 10;
  static constexpr std::size_t kJobs = 5;

  std::set<JobId> jobs_;
  std::int64_t failures_ = 0;
  std::int64_t telling_ = 0;
  std::int64_t successes_before_ = 0;
};

enum class NodeState : std::uint8_t {
  kReady,
  kDraining,
  kDrained,
  kUnhealthy,
  kSetAside,
  kSilent,
  kLost,
};
NAMES_OF(NodeState, "ready", "draining", "drained", "unhealthy", "set_aside", "silent", "lost");

struct NodeLife {
  NodeRecord record;
  bool is_removed = false;  // Its NodeId stays, for the next node of that name.
  bool is_connected = false;
  bool is_leaving = false;           // Its agent is stopping.
  bool serves_applications = false;  // As in NodeReport.
  std::string trouble;
  std::optional<Time> aside_until;
  std::set<std::int64_t> busy_gpus;

  [[nodiscard]] NodeState state(bool has_tasks) const {
    // A NodeManager is shut down at the end of its drain.
    const bool was_shut_down =
        record.spec.kind == NodeKind::kNodeManager && record.is_draining && record.strays.empty();
    if (record.is_lost) return was_shut_down ? NodeState::kDrained : NodeState::kLost;
    if (!is_connected) return NodeState::kSilent;
    if (is_leaving) return NodeState::kDraining;
    if (record.is_draining) {
      return has_tasks || serves_applications ? NodeState::kDraining : NodeState::kDrained;
    }
    if (!trouble.empty()) return NodeState::kUnhealthy;
    return aside_until ? NodeState::kSetAside : NodeState::kReady;
  }

  // For NodeReport::serves_applications. It holds before a drain too, so that the node has to
  // report only the one change that ends the drain.
  [[nodiscard]] bool is_needed(Time now, const auto& hosts_applications) const {
    return !record.is_draining ||
           (now < record.drain_deadline.value_or(kNoEnd) && hosts_applications());
  }

  [[nodiscard]] std::optional<Time> until() const {
    return record.is_draining ? record.drain_deadline : aside_until;
  }
};

struct NodeView {
  NodeSpec spec;
  Resources used;
  NamedResources used_resources;
  bool accepts_tasks = false;
  NodeState state = NodeState::kReady;
  std::string trouble;
  std::optional<Time> until;  // The deadline of its drain, or the end of its time aside.
};

}  // namespace heddle

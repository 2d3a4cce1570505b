#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/lifecycle/state/failure_streak.h"
#include "core/model/cluster.h"

namespace heddle {

enum class NodeState : std::uint8_t {
  kReady,
  kDraining,
  kDrained,
  kUnhealthy,
  kSetAside,
  kSilent,
  kLost,
};
constexpr auto names_of(NodeState /*tag*/) {
  return std::to_array<std::string_view>(
      {"ready", "draining", "drained", "unhealthy", "set_aside", "silent", "lost"});
}

struct NodeLife {
  NodeRecord record;
  bool is_removed = false;  // Its NodeId stays, for the next node of that name.
  bool is_connected = false;
  bool is_leaving = false;  // Its agent is stopping.
  std::string trouble;
  std::optional<Time> aside_until;
  FailureStreak streak;
  std::set<std::int64_t> busy_gpus;

  [[nodiscard]] NodeState state(bool has_tasks) const {
    if (record.is_lost) return NodeState::kLost;
    if (!is_connected) return NodeState::kSilent;
    if (is_leaving) return NodeState::kDraining;
    if (record.is_draining) return has_tasks ? NodeState::kDraining : NodeState::kDrained;
    if (!trouble.empty()) return NodeState::kUnhealthy;
    return aside_until ? NodeState::kSetAside : NodeState::kReady;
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

#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "model/ids.h"
#include "model/resources.h"
#include "sched/node_index.h"
#include "sched/wait_reason.h"

namespace heddle {

// All the waiting tasks of one group.
struct Demand {
  QueueId queue{};
  Resources shape;
  std::int64_t count = 0;
};

struct Placement {
  GroupId group;
  NodeId node{};
};

// Hands out room in order of arrival.
//
// Groups wait in one of two lines: those that reserve cores, and those that do not. The head of a
// line that does not fit stops its line and holds room for one task, which later arrivals in the
// other line must leave alone. So nothing starves, yet a wait for cores does not stop work that
// needs none. A group that fits no node stands in neither line.
class Scheduler {
 public:
  void set_node(NodeId id, const Resources& capacity, bool open);
  // Replaces the group's demand. A count of 0 withdraws it.
  void set_demand(GroupId group, const Demand& demand);
  // Books a task that already runs.
  void occupy(NodeId node, QueueId queue, const Resources& shape);
  void release(NodeId node, QueueId queue, const Resources& shape);

  // Call once all events of this instant are in. The placements are already booked, and taken off
  // their groups' demand.
  [[nodiscard]] std::vector<Placement> decide();

  // As of the last decide(). Nothing if the group does not wait.
  [[nodiscard]] std::optional<WaitReason> why_waiting(GroupId group) const;
  [[nodiscard]] const NodeIndex& nodes() const { return nodes_; }
  [[nodiscard]] Resources used_by(QueueId queue) const;

 private:
  struct Hold {
    GroupId group;
    NodeId node{};
    Resources shape;
    WaitReason reason;
  };

  struct Line {
    std::map<GroupId, Demand> waiting;
    std::optional<Hold> hold;
  };

  Line* next_line();
  [[nodiscard]] std::optional<NodeId> find_room(const Resources& shape) const;
  void hold_room(Line& line);

  NodeIndex nodes_;
  std::array<Line, 2> lines_;
  std::map<GroupId, Demand> misfits_;  // Not tried again until a node changes.
  std::map<QueueId, Resources> used_by_queue_;
  bool changed_ = false;
};

}  // namespace heddle

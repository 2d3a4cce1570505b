#include "sched/scheduler.h"

#include <utility>

namespace heddle {

void Scheduler::set_node(NodeId id, const Resources& capacity, bool open) {
  if (!nodes_.set_node(id, capacity, open)) return;
  changed_ = true;
  auto all = std::exchange(misfits_, {});
  for (Line& line : lines_) all.merge(line.waiting);
  for (const auto& [group, demand] : all) set_demand(group, demand);
}

void Scheduler::set_demand(GroupId group, const Demand& demand) {
  changed_ = true;
  misfits_.erase(group);
  for (Line& line : lines_) line.waiting.erase(group);
  if (demand.count == 0) return;
  if (nodes_.find_large_enough(demand.shape)) {
    lines_.at(demand.shape.millicores > 0 ? 1 : 0).waiting.emplace(group, demand);
  } else {
    misfits_.emplace(group, demand);
  }
}

void Scheduler::occupy(NodeId node, QueueId queue, const Resources& shape) {
  changed_ = true;
  nodes_.occupy(node, shape);
  used_by_queue_[queue] += shape;
}

void Scheduler::release(NodeId node, QueueId queue, const Resources& shape) {
  changed_ = true;
  nodes_.release(node, shape);
  used_by_queue_[queue] -= shape;
}

std::vector<Placement> Scheduler::decide() {
  std::vector<Placement> placements;
  if (!changed_) return placements;
  for (Line& line : lines_) line.hold.reset();

  while (Line* const line = next_line()) {
    auto& [group, demand] = *line->waiting.begin();
    const std::optional<NodeId> node = find_room(demand.shape);
    if (!node) {
      hold_room(*line);
      continue;
    }
    occupy(*node, demand.queue, demand.shape);
    placements.push_back({.group = group, .node = *node});
    if (--demand.count == 0) line->waiting.erase(line->waiting.begin());
  }

  // Holds are made afresh in each round, so they move when another node frees first.
  for (const Line& line : lines_) {
    if (line.hold) nodes_.release(line.hold->node, line.hold->shape);
  }
  changed_ = false;
  return placements;
}

Scheduler::Line* Scheduler::next_line() {
  Line* earliest = nullptr;
  for (Line& line : lines_) {
    if (line.hold || line.waiting.empty()) continue;
    if (earliest == nullptr || line.waiting.begin()->first < earliest->waiting.begin()->first) {
      earliest = &line;
    }
  }
  return earliest;
}

// Reserved work is packed, so that large shapes stay possible. Other work is spread.
std::optional<NodeId> Scheduler::find_room(const Resources& shape) const {
  return shape.millicores > 0 ? nodes_.find_fullest(shape) : nodes_.find_emptiest(shape);
}

void Scheduler::hold_room(Line& line) {
  const auto& [group, demand] = *line.waiting.begin();
  const NodeId node = nodes_.find_large_enough(demand.shape).value();
  WaitReason reason = NoRoom{.needed = demand.shape, .free = nodes_.get(node).free()};
  for (const Line& other : lines_) {
    if (other.hold && other.hold->node == node) reason = Behind{other.hold->group.job};
  }
  nodes_.occupy(node, demand.shape);
  line.hold = Hold{.group = group, .node = node, .shape = demand.shape, .reason = reason};
}

std::optional<WaitReason> Scheduler::why_waiting(GroupId group) const {
  if (const auto misfit = misfits_.find(group); misfit != misfits_.end()) {
    const std::optional<Resources> largest = nodes_.largest();
    if (!largest) return NoNodes{};
    return FitsNoNode{.needed = misfit->second.shape, .largest = *largest};
  }
  for (const Line& line : lines_) {
    if (!line.hold || !line.waiting.contains(group)) continue;
    if (line.hold->group == group) return line.hold->reason;
    return Behind{line.hold->group.job};
  }
  return std::nullopt;
}

Resources Scheduler::used_by(QueueId queue) const {
  const auto found = used_by_queue_.find(queue);
  return found == used_by_queue_.end() ? Resources{} : found->second;
}

}  // namespace heddle

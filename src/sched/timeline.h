#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sched/books.h"

namespace heddle {

// Room on one node, kept for a waiting task.
struct Hold {
  JobId owner{};
  JobSlot job = 0;  // Good only during the round.
  std::uint32_t group = 0;
  NodeId node{};
  Room room;
  // When enough time limits will have run out. Without one, the room is kept as it frees.
  std::optional<Time> start;
  Time end = kNoEnd;
  Room spare;  // What the node has beside it at its start.

  // Whether a task that starts now and runs until `until` is still there at the hold's start.
  [[nodiscard]] bool meets(Time until) const { return !start || until > *start; }
};

// The future of the nodes, as far as time limits tell it, and the holds that are made on it. Holds
// are made afresh in each round, so they move when another node frees first.
class Timeline {
 public:
  void begin_round(Time now);
  void end_round();
  void note_start(NodeId node, const Room& shape, Time until);
  void note_end(NodeId node);

  // The hold that a task would delay if it started on the node now.
  [[nodiscard]] const Hold* find_delayed(NodeId node, const Room& shape, Time until) const;
  // Holds room on the node where the task can start first, among those that its rules allow.
  // Returns false if there is none.
  bool hold(const Books& books, JobSlot slot, std::uint32_t group);

  [[nodiscard]] const std::vector<Hold>& holds() const { return holds_; }
  [[nodiscard]] bool is_lifted(NodeId node) const;
  // When a hold that gains nothing is next to be lifted.
  [[nodiscard]] std::optional<Time> next_lift() const;

 private:
  [[nodiscard]] std::vector<NodeId> candidates(const Books& books, JobSlot slot,
                                               std::uint32_t group);
  [[nodiscard]] Room held_at(NodeId node, Time when) const;
  [[nodiscard]] Hold plan(const Books& books, Hold wanted) const;

  Time now_;
  std::vector<Hold> holds_;
  std::vector<Hold> holds_before_;
  std::vector<NodeId> freed_;  // The latest, since the last round.
  std::uint32_t cursor_ = 0;
  // For each node with a hold of no known start: when that is lifted, unless a task ends there.
  std::map<NodeId, Time> stalls_;
};

}  // namespace heddle

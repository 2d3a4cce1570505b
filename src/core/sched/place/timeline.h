#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/sched/ledger/ledger.h"

namespace heddle {

// The future of the nodes, as far as time limits tell it, and the holds that are made on it. Holds
// are made afresh in each round, so they move when another node frees first.
class Timeline {
 public:
  void begin_round(Time now);
  void end_round();
  void note_start(NodeId node, const Room& shape, Time until);
  void note_end(NodeId node, const Room& shape);

  [[nodiscard]] bool is_held(NodeId node) const {
    return raw(node) < by_node_.size() && !by_node_[raw(node)].empty();
  }
  // The earliest hold that a task would delay if it started on the node now.
  [[nodiscard]] const Hold* find_delayed(NodeId node, const Room& shape, Time until,
                                         bool passes_holds, std::optional<JobId> but = {}) const;
  // Holds room where a task of the group, or the job's whole gang, can start first, on nodes that
  // its rules allow. Returns false if there are none.
  bool hold(Ledger& ledger, JobSlot slot, std::uint32_t group);
  void hold_firmly(const std::vector<Hold>& holds);

  // One for each job and group that has holds, with all their room and the first one's node.
  [[nodiscard]] const std::vector<Hold>& reservations() const { return reservations_; }
  [[nodiscard]] std::vector<NodeId> nodes_of(JobId owner) const;
  [[nodiscard]] bool is_lifted(NodeId node, const JobAccount& job) const;
  // When a hold that gains nothing is next to be lifted.
  [[nodiscard]] std::optional<Time> next_lift() const { return next_lift_; }

 private:
  // A hold with no known start is lifted then, unless one of its owner's nodes gains what it lacks.
  // So are those of the jobs that have waited as long, which would gain no more.
  struct Stall {
    JobId owner{};
    Time since;
    Time lift_at;
    unsigned lacking = 0;  // As Room::kinds().

    [[nodiscard]] bool covers(const JobAccount& job) const { return job.waiting_since <= since; }
  };

  void note_stall(const Ledger& ledger, const Hold& hold);
  [[nodiscard]] const std::vector<std::size_t>& holds_on(NodeId node) const;
  void add(const Hold& hold);
  [[nodiscard]] Room held_at(NodeId node, Time when) const;
  [[nodiscard]] Hold plan(const Ledger& ledger, Hold wanted, Time from) const;
  // Nothing if the node cannot be held for that.
  [[nodiscard]] std::optional<Hold> offer(const Ledger& ledger, Hold wanted) const;

  [[nodiscard]] std::vector<NodeId> sample(const Ledger& ledger, const Hold& wanted,
                                           std::size_t size);
  [[nodiscard]] std::vector<Hold> plan_task(const Ledger& ledger, Hold wanted);
  [[nodiscard]] std::vector<Hold> plan_gang(Ledger& ledger, const Hold& wanted);
  [[nodiscard]] std::vector<Hold> plan_gang_on(Ledger& ledger, Hold wanted,
                                               const std::vector<NodeId>& nodes) const;
  [[nodiscard]] std::vector<Hold> plan_gang_as_if_empty(const Ledger& ledger, Hold wanted) const;
  [[nodiscard]] std::vector<Hold> align(const Ledger& ledger, const std::map<NodeId, Hold>& parts,
                                        Time start) const;

  Time now_;
  std::vector<Hold> holds_;
  std::vector<std::vector<std::size_t>> by_node_;
  std::vector<Hold> reservations_;
  std::vector<Hold> holds_before_;
  std::vector<NodeId> freed_;  // The latest, since the last round.
  std::uint32_t cursor_ = 0;
  std::map<NodeId, Stall> stalls_;
  std::optional<Time> next_lift_;
};

}  // namespace heddle

#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "core/sched/place/start_check.h"
#include "core/sched/preempt/grounds.h"

namespace heddle {

struct Victim {
  NodeId node{};
  AttemptId id;
  Right right;
  AttemptId unit;  // The same for tasks that go together: a gang, or a master's whole job.
};

// The ledger as it would be with some tasks gone and others started. It changes the ledger itself,
// so that a StartCheck can judge it, and undoes every step at its end.
class TrialState {
 public:
  explicit TrialState(Ledger& ledger) : ledger_(ledger) {}
  TrialState(const TrialState&) = delete;
  TrialState& operator=(const TrialState&) = delete;
  ~TrialState() { undo_to(0); }

  // Does nothing if the task is gone already.
  void end(NodeId node, Task& task);
  void end_all(const std::vector<Victim>& victims);
  // Takes back its end, if it is in nobody's way.
  bool keep(NodeId node, Task& task);
  // Starts a task if room, rules and limits allow it.
  bool start(JobSlot slot, const Spot& spot) { return start(slot, spot, /*is_claimed=*/false); }
  // All of them or, where one cannot start, none. A min_user_share moves with what others wait
  // for, so it does not stop those for which tasks have been given notice.
  bool start_all(JobSlot slot, const std::vector<Spot>& spots, bool is_claimed = false);
  // Keeps every start out of the node's free room, up to this much.
  void fence(NodeId node, Room room);
  // No search may choose it. This is never undone.
  void shield(AttemptId id) { shielded_.insert(id); }
  [[nodiscard]] bool is_shielded(AttemptId id) const { return shielded_.contains(id); }
  // Whether a task of the job has started here.
  [[nodiscard]] bool has_started(JobSlot slot) const { return starts_.of(slot) > 0; }

  [[nodiscard]] bool has_place(JobSlot slot, const Spot& spot) const {
    return StartCheck(ledger_, ledger_.jobs[slot]).fits(spot);
  }
  [[nodiscard]] std::optional<Breach> find_limit(JobSlot slot, std::uint32_t group) const;

  [[nodiscard]] std::size_t mark() const { return steps_.size(); }
  void undo_to(std::size_t mark);

 private:
  struct Step {
    Task* task = nullptr;  // Null for one that has not really started.
    std::int64_t count = 1;
    JobSlot job = 0;
    Spot spot;
    bool opened_job = false;
    bool is_fence = false;
  };

  bool start(JobSlot slot, const Spot& spot, bool is_claimed);
  [[nodiscard]] bool is_owed_to_same_user(const JobAccount& job, const Need& need) const;

  Ledger& ledger_;
  std::vector<Step> steps_;
  std::vector<Room> fences_;
  Tally<JobSlot> starts_;
  std::set<AttemptId> shielded_;
};

}  // namespace heddle

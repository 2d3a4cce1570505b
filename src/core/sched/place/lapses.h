#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include "core/sched/ledger/ledger.h"

namespace heddle {

// What a claim is on.
using Claimed = std::variant<NodeId, LimitId>;

// Keeps a claim that waits for tasks which may never end from idling room for ever. One that gains
// nothing for max_hold lapses, and is lifted for as long again. Each lapse doubles both times, so
// the job does get to wait out the tasks that end, however long they take.
//
// The tasks with no time limit that ran on a node all through such a stall are its blockers. A job
// that cannot fit beside them has nothing to gain there, so its lift lasts until one of them ends.
class Lapses {
 public:
  // For how long the job's claims may now gain nothing.
  static Duration patience_of(const Ledger& ledger, const JobAccount& job);

  // max_hold, doubled so often.
  static Duration doubled_hold(const Ledger& ledger, const JobAccount& job, int times);

  // A lift ends only once a task has come or gone, or two jobs would take turns at lapsing for
  // ever.
  void begin_round(Ledger& ledger, bool has_new_work, Time now);
  // After a reload. A limit may have been raised, so only the lifts on nodes go on.
  void carry_over(const Lapses& before, const Ledger& ledger);
  // The job has a claim with no known start. A senior gains only by lacking less than it ever has,
  // so room that frees and is taken again is no gain.
  void note_stall(Ledger& ledger, JobSlot slot, double lacking, Time now);
  // It has no such claim any more.
  void end_stall(Ledger& ledger, JobSlot slot);

  // Ends the lifts of the claims that this task was in the way of when they lapsed.
  void note_end(Ledger& ledger, NodeId node, const Task& task);
  // Whether a lift has ended early since the last call.
  bool take_ended_lift() { return std::exchange(has_ended_lift_, false); }

  [[nodiscard]] std::optional<Time> due_at() const {
    return stalls_.empty() ? std::nullopt : std::optional(stalls_.begin()->first);
  }
  [[nodiscard]] std::optional<JobSlot> first_due(Time now) const {
    return due_at() && *due_at() <= now ? std::optional(stalls_.begin()->second) : std::nullopt;
  }
  // For a job that is due: first for each thing that it claims, and then once for the job.
  void lift(Ledger& ledger, const Claimed& claimed, const Claim& claim, const Room& gained,
            Time now);
  void count_lapse(Ledger& ledger, JobSlot slot, Time now);

  // A lift also holds for the other jobs that would have gained no more: on a node those that do
  // not fit beside its blockers, and on a limit those that need more than had added up.
  [[nodiscard]] bool is_lifted(const Ledger& ledger, const Claimed& claimed, const JobAccount& job,
                               const Room& need) const;
  // Time::min() if it has never been lifted there.
  [[nodiscard]] Time last_lapse(NodeId node, const JobAccount& job) const;

 private:
  struct Lift {
    Time stalled_since;
    Time from;
    Time until;
    JobId owner{};
    Room wanted;
    Room gained;
    Room blocked;  // What the node's blockers use. It is empty once one of them has ended.
  };

  [[nodiscard]] bool is_over(const Lift& lift) const {
    return lift.until <= changed_at_ && lift.blocked == Room{};
  }
  void end_lift(Ledger& ledger, Lift& lift, const Task& task);
  void cut_short(Ledger& ledger, Lift& lift) const;

  std::set<std::pair<Time, JobSlot>> stalls_;
  std::multimap<Claimed, Lift> lifts_;
  // The owners of the lifts that a blocker's end has just ended, and when their stalls began.
  std::vector<std::pair<JobId, Time>> unblocked_;
  Time changed_at_;
  bool has_ended_lift_ = false;
};

}  // namespace heddle

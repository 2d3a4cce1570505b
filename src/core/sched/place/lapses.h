#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <variant>

#include "core/sched/ledger/ledger.h"

namespace heddle {

// What a claim is on.
using Claimed = std::variant<NodeId, LimitId>;

// Keeps a claim that waits for tasks which may never end from idling room for ever. One that gains
// nothing for max_hold lapses, and is lifted for as long again. Each lapse doubles both times, so
// the job does get to wait out the tasks that end, however long they take.
class Lapses {
 public:
  // For how long the job's claims may now gain nothing.
  static Duration patience_of(const Ledger& ledger, const JobAccount& job);

  // A lift ends only once a task has come or gone, or two jobs would take turns at lapsing for
  // ever.
  void note_change(Time now) { changed_at_ = now; }
  // The job has a claim with no known start. A senior gains only by lacking less than it ever has,
  // so room that frees and is taken again is no gain.
  void note_stall(Ledger& ledger, JobSlot slot, double lacking, Time now);
  // It has no such claim any more.
  void end_stall(Ledger& ledger, JobSlot slot);

  // Ends the lifts of the claims that this task was in the way of when they lapsed.
  void note_end(Ledger& ledger, NodeId node, const Task& task);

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

  // A lift also holds for the jobs that had waited as long, unless they have more time to gain, or
  // the room that had added up would have been enough for them.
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
  };

  void end_lift(Ledger& ledger, Lift& lift, const Task& task) const;
  void cut_short(Ledger& ledger, Lift& lift) const;

  std::set<std::pair<Time, JobSlot>> stalls_;
  std::multimap<Claimed, Lift> lifts_;
  Time changed_at_;
};

}  // namespace heddle

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/time.h"
#include "core/sched/place/claims.h"
#include "core/sched/preempt/victim_search.h"

namespace heddle {

// A task that is to get notice, or whose notice now has another reason.
struct PreemptNotice {
  AttemptId attempt;
  JobId taker{};
  Ground ground = Ground::kShare;
};

// The claims that have victims, and the notices that follow from them. The Planner finds them. Each
// stands for as long as its taker could really start on its spots once the victims of all are gone,
// and nothing may start that would change that.
class Preemption {
 public:
  void note_noticed(NodeId node, AttemptId id, const Notice& notice);
  // It is being stopped anyway, so its room counts as free to come.
  void note_leaving(NodeId node, AttemptId id);
  void note_end(Ledger& ledger, const Task& task);
  // What was decided about the job, as taker or as victim, is to be decided again.
  void reconsider(JobId id);
  // Any share may have changed.
  void doubt_grounds() { has_doubts_ = !claims_.empty(); }

  void add(PreemptClaim claim);
  // Spares the victims of each claim that has cost no task yet and that `has_ground` refuses. It is
  // asked with the earlier claims carried out in the trial.
  void call_off(Ledger& ledger,
                const std::function<bool(const PreemptClaim&, TrialState&)>& has_ground);
  // Drops the claims that no longer stand, and the victims that are no longer needed.
  void review(Ledger& ledger);
  // The same, and leaves those that stand in the trial.
  void foresee(Ledger& ledger, TrialState& trial);
  // Keeps the victims of each claim that may yet stand again from other takers.
  void shield_called_off(TrialState& trial) const;
  // Removes and returns one whose victims are gone and whose taker can start.
  std::optional<PreemptClaim> take_ripe(Ledger& ledger);
  // Whether these tasks can start now, and all claims then still stand.
  bool leaves_room(Ledger& ledger, JobSlot slot, const std::vector<Spot>& spots) const;
  // Keeps what is freed for its takers. As of the last review().
  void hold_room(Ledger& ledger, Claims& claims, Time now);
  // What has changed for the victims since the last call.
  void settle(Ledger& ledger, Time now, std::vector<PreemptNotice>& notices,
              std::vector<AttemptId>& spared);

  [[nodiscard]] bool is_quiet() const {
    return claims_.empty() && noticed_.empty() && called_off_.empty() && pinned_.empty();
  }
  [[nodiscard]] bool has_doubts() const { return has_doubts_; }
  [[nodiscard]] bool has_unexplained_notices() const { return unexplained_; }
  // Counts the times that a claim was dropped before its taker started.
  [[nodiscard]] std::uint64_t drops() const { return drops_; }
  // Whether its victims were on their way out when its claim was forgotten.
  [[nodiscard]] bool is_owed(JobId taker) const;
  [[nodiscard]] std::int64_t count_claimed(JobId taker, std::uint32_t group) const {
    return claimed_.of({.job = taker, .position = group});
  }
  [[nodiscard]] std::int64_t count_called_off(JobId taker, std::uint32_t group) const;
  [[nodiscard]] const std::vector<PreemptClaim>& claims() const { return claims_; }
  [[nodiscard]] std::optional<Time> due_at() const;

 private:
  struct Noticed {
    NodeId node{};
    std::optional<JobId> taker;
    Time kill_at;
  };

  [[nodiscard]] bool has_cost_a_task(const PreemptClaim& claim) const;
  [[nodiscard]] bool puts_off_an_earlier(Ledger& ledger, const PreemptClaim& claim) const;
  void end_leaving(Ledger& ledger, TrialState& trial) const;
  // Ends the tasks that are leaving, and keeps back the room of the claims that are called off.
  void begin_trial(Ledger& ledger, TrialState& trial) const;
  std::vector<Victim> drop_needless(Ledger& ledger);
  void hold(Ledger& ledger, const PreemptClaim& claim, Claims& claims, Time now) const;

  std::vector<PreemptClaim> claims_;
  // Their victims have had their signal, and may yet exit on it. Each keeps its room for that long,
  // and stands again if one does.
  std::vector<PreemptClaim> called_off_;
  Tally<GroupId> claimed_;
  std::map<NodeId, Room> spare_;  // On the nodes of claims, once all are done.
  std::map<AttemptId, Noticed> noticed_;
  std::map<AttemptId, Noticed> leaving_;
  std::vector<JobId> pinned_;
  bool unexplained_ = false;
  bool has_doubts_ = false;
  std::uint64_t drops_ = 0;
  std::uint64_t setbacks_ = 0;
};

}  // namespace heddle

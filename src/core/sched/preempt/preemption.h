#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/time.h"
#include "core/sched/place/timeline.h"
#include "core/sched/preempt/victim_search.h"

namespace heddle {

// How much effort searches for victims may spend, in the units of VictimSearch::effort(). One
// search can cost as much as thousands of placements, so effort is earned, by time and by tasks
// that end. Only a large or very busy cluster ever runs out.
class EffortBudget {
 public:
  static constexpr std::int64_t kMost = 4'000'000;

  void earn_until(Time now) {
    earn(std::clamp<std::int64_t>((now - counted_until_).count(), 0, kMost) * kPerMillisecond);
    counted_until_ = now;
  }
  void earn_for_an_end() { earn(kPerEnd); }
  void spend(std::int64_t effort) { left_ -= effort; }

  [[nodiscard]] bool is_overdrawn() const { return left_ < 0; }
  // For one that is overdrawn.
  [[nodiscard]] Time repaid_at() const {
    return counted_until_ + Duration(1 - (left_ / kPerMillisecond));
  }

 private:
  static constexpr std::int64_t kPerMillisecond = 250;  // About a twentieth of the thread.
  static constexpr std::int64_t kPerEnd = 64;

  void earn(std::int64_t effort) { left_ = std::min(left_ + effort, kMost); }

  std::int64_t left_ = kMost;
  Time counted_until_;
};

// A task that is to get notice, or whose notice now has another reason.
struct PreemptNotice {
  AttemptId attempt;
  JobId taker{};
  Ground ground = Ground::kShare;
};

// The claims that are under way. Each stands only for as long as its taker could really start on
// its spots once its victims are gone; when it falls, they are spared.
class Preemption {
 public:
  void note_noticed(NodeId node, AttemptId id, JobId taker);
  // It is being stopped anyway, so its room counts as free to come.
  void note_leaving(NodeId node, AttemptId id);
  void note_end(AttemptId id);
  // What was decided about the job, as taker or as victim, is to be decided again.
  void reconsider(JobId id);

  // The leaf has less now, so it may no longer be above its share.
  void recheck_grounds(const Ledger& ledger, QueueId leaf);
  // Any share may have changed.
  void recheck_all_grounds();
  // Makes the rechecks that were put off for want of effort, if there is some again.
  void catch_up(Time now);

  // Drops the claims that no longer stand, and the victims that are no longer needed.
  void review(Ledger& ledger);
  // Removes and returns one whose victims are gone and whose taker can start.
  std::optional<Claim> take_ripe(Ledger& ledger);
  // Whether these tasks can start now, and all claims then still stand.
  bool leaves_room(Ledger& ledger, JobSlot slot, const std::vector<Spot>& spots) const;
  // Keeps what is freed for its takers. As of the last review().
  void hold_room(Ledger& ledger, Timeline& timeline);
  // Keeps tasks that clash with the gang off the nodes that are held for it, until the next
  // review().
  void promise(Ledger& ledger, JobSlot gang, NodeId node);
  // Looks for new ones. Returns whether it found any.
  bool plan(Ledger& ledger, const SharedCores& shared_cores, Time now);
  // What has changed for the victims since the last call.
  void settle(Ledger& ledger, std::vector<PreemptNotice>& notices, std::vector<AttemptId>& spared);

  [[nodiscard]] bool is_quiet() const {
    return claims_.empty() && noticed_.empty() && promised_.empty() && pinned_.empty();
  }
  [[nodiscard]] bool has_unexplained_notices() const { return unexplained_; }
  [[nodiscard]] std::int64_t count_claimed(JobId taker, std::uint32_t group) const {
    return claimed_.of({.job = taker, .position = group});
  }
  [[nodiscard]] const std::vector<Claim>& claims() const { return claims_; }
  [[nodiscard]] bool is_victim(AttemptId id) const {
    return noticed_.contains(id) || leaving_.contains(id);
  }
  [[nodiscard]] std::optional<Time> due_at() const { return due_at_; }

 private:
  struct Noticed {
    NodeId node{};
    std::optional<JobId> taker;
  };

  // Of those that take such a victim on the ground of a share or a guarantee.
  void drop_claims(const std::function<bool(const Victim&)>& is_affected);
  void withdraw_promises(Ledger& ledger);
  // Reviews the claims, and leaves those that stand in the trial.
  void foresee(Ledger& ledger, TrialState& trial);
  std::vector<Victim> drop_needless(Ledger& ledger);
  void add(Claim claim);
  bool plan_for_each(Ledger& ledger, const SharedCores& shared_cores, std::vector<JobSlot> takers,
                     Time now);
  void plan_for(Ledger& ledger, TrialState& trial, VictimSearch& search, JobSlot slot, Time now);
  std::optional<Claim> plan_gang(Ledger& ledger, TrialState& trial, VictimSearch& search,
                                 JobSlot slot, Time now);
  [[nodiscard]] std::vector<NodeId> nodes_in_turn(const Ledger& ledger, VictimSearch& search,
                                                  const Room& wanted);

  std::vector<Claim> claims_;
  Tally<GroupId> claimed_;
  std::map<NodeId, Room> spare_;  // On the nodes of claims, once all are done.
  std::vector<NodeId> promised_;
  std::map<AttemptId, Noticed> noticed_;
  std::map<AttemptId, Noticed> leaving_;
  std::vector<JobId> pinned_;
  bool unexplained_ = false;
  bool owes_recheck_ = false;
  std::uint32_t cursor_ = 0;
  Time rests_until_;
  EffortBudget budget_;
  std::optional<Time> due_at_;
};

}  // namespace heddle

#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "core/sched/ledger/limits.h"
#include "core/sched/ledger/node_rules.h"
#include "core/sched/place/claims.h"
#include "core/sched/place/shared_cores.h"

namespace heddle {

// What keeps a task off one node.
struct Obstacle {
  enum class Of : std::uint8_t { kClosed, kRule, kRoom, kHold };

  Of what = Of::kClosed;
  Objection rule{};
  Kind lacking = 0;
  const Hold* hold = nullptr;  // The earliest that the task would delay.
};

// May a task of this job start? It may if no limit stops it, and some node has no obstacle for it.
// Placing, backfilling, preempting and `heddle why` all ask here, so they cannot disagree.
class StartCheck {
 public:
  // What the gang's other tasks take of each held node, while it is being fitted.
  using Taken = std::map<NodeId, Room>;

  // For a start now, which must delay no hold. Limits judge a gang as a whole.
  StartCheck(const Ledger& ledger, const JobAccount& job, const Claims& claims, Time now)
      : ledger_(ledger),
        job_(job),
        claims_(&claims),
        until_(job.end_of_task_started(now)),
        passes_claims_(claims.waits_for_master(ledger, job)) {}
  // For a start in a TrialState, where no hold binds and a gang's tasks start one by one.
  StartCheck(const Ledger& ledger, const JobAccount& job) : ledger_(ledger), job_(job) {}

  // The first limit that stops the group's next task on every node.
  [[nodiscard]] std::optional<Breach> find_limit(std::uint32_t group,
                                                 bool heeds_user_share = true) const;
  // The same, or else its queue's share of the cores.
  [[nodiscard]] std::optional<Breach> find_limit(std::uint32_t group,
                                                 const SharedCores& cores) const;
  // The label_max behind an Objection::kLabelMax.
  [[nodiscard]] std::optional<Breach> find_label_limit(Spot spot) const;

  // The first, in the order of Obstacle::Of.
  [[nodiscard]] std::optional<Obstacle> find_obstacle(Spot spot, const Taken& taken = {}) const {
    const NodeIndex::Node& node = ledger_.nodes[spot.node];
    if (!node.open) return Obstacle{.what = Obstacle::Of::kClosed};
    if (has_node_rules(ledger_, job_, spot.group)) {
      if (const auto rule = find_rule(spot)) {
        return Obstacle{.what = Obstacle::Of::kRule, .rule = *rule};
      }
    }
    if (const auto kind = job_.groups[spot.group].need.shape.lack_in(node.free)) {
      return Obstacle{.what = Obstacle::Of::kRoom, .lacking = *kind};
    }
    if (is_trial() || !claims_->is_held(spot.node)) return std::nullopt;
    return find_hold(spot, taken);
  }
  // Whether there is none. Most nodes are full, which is cheaper to see than any rule.
  [[nodiscard]] bool fits(Spot spot, const Taken& taken = {}) const {
    return job_.groups[spot.group].need.shape.fits_in(ledger_.nodes[spot.node].free) &&
           !find_obstacle(spot, taken);
  }
  [[nodiscard]] Passer as_passer(std::uint32_t group) const;
  // Whether only tasks and holds keep that much `room` from it, so that a wait can help.
  [[nodiscard]] bool fits_once_freed(Spot spot, const Room& room) const {
    return ledger_.nodes[spot.node].could_take(room) &&
           !find_objection(ledger_, job_, spot.group, spot.node);
  }

 private:
  [[nodiscard]] bool is_trial() const { return claims_ == nullptr; }
  [[nodiscard]] Candidate candidate(const Need& need) const;
  [[nodiscard]] std::optional<Objection> find_rule(Spot spot) const;
  [[nodiscard]] std::optional<Obstacle> find_hold(Spot spot, const Taken& taken) const;

  const Ledger& ledger_;
  const JobAccount& job_;
  const Claims* claims_ = nullptr;
  Time until_ = kNoEnd;
  bool passes_claims_ = false;
};

}  // namespace heddle

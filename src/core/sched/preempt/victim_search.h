#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/sched/place/shared_cores.h"
#include "core/sched/preempt/grounds.h"
#include "core/sched/preempt/trial_state.h"
#include "core/sched/preempt/victim_index.h"

namespace heddle {

// A search looks at every node of a cluster with no more than these.
constexpr std::uint32_t kFewNodes = 512;

// Room that preemption takes for one waiting task, or for a gang.
struct PreemptClaim {
  JobId taker{};
  std::vector<Spot> spots;
  std::vector<Victim> victims;  // Those that are not gone yet.
  std::vector<Victim> spared;   // They have had notice for it, and may still exit on that.
  Time graces_end;              // Of all that have had notice for it.
  double loss = 0;
  bool has_killed = false;
  bool fits_now = false;  // As of the last review, for one that has killed.
  bool skips_ranks = false;
  bool passes_shares = false;  // As in the Footing on which it was made.
  std::int64_t position = 0;   // Of its task among the group's unfinished ones.
};

// Finds the victims that lose least for one waiting job, and leaves what it finds in the trial.
class VictimSearch {
 public:
  VictimSearch(Ledger& ledger, TrialState& trial, VictimIndex& index,
               const SharedCores& shared_cores, Footing footing, JobSlot taker, Time now);

  // One claim for each of up to `count` tasks, on these nodes.
  std::vector<PreemptClaim> for_tasks(std::uint32_t group, std::int64_t count,
                                      std::span<const NodeId> nodes);
  // Leaves the trial as it was if the whole gang cannot start.
  std::optional<PreemptClaim> for_gang(std::span<const NodeId> nodes);

  // It takes no task there but on the ground of priority.
  void allow_only_priority(NodeId node) { only_for_priority_.insert(node); }
  void close(NodeId node) { closed_.insert(node); }

  // Whether it has a ground against any task at all.
  bool has_any_ground(std::uint32_t group);
  // In order of id: at least the nodes where it has a ground, and enough of those where it has
  // room.
  std::vector<NodeId> nodes_worth_a_look(std::uint32_t group);
  // Roughly, the tasks and jobs that it has looked at.
  [[nodiscard]] std::int64_t effort() const { return effort_; }

 private:
  // A task, with all that would go with it.
  struct Unit {
    NodeId node{};
    Task* task = nullptr;
    double loss = 0;
    double merit = 0;  // Loss for each part of what is lacking that it gives.
    Room onward;       // What it and the units after it hold.
  };

  struct Choice {
    Spot spot;
    double loss = 0;
    std::vector<Unit> units;
  };

  // A depth-first search of one node's units, whose first descent is the greedy choice.
  struct Cover {
    std::vector<Unit> units;
    Choice trying;
    std::optional<Choice> best;
    int steps = 0;
  };

  struct Tactic {
    bool pools = false;        // A victim's loss is shared by all the tasks that it would serve.
    bool limits_last = false;  // The node's victims are chosen before those for a queue's limit.
  };
  using Offers = std::set<std::pair<double, NodeId>>;

  bool has_ground_against(const Grounds& grounds, JobSlot victim);
  std::vector<NodeId> nodes_with_victims(const Grounds& grounds, QueueId top);
  std::optional<PreemptClaim> for_gang_by_packing(std::span<const NodeId> nodes);
  std::vector<Unit> units_by_loss(std::span<const NodeId> nodes, QueueId beneath);
  std::optional<Choice> take_best(std::uint32_t group, Offers& offers);
  bool carry_out(const Choice& choice, PreemptClaim& claim);
  std::vector<PreemptClaim> one_by_one(std::uint32_t group, std::int64_t count,
                                       std::span<const NodeId> nodes, Tactic tactic);
  [[nodiscard]] double count_served(const Task& task, const Room& shape) const;

  [[nodiscard]] bool goes_whole(const Task& task) const;
  [[nodiscard]] double own_loss(const Task& task) const;
  double loss_of(const Task& task);
  [[nodiscard]] std::optional<Right> ground_against(const Task& task) const;
  [[nodiscard]] bool may_take(NodeId node, const Task& task) const;
  void end(const Unit& unit, std::vector<Victim>* victims);

  [[nodiscard]] double help_from(const Spot& spot, const Task& task) const;
  void extend(Cover& cover, std::size_t from);
  std::optional<Choice> choose(const Spot& spot);
  bool clear_limits(std::uint32_t group, PreemptClaim& claim);
  const Unit* best_for_limit(const Breach& breach);

  Ledger& ledger_;
  TrialState& trial_;
  VictimIndex& victim_index_;
  const SharedCores& shared_cores_;
  Footing footing_;
  JobSlot taker_;
  Time now_;
  std::optional<Grounds> grounds_;
  std::set<NodeId> only_for_priority_;
  std::set<NodeId> closed_;
  std::map<JobSlot, double> whole_losses_;
  std::map<QueueId, std::vector<Unit>> under_limits_;  // By loss, for each queue at a limit.
  std::int64_t pooled_ = 1;  // How many waiting tasks may share the loss of one victim.
  bool saw_larger_ = false;  // A victim that could make room for several tasks.
  std::int64_t effort_ = 0;
};

}  // namespace heddle

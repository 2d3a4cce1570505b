#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/sched/place/start_check.h"

namespace heddle {

// The groups of a gang in the order in which to place them: those that others are to be with, and
// the large ones, first.
std::vector<std::uint32_t> gang_order(const Ledger& ledger, const JobAccount& job);

// Finds nodes for one job's tasks to start on now. It leaves the ledger as it was.
class Fitter {
 public:
  Fitter(Ledger& ledger, const Claims& claims, JobSlot slot, Time now);

  // The best node for the group's next task.
  std::optional<NodeId> find(std::uint32_t group);
  // The same, but it spares a node that another job may be about to hold again, if it can.
  std::optional<NodeId> find_sparing(std::uint32_t group);
  // As many of a gang's tasks as it can, in order of group.
  std::vector<Spot> fit_gang();
  // Whether a node was passed over for one that a task prefers.
  [[nodiscard]] bool is_waiting_for_preferred() const { return waits_for_preferred_; }

  // Those that could take all that waits come first: by how little they would strand, and then
  // tightest first. The others follow, by how much of it they could take.
  struct Ranked {
    Place place = 0;
    bool takes_all = false;
    std::int64_t tasks = 0;
    std::int64_t stranding =
        0;  // Tasks that would go on nodes whose named resources they do not use.
  };
  [[nodiscard]] std::vector<Ranked> rank_places(Scope scope) const;

 private:
  // Packing several shapes is hard, so a gang that does not fit in the usual way gets two more
  // tries.
  enum class Way : std::uint8_t { kUsual, kTight, kAbreast };

  // What some nodes could do for a group.
  struct Fit {
    std::int64_t tasks = 0;  // At most this many fit.
    std::int64_t stranding = 0;
  };

  [[nodiscard]] bool accepts(std::uint32_t group, NodeId node) const {
    return check_.fits({.group = group, .node = node}, taken_from_held_) &&
           !(spares_ && claims_.was_held(node, job_.job->id)) && !is_shunned(node);
  }
  [[nodiscard]] bool is_shunned(NodeId node) const {
    return std::ranges::find(shunned_, node) != shunned_.end();
  }
  // Calls until a try succeeds: first without all the nodes where the job has failed, and then
  // without only the later ones.
  void try_shunning(const auto& succeeds);
  std::optional<NodeId> find_best(std::uint32_t group);
  std::vector<Spot> fit_best();
  std::optional<NodeId> find_anywhere(std::uint32_t group);
  std::optional<NodeId> find_close(std::uint32_t group, Scope scope, const Tally<Place>& used);
  [[nodiscard]] std::optional<NodeId> best_of(std::uint32_t group,
                                              std::span<const NodeId> nodes) const;
  std::optional<NodeId> next_of(std::uint32_t group, std::span<const NodeId> nodes);
  [[nodiscard]] Fit count_room(std::uint32_t group, std::span<const NodeId> nodes) const;
  std::vector<Spot> try_each_way();
  std::vector<Spot> try_gang();
  std::vector<Spot> try_claimed_spots();
  void take(Spot spot, std::vector<Spot>& spots);
  void give_back(const std::vector<Spot>& spots);
  bool take_next(std::uint32_t group, std::vector<Spot>& spots);

  Ledger& ledger_;
  const Claims& claims_;
  JobSlot slot_;
  JobAccount& job_;
  Time now_;
  StartCheck check_;
  bool waits_for_preferred_ = false;
  bool spares_ = false;
  std::span<const NodeId> shunned_;
  // During a gang's trial.
  Way way_ = Way::kUsual;
  bool heeds_preferences_ = true;
  std::vector<Ranked> ranking_;  // As of when it last had to be made.
  StartCheck::Taken taken_from_held_;
  std::optional<Spot> last_;
  std::vector<std::pair<NodeKey, NodeId>> heap_;  // For the group of `last_`, best first.
};

}  // namespace heddle

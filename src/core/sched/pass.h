#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/sched/scheduler_state.h"

namespace heddle {

struct Placement {
  AttemptId attempt;
  std::uint32_t group = 0;
  NodeId node{};
};

// One pass over the waiting jobs, in order: each starts its tasks, gets a hold, or is passed over.
// It owns what it finds out on the way, which is good only until room is freed again.
class Pass {
 public:
  Pass(SchedulerState& state, std::vector<Placement>& placements, Time now)
      : state_(state), ledger_(state.ledger), placements_(placements), now_(now) {}

  // Returns whether its starts may have let a task start that it had passed over.
  [[nodiscard]] bool run();

 private:
  // Each hold keeps room idle, and costs every round some time.
  static constexpr std::size_t kMostHolds = 8;
  using Requests = std::set<std::pair<JobSlot, std::uint32_t>>;

  void serve_takers();
  bool overtake(const Claim& claim);
  void take_turns();
  bool judge(Turn& turn);
  void note_limit(const Turn& turn, const Breach& breach);
  [[nodiscard]] bool is_claimed(const JobAccount& job, std::uint32_t group) const;
  [[nodiscard]] bool may_hold(const Turn& turn) const;
  void let_users_go_on(QueueId leaf);
  void rule_out(ShapeClass member);
  void place(JobSlot slot, std::span<const Spot> spots);

  SchedulerState& state_;
  Ledger& ledger_;
  std::vector<Placement>& placements_;
  Time now_;
  bool pass_again_ = false;
  bool serves_idle_ = false;
  bool idle_waits_ = false;
  bool held_to_share_ = false;  // SharedCores has stopped a request.
  RuledOut ruled_out_;
  // The leaves that have a hold, with the kinds that each needs.
  boost::container::static_vector<std::pair<QueueId, unsigned>, kMostHolds> holders_;
  Requests without_hold_;
  // By leaf and user, those that a min_user_share has stopped.
  std::map<QueueId, std::map<std::string, Requests>> held_back_;
};

}  // namespace heddle

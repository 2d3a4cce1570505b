#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "core/sched/claimer.h"
#include "core/sched/order/turn_search.h"

namespace heddle {

// Keeps the order from offering requests that are bound to fail like one that just has. It changes
// nothing about who starts, and saves a pass from asking every job.
class Pruner {
 public:
  Pruner(SchedulerState& state, const Claimer& claimer, Time now)
      : state_(state), ledger_(state.ledger), claimer_(claimer), now_(now) {}

  [[nodiscard]] const RuledOut& ruled_out() const { return ruled_out_; }
  // This limit has stopped the request.
  void note_limit(const Turn& turn, const Breach& breach);
  // A request of the class has found no node. Room only shrinks during a pass.
  void rule_out(ShapeClass member);
  // A task has started in the leaf. Returns whether one that was passed over may start now.
  bool note_start(QueueId leaf, bool names_cores);

 private:
  using Requests = std::set<std::pair<JobSlot, std::uint32_t>>;

  [[nodiscard]] bool is_at_user_max(const Turn& turn, const Breach& breach) const;
  void bar_behind_claims(const Turn& turn, const Breach& breach);
  [[nodiscard]] bool stops_class(const Turn& turn, const Breach& breach) const;
  void let_users_go_on(QueueId leaf);

  SchedulerState& state_;
  Ledger& ledger_;
  const Claimer& claimer_;
  Time now_;
  RuledOut ruled_out_;
  bool held_to_share_ = false;  // SharedCores has stopped a request.
  // By leaf and user, those that a min_user_share has stopped.
  std::map<QueueId, std::map<std::string, Requests>> held_back_;
};

}  // namespace heddle

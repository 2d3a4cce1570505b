#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.h"
#include "core/sched/order/order.h"
#include "core/sched/preempt/preemption.h"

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

// What a search for victims must respect, as the last pass left it.
struct Surroundings {
  const SharedCores& shared_cores;
  const Order& order;
  const Claims& claims;
  Time now;
};

// Decides who takes whose room, and hands that to Preemption. It rations its own effort.
class Planner {
 public:
  void note_end() { budget_.earn_for_an_end(); }
  // If Preemption has doubts, and there is effort to spare.
  void call_off_groundless(Ledger& ledger, Preemption& preemption, Time now);
  // Looks for new claims. Returns whether it found any.
  bool plan(Ledger& ledger, Preemption& preemption, const Surroundings& around);
  [[nodiscard]] std::optional<Time> due_at() const { return due_at_; }

 private:
  class Round;

  // If so, it is due again when the rest is over.
  bool is_resting(const Preemption& preemption, Time now);
  std::vector<JobSlot> look_for_deadlock(Ledger& ledger, const Preemption& preemption);
  [[nodiscard]] bool may_be_deadlocked(const Ledger& ledger) const;

  std::uint32_t cursor_ = 0;
  Time rests_until_;
  std::uint64_t drops_seen_ = 0;
  std::uint64_t clear_at_ = 0;  // The Ledger::lone_changes at which there was no deadlock.
  EffortBudget budget_;
  std::optional<Time> due_at_;
};

}  // namespace heddle

#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "core/sched/ledger/ledger.h"
#include "core/sched/order/turnaround.h"

namespace heddle {

// The jobs whose age or rank is to be worked out again: in the next round, or at a set time.
class ReviewList {
 public:
  void add(JobSlot slot) { next_round_.push_back(slot); }
  // Takes back the job's set times.
  void cancel(JobAccount& job, JobSlot slot);
  // Works out the job's age and rank, and when it is to be looked at again.
  void review(Ledger& ledger, const Turnaround& turnaround, JobSlot slot, Time now);

  // `visit` must review() the job.
  template <class Visit>
  void for_each_due(Time now, const Visit& visit) {
    for (const JobSlot slot : next_round_) visit(slot);
    next_round_.clear();
    for (const auto* const steps : {&reviews_, &rank_steps_}) {
      while (!steps->empty() && steps->begin()->first <= now) visit(steps->begin()->second);
    }
  }
  // A review may let a job start. A new rank waits for the next round.
  [[nodiscard]] std::optional<Time> due_at() const {
    return reviews_.empty() ? std::nullopt : std::optional(reviews_.begin()->first);
  }

 private:
  std::vector<JobSlot> next_round_;
  std::set<std::pair<Time, JobSlot>> reviews_;
  std::set<std::pair<Time, JobSlot>> rank_steps_;
};

}  // namespace heddle

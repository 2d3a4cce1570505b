#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/lifecycle/job_table.h"

namespace heddle {

// Carries a preemption from its notice to its end. It owns the times at which the graces run out,
// and each queue's sum of lost work. The scheduler chooses the victims, and TaskRunner kills them.
class PreemptNotices {
 public:
  PreemptNotices(const Scheduler& scheduler, JobTable& jobs, Round& round,
                 std::map<std::string, Losses> losses)
      : scheduler_(scheduler), jobs_(jobs), round_(round), losses_(std::move(losses)) {}

  // A task that is under notice already keeps its grace, and gets no second signal.
  void give(Time now, const PreemptNotice& given);
  void call_off(AttemptId id);
  void plan_kill(const RunningAttempt& running);
  std::optional<Deadlines::Entry> first_kill();

  void count_loss(LiveJob& live, const Attempt& attempt);
  [[nodiscard]] Losses losses_of(QueueId queue) const;

 private:
  [[nodiscard]] bool stands(const Deadlines::Entry& entry) const;

  const Scheduler& scheduler_;
  JobTable& jobs_;
  Round& round_;
  Deadlines kills_;
  std::map<std::string, Losses> losses_;  // By the path of a leaf.
};

}  // namespace heddle

#pragma once

#include "core/lifecycle/job_table.h"
#include "core/lifecycle/state/deadlines.h"

namespace heddle {

// Keeps a fault that passes, or that is one node's, from using up a task's retries: it spaces the
// attempts out, and notes the nodes that the scheduler should try last. It owns the ends of those
// pauses.
class Retries {
 public:
  explicit Retries(JobTable& jobs) : jobs_(jobs) {}

  // The attempt has ended, and its task is to run again. Of a gang, give only the attempt that
  // decided its fate.
  void plan(Time now, LiveJob& live, const Attempt& attempt, bool is_nodes_fault);
  // Call when a gang's last task has gone.
  static void hold_gang(JobStatus& status);
  // The same as plan(), for an attempt from the store.
  void restore(LiveJob& live, const Attempt& attempt);

  // Lets the tasks whose pause is over wait for room.
  void end_pauses(Time now);
  [[nodiscard]] std::optional<Time> next_end();

 private:
  void queue(LiveJob& live, const Attempt& attempt, std::optional<Time> until);
  [[nodiscard]] bool stands(const Deadlines::Entry& entry) const;

  JobTable& jobs_;
  Deadlines ends_;
};

}  // namespace heddle

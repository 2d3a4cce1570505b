#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <vector>

#include "agent/supervisor/task_order.h"
#include "core/model/node_link.h"
#include "os/fd.h"

namespace heddle {

// How long a lease may go unread. The supervisor's clock stands still while the machine sleeps,
// and the lease's does not.
constexpr Duration kLeaseCheckDelay{1000};

// A supervisor's part in seeing that a task does not run beyond its node's lease, after which the
// manager may start it elsewhere. A task that has a lease, or takes input, also dies with its
// supervisor.
class LeaseWatch {
 public:
  using Clock = std::chrono::steady_clock;

  // `first_process` leads the task's process group.
  LeaseWatch(const TaskOrder& order, pid_t first_process);

  [[nodiscard]] Clock::time_point next_check() const { return next_check_; }
  // Call before taking signals. The agent orders the tasks that were given up to stop before it
  // renews the lease, so in this order none of them is thawed.
  void read_if_due();
  // Once, when a fenced task's grace must begin: how long it has left to live.
  std::optional<Duration> take_fence();
  // A task that is about to be killed stays frozen.
  void freeze_or_thaw(bool is_doomed);
  [[nodiscard]] bool is_frozen() const { return is_frozen_; }

 private:
  void freeze();

  const TaskOrder& order_;
  Clock::time_point next_check_ = Clock::time_point::max();
  std::optional<Duration> left_;  // Of a reading that has not been acted on.
  Duration grace_{};
  bool is_frozen_ = false;
  std::vector<pid_t> stopped_;  // By us, parents first.
  Fd fuse_in_;
  Fd fuse_out_;
};

}  // namespace heddle

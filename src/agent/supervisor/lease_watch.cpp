#include "agent/supervisor/lease_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <ranges>
#include <set>
#include <utility>

#include "agent/supervisor/agent_files.h"
#include "agent/supervisor/input_pump.h"
#include "os/event_loop.h"
#include "os/process_state.h"
#include "os/process_table.h"

namespace heddle {
namespace {

// The kernel sends the signal when the other end of the pipe is closed.
void kill_group_on_hang_up(const Fd& end, pid_t group) {
  ::fcntl(end.get(), F_SETOWN, -group);
  ::fcntl(end.get(), F_SETSIG, SIGKILL);
  ::fcntl(end.get(), F_SETFL, O_ASYNC);
}

}  // namespace

// Both ends of the fuse close when this process dies, in either order. So the task's process group
// goes with it, even if no other process of heddle's is left. The kernel goes through descriptors
// by number, upwards or downwards. With an end on each side of the task's input, the group is
// killed before it can see that closed.
LeaseWatch::LeaseWatch(const TaskOrder& order, pid_t first_process) : order_(order) {
  const bool has_lease = !order.lease_file.empty();
  if (has_lease) next_check_ = Clock::now();
  if (!has_lease && !order.streams.takes_input) return;
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  fuse_out_ = Fd(ends[0]);
  fuse_in_ = renumber_from(kLowestInputFd + 1, Fd(ends[1]));
  kill_group_on_hang_up(fuse_out_, first_process);
  kill_group_on_hang_up(fuse_in_, first_process);
}

void LeaseWatch::read_if_due() {
  if (Clock::now() < next_check_) return;
  const Lease lease = read_lease(order_.lease_file);
  const Duration left = lease.until - machine_uptime();
  left_ = left;
  grace_ = order_.freezes ? Duration::zero() : std::min(order_.grace, lease.length / kLastOneIn);
  next_check_ =
      Clock::now() + (left > grace_ ? std::min(left - grace_, kLeaseCheckDelay) : kLeaseCheckDelay);
}

std::optional<Duration> LeaseWatch::take_fence() {
  if (order_.freezes || !left_ || *left_ > grace_) return std::nullopt;
  next_check_ = Clock::time_point::max();
  return std::exchange(left_, std::nullopt);
}

void LeaseWatch::freeze_or_thaw(bool is_doomed) {
  if (!order_.freezes || !left_) return;
  if (std::exchange(left_, std::nullopt) <= Duration::zero()) {
    freeze();
  } else if (is_frozen_ && !is_doomed) {
    is_frozen_ = false;
    // Children go first, so that no parent finds one stopped. One that was killed may have left its
    // id to a stranger.
    const std::vector<pid_t> living = ProcessTree().descendants_of(::getpid());
    const std::set<pid_t> ours(living.begin(), living.end());
    for (const pid_t pid : std::views::reverse(stopped_)) {
      if (ours.contains(pid)) ::kill(pid, SIGCONT);
    }
    stopped_.clear();
  }
}

// A signal does this with any cgroups or none, and unlike v1's freezer it lets SIGKILL through. A
// process that has the signal pending cannot fork, so a look that finds no new one has found all.
// Those that were stopped already are left so at the thaw.
void LeaseWatch::freeze() {
  is_frozen_ = true;
  const std::set<pid_t> earlier(stopped_.begin(), stopped_.end());
  std::set<pid_t> seen;
  for (std::size_t known = 1; std::exchange(known, seen.size()) != seen.size();) {
    for (const pid_t pid : ProcessTree().descendants_of(::getpid())) {
      if (!seen.insert(pid).second) continue;
      if (!is_process_stopped(pid) && !earlier.contains(pid)) stopped_.push_back(pid);
      ::kill(pid, SIGSTOP);
    }
  }
}

}  // namespace heddle

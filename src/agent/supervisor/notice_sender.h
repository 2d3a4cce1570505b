#pragma once

#include <sys/types.h>

#include <chrono>
#include <set>
#include <vector>

#include "os/process_table.h"

namespace heddle {

// Gives a task's notice signal to those of the supervisor's descendants for which it is meant.
//
// A program that handles the signal needs three kinds of process alive while it saves its work:
// its own helpers, such as data loaders; a launcher above it, which on a signal would kill it or
// its helpers; and a filter, such as tee, that takes its output. Those are spared. All others get
// the signal, and so do the children of a shell, since a shell passes no signal on.
class NoticeSender {
 public:
  using Clock = std::chrono::steady_clock;

  explicit NoticeSender(int signal) : signal_(signal) {}

  void send(Clock::time_point grace_ends);
  // A helper that loses its parent within the grace gets the signal then.
  void check_helpers();
  [[nodiscard]] Clock::time_point next_check() const { return next_check_; }

 private:
  void send_from(const ProcessTree& tree, const std::vector<pid_t>& tops);

  int signal_;
  std::set<pid_t> helpers_;
  Clock::time_point grace_ends_;
  Clock::time_point next_check_ = Clock::time_point::max();
};

}  // namespace heddle

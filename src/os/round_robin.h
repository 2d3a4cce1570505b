#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "os/timers.h"

namespace heddle {

// Runs clients' work a piece at a time, each client in turn, and hands the thread back to the event
// loop after a slice. However much they ask for, scheduling thus waits for one slice and one piece.
class RoundRobin {
 public:
  explicit RoundRobin(Timers& timers) : timers_(timers) {}

  void add(const std::string& client, std::function<void()> piece);

 private:
  void run_slice();

  Timers& timers_;
  std::map<std::string, std::deque<std::function<void()>>> waiting_;
  std::deque<std::string> order_;  // The keys of `waiting_`.
  Subscription next_slice_;
};

}  // namespace heddle

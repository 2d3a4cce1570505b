#pragma once

#include <chrono>
#include <ctime>
#include <optional>

#include "os/timers.h"

namespace heddle {

// Monitoring pauses for this many times as long as it has worked.
constexpr int kRestPerWork = 50;

// Counts this thread's CPU time, which other load on the machine does not stretch.
class WorkClock {
 public:
  [[nodiscard]] std::chrono::nanoseconds spent() const { return read() - began_; }

 private:
  static std::chrono::nanoseconds read() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  std::chrono::nanoseconds began_ = read();
};

// A figure that is fresh while it is cheap to make, and is otherwise kept for a while.
template <class Value>
class Rationed {
 public:
  const Value& get(const Timers& timers, const auto& make) {
    if (value_ && timers.uptime() < good_until_) return *value_;
    const WorkClock work;
    value_ = make();
    const auto cost = std::chrono::duration_cast<Duration>(work.spent());
    good_until_ = cost < kCheap ? Duration::zero() : timers.uptime() + cost * kRestPerWork;
    return *value_;
  }

 private:
  static constexpr Duration kCheap{5};

  std::optional<Value> value_;
  Duration good_until_{};
};

}  // namespace heddle

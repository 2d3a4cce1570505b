#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "os/timers.h"

namespace heddle {

// Makes one call, at the earliest of the times that it has been asked to since the last.
class Alarm {
 public:
  Alarm(Timers& timers, std::function<void()> call) : timers_(timers), call_(std::move(call)) {}

  void ring_within(Duration delay) {
    const Duration at = timers_.uptime() + delay;
    if (rings_at_ && *rings_at_ <= at) return;
    rings_at_ = at;
    timer_ = timers_.after(delay, [this] {
      rings_at_.reset();
      call_();
    });
  }

 private:
  Timers& timers_;
  std::function<void()> call_;
  std::optional<Duration> rings_at_;  // By the machine's uptime.
  Subscription timer_;
};

}  // namespace heddle

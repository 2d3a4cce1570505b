#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.h"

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

}  // namespace heddle

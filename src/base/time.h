#pragma once

#include <chrono>

namespace heddle {

using Duration = std::chrono::milliseconds;
using CpuTime = std::chrono::microseconds;

// Has no now(): the core is told the time. The daemon counts from the Unix epoch.
struct ClusterClock {};
using Time = std::chrono::time_point<ClusterClock, Duration>;

template <class Rep, class Period>
constexpr double to_seconds(std::chrono::duration<Rep, Period> span) {
  return std::chrono::duration<double>(span).count();
}

}  // namespace heddle

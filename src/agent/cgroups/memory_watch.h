#pragma once

#include <chrono>
#include <cstdint>

#include "agent/cgroups/cgroup_fs.h"
#include "base/time.h"
#include "os/fd.h"

namespace heddle {

// Whose memory ran out, and cost the task a process.
enum class Shortage : std::uint8_t {
  kNone,
  kOfTask,  // It reached its own limit.
  kOfNode,  // The machine had no more, or a cgroup above the task.
};

// Follows the memory of one task's cgroup while the task runs.
class MemoryWatch {
 public:
  using Clock = std::chrono::steady_clock;

  MemoryWatch(const Cgroup& cgroup, std::int64_t limit_bytes);

  // Call check() when the first is readable, and when the second has come.
  [[nodiscard]] int alarm() const { return own_.event.get(); }
  [[nodiscard]] Clock::time_point next_check() const { return next_check_; }

  // Whether a shortage has just been found. The caller must then kill the task, since on v1 the
  // kernel kills only one of its processes.
  bool check(bool is_alarmed);
  Shortage find_shortage();
  // On v2 the kernel keeps the peak only from Linux 5.19 on. Before that, each check takes a
  // sample.
  [[nodiscard]] bool has_exact_peak() const;
  [[nodiscard]] std::int64_t sampled_peak_bytes() const { return sampled_peak_bytes_; }

 private:
  // On v1, it rings when a cgroup or one above it has run out, just before the kernel kills.
  struct Alarm {
    static Alarm set_on(const std::string& folder);
    std::uint64_t count_rings();

    Fd event;
    std::uint64_t rings = 0;
  };

  void set_alarms();
  void sample_peak();
  Shortage find_shortage_on_v1();
  [[nodiscard]] Shortage find_shortage_on_v2() const;
  [[nodiscard]] bool has_been_full() const;

  int version_;
  std::string folder_;
  std::int64_t limit_bytes_;
  Alarm own_;
  Alarm outer_;
  bool was_full_before_alarms_ = false;
  Shortage shortage_ = Shortage::kNone;
  std::int64_t sampled_peak_bytes_ = 0;
  Duration pause_;
  Clock::time_point next_check_ = Clock::time_point::max();
};

}  // namespace heddle

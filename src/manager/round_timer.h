#pragma once

#include <cstdint>
#include <functional>

#include "core/model/records.h"
#include "os/timers.h"

namespace heddle {

// After a round, what no person waits for is gathered for a moment, the longer the larger it was. A
// commit costs little more for many changes of each job than for one.
enum class CommitMode : std::uint8_t { kAtOnce, kWithOthers };

// Decides when the manager's next round runs: at once, after a moment of gathering changes, or at
// the time that the last round asked for. It owns the timers for all three.
class RoundTimer {
 public:
  RoundTimer(Timers& timers, std::function<void()> run_round)
      : timers_(timers), run_round_(std::move(run_round)) {}

  void request(CommitMode mode = CommitMode::kAtOnce);
  [[nodiscard]] bool is_requested() const { return due_round_ != nullptr; }
  void wake_after(Time now, Duration delay);

  // Cancels the timers. Returns whether the round is so late that the process must have stood
  // still.
  bool begin_round(Time now);
  // Of a round that was stored.
  void note_size(const Batch& writes);

 private:
  Timers& timers_;
  std::function<void()> run_round_;
  Subscription due_round_;
  bool is_gathering_ = false;  // That round is not due at once.
  Duration gather_until_{};    // By uptime.
  Subscription after_burst_;   // Gives the memory of large rounds back to the system.
  Subscription wake_;
  Time wake_at_ = kNoEnd;
};

}  // namespace heddle

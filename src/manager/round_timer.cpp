#include "manager/round_timer.h"

#include <malloc.h>

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

// While a deadline is ahead, rounds are this close, so that a late one shows an outage.
constexpr Duration kLongestSleep = std::chrono::seconds(5);
constexpr Duration kLateAfter = std::chrono::seconds(2);
constexpr Duration kShortestGathering{2};
constexpr Duration kLongestGathering{100};
constexpr std::int64_t kRowsPerGatheringMs = 16;
constexpr Duration kBurstIsOverAfter = std::chrono::seconds(2);

}  // namespace

void RoundTimer::request(CommitMode mode) {
  if (due_round_ && (mode == CommitMode::kWithOthers || !is_gathering_)) return;
  const Duration delay = mode == CommitMode::kAtOnce
                             ? Duration::zero()
                             : std::max(gather_until_ - timers_.uptime(), Duration::zero());
  is_gathering_ = delay > Duration::zero();
  due_round_ = timers_.after(delay, run_round_);
}

void RoundTimer::wake_after(Time now, Duration delay) {
  delay = std::min(delay, kLongestSleep);
  wake_at_ = now + delay;
  wake_ = timers_.after(delay, run_round_);
}

bool RoundTimer::begin_round(Time now) {
  due_round_.reset();
  wake_.reset();
  return std::exchange(wake_at_, kNoEnd) < now - kLateAfter;
}

void RoundTimer::note_size(const Batch& writes) {
  const std::int64_t rows = std::ssize(writes.attempts) + std::ssize(writes.statuses);
  if (rows == 0) return;
  const Duration gathering = kShortestGathering + Duration(rows / kRowsPerGatheringMs);
  gather_until_ = timers_.uptime() + std::min(gathering, kLongestGathering);
  if (gathering < kLongestGathering) return;
  after_burst_ = timers_.after(kBurstIsOverAfter, [] { ::malloc_trim(0); });
}

}  // namespace heddle

#include "manager/steady_clock.h"

#include <utility>

#include "codec/record.h"

namespace heddle {
namespace {

constexpr const char* kClockEntry = "clock";
// A leap second is followed, and the gap between two readings is not.
constexpr Duration kLeastStep{900};

struct StoredClock {
  std::string boot_id;
  Time booted_ms;
};

void describe_record(auto visit, record::Of<StoredClock> auto& clock) {
  VISIT_MEMBERS(clock, boot_id, booted_ms);
}

}  // namespace

Duration SteadyClock::step() const {
  const Duration ahead = wall_time() - now();
  return std::chrono::abs(ahead) < kLeastStep ? Duration::zero() : ahead;
}

Result<> SteadyClock::load(Store& store) {
  const StoredClock stored = record::read<StoredClock>(TRY(store.entries(kClockEntry))[kClockEntry])
                                 .value_or(StoredClock{});
  is_saved_ = stored.boot_id == boot_id_;
  if (is_saved_ && !boot_id_.empty()) booted_ = stored.booted_ms;
  return {};
}

// If the writes fail, the manager loads the clock again.
void SteadyClock::save(Batch& writes) {
  if (!std::exchange(is_saved_, true)) save_stepped(writes, Duration::zero());
}

void SteadyClock::save_stepped(Batch& writes, Duration step) const {
  writes.entries[kClockEntry] =
      record::write(StoredClock{.boot_id = boot_id_, .booted_ms = booted_ + step});
}

}  // namespace heddle

#include "manager/usage_saver.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

constexpr Duration kBetweenSaves = std::chrono::minutes(1);
// The rounds of one burst share a save.
constexpr Duration kSaveAfterRound = std::chrono::seconds(1);
constexpr Duration kBetweenPartsOfSave{50};

}  // namespace

void UsageSaver::note_round() {
  const bool is_growing = view_().past_use_of(kRootQueue, timers_.now()).is_growing();
  if (!std::exchange(was_growing_, is_growing) && !is_growing) return;
  alarm_.ring_within(std::max(rest_until_ - timers_.uptime(), kSaveAfterRound));
}

Result<> UsageSaver::save_exactly() {
  stored_.compare(view_(), timers_.now(), StoredUsage::Precision::kExact);
  return stored_.write_all();
}

void UsageSaver::save() {
  const bool compares = timers_.uptime() >= rest_until_;
  if (compares) {
    stored_.compare(view_(), timers_.now(), StoredUsage::Precision::kRough);
    rest_until_ = timers_.uptime() + kBetweenSaves;
  }
  // The manager reports a store that fails, and nothing waits for this write.
  const bool has_failed = !stored_.write_some();
  if (!has_failed && !stored_.is_written()) {
    alarm_.ring_within(kBetweenPartsOfSave);
  } else if (has_failed || !compares) {
    // Rounds may have run since the comparison.
    alarm_.ring_within(has_failed ? kBetweenSaves : rest_until_ - timers_.uptime());
  } else if (view_().is_in_use()) {
    alarm_.ring_within(StoredUsage::kRenewal);
  }
}

}  // namespace heddle

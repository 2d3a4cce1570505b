#include "core/lifecycle/unstored_stops.h"

namespace heddle {

Round UnstoredStops::take_from(const Round& refused) {
  for (const auto& [id, status] : refused.writes.statuses) {
    if (status.cancelling) cancelled_[id] = *status.cancelling;
  }
  for (const Attempt& attempt : refused.writes.attempts) {
    if (attempt.reason == EndReason::kTimeLimit) out_of_time_.insert(attempt.id);
  }
  Round stops;
  for (const Decision& decision : refused.decisions) {
    const auto* const stop = std::get_if<Stop>(&decision);
    if (stop == nullptr) continue;
    if (cancelled_.contains(stop->attempt.job) || out_of_time_.contains(stop->attempt)) {
      stops.decisions.push_back(decision);
    }
  }
  return stops;
}

void UnstoredStops::repeat(TaskRunner& tasks) const {
  for (const AttemptId id : out_of_time_) tasks.stop_if_running(id, EndReason::kTimeLimit);
  for (const auto& [id, urgency] : cancelled_) tasks.cancel(id, urgency);
}

}  // namespace heddle

#include "referee/properties/rest.h"

#include <algorithm>

#include "base/text.h"
#include "referee/room.h"

namespace heddle::referee {
namespace {

std::int64_t count_preemptions(const Log& log) {
  return std::ranges::count(log.entries, Entry::Kind::kPreempt, &Entry::kind);
}

}  // namespace

void Rest::at_end() {
  if (log.is_runaway) {
    verdict.add(kRest, log.end,
                compose("the log has no end, after {} preemptions", count_preemptions(log)));
  } else if (model.family == Family::kStanding) {
    check_preemption_stops();
  } else if (model.family == Family::kFinite || model.family == Family::kMasters) {
    check_jobs_end();
  }
}

void Rest::check_preemption_stops() {
  const Millis settled = (model.last_change() + model.until) / 2;
  const auto late = std::ranges::find_if(log.entries, [&](const Entry& entry) {
    return entry.at > settled && entry.kind == Entry::Kind::kPreempt;
  });
  if (late == log.entries.end()) return;
  verdict.add(
      kRest, late->at,
      compose("{} is preempted, though nothing has changed since {} ({} preemptions)",
              name_of_job(late->job), in_seconds(model.last_change()), count_preemptions(log)));
}

void Rest::check_jobs_end() {
  const auto can_run = [&](std::size_t job) { return is_runnable(state, job); };
  for (const std::size_t job : state.live_jobs) {
    // The promise is for a workload of runnable jobs, so one that is not may block others.
    if (!can_run(job) || !std::ranges::all_of(all_jobs_in_the_way(state, job), can_run)) continue;
    verdict.add(kRest, log.end,
                compose("{} is runnable, and has not ended ({} preemptions)", name_of_job(job),
                        count_preemptions(log)));
  }
}

}  // namespace heddle::referee

#include "core/sched/place/lapses.h"

#include <algorithm>

namespace heddle {

Duration Lapses::patience_of(const Ledger& ledger, const JobAccount& job) {
  constexpr Duration kLongest = std::chrono::years(100);
  Duration patience = std::max(ledger.cluster.at(job.queue).rules.max_hold, Duration(1));
  for (int lapse = 0; lapse < job.stall.lapses && patience < kLongest; ++lapse) patience *= 2;
  return std::min(patience, kLongest);
}

void Lapses::note_stall(Ledger& ledger, JobSlot slot, Time now) {
  JobAccount& job = ledger.jobs[slot];
  job.stall.is_claiming = true;
  if (job.stall.lapses_at != kNoEnd) return;
  job.stall.since = now;
  job.stall.lapses_at = now + patience_of(ledger, job);
  stalls_.emplace(job.stall.lapses_at, slot);
}

void Lapses::end_stall(Ledger& ledger, JobSlot slot) {
  const Time due = std::exchange(ledger.jobs[slot].stall.lapses_at, kNoEnd);
  if (due != kNoEnd) stalls_.erase({due, slot});
}

void Lapses::lift(const Ledger& ledger, const Claimed& claimed, const JobAccount& job,
                  const Room& gained, Time now) {
  lifts_[claimed] = {.stalled_since = job.stall.since,
                     .from = now,
                     .until = now + patience_of(ledger, job),
                     .owner = job.job->id,
                     .gained = gained};
}

void Lapses::count_lapse(Ledger& ledger, JobSlot slot, Time now) {
  end_stall(ledger, slot);
  JobAccount& job = ledger.jobs[slot];
  job.unseated_until = now + patience_of(ledger, job);
  ++job.stall.lapses;
  // Those of nodes are kept, so that a hold tries the other nodes first.
  std::erase_if(lifts_, [&](const auto& entry) {
    return std::holds_alternative<LimitId>(entry.first) && entry.second.until <= changed_at_;
  });
}

const Lapses::Lift* Lapses::find_lift(const Claimed& claimed, const JobAccount& job) const {
  const auto found = lifts_.find(claimed);
  return found != lifts_.end() && job.waiting_since <= found->second.stalled_since ? &found->second
                                                                                   : nullptr;
}

bool Lapses::is_lifted(const Claimed& claimed, const JobAccount& job, const Room& need) const {
  const Lift* const lift = find_lift(claimed, job);
  if (lift == nullptr || lift->until <= changed_at_) return false;
  if (lift->owner == job.job->id) return true;
  // One that has lapsed before has longer to wait, and goes on with that.
  const bool waits_on =
      job.stall.lapses > 0 && job.stall.lapses_at != kNoEnd && job.stall.since < lift->from;
  return !waits_on && !need.fits_in(lift->gained);
}

Time Lapses::last_lapse(NodeId node, const JobAccount& job) const {
  const Lift* const lift = find_lift(node, job);
  if (lift == nullptr || (job.stall.lapses_at != kNoEnd && job.stall.since < lift->from)) {
    return Time::min();
  }
  return lift->from;
}

}  // namespace heddle

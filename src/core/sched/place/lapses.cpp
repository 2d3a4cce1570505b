#include "core/sched/place/lapses.h"
#include "core/sched/ledger/limits.h"

#include <algorithm>

namespace heddle {

Duration Lapses::patience_of(const Ledger& ledger, const JobAccount& job) {
  constexpr Duration kLongest = std::chrono::years(100);
  Duration patience = std::max(ledger.cluster.at(job.queue).rules.max_hold, Duration(1));
  for (int lapse = 0; lapse < job.stall.lapses && patience < kLongest; ++lapse) patience *= 2;
  return std::min(patience, kLongest);
}

void Lapses::note_stall(Ledger& ledger, JobSlot slot, double lacking, Time now) {
  JobAccount& job = ledger.jobs[slot];
  job.stall.is_claiming = true;
  // One that others may pass, and do, keeps no room idle for long.
  const bool is_stalled =
      job.is_senior ? lacking >= job.stall.lacking : lacking == job.stall.lacking;
  if (job.stall.lapses_at != kNoEnd && is_stalled) return;
  end_stall(ledger, slot);
  job.stall.lacking = lacking;
  job.stall.since = now;
  job.stall.lapses_at = now + patience_of(ledger, job);
  stalls_.emplace(job.stall.lapses_at, slot);
}

void Lapses::end_stall(Ledger& ledger, JobSlot slot) {
  const Time due = std::exchange(ledger.jobs[slot].stall.lapses_at, kNoEnd);
  if (due != kNoEnd) stalls_.erase({due, slot});
}

void Lapses::lift(Ledger& ledger, const Claimed& claimed, const Claim& claim, const Room& gained,
                  Time now) {
  const JobAccount& job = ledger.jobs[claim.job];
  for (auto [at, last] = lifts_.equal_range(claimed); at != last;) {
    at = at->second.until <= changed_at_ ? lifts_.erase(at) : std::next(at);
  }
  // Those that lapsed only because they stood behind this claim have their chance now.
  for (auto [at, last] = lifts_.equal_range(claimed); at != last; ++at) {
    if (job.is_senior && at->second.wanted.fits_in(gained)) cut_short(ledger, at->second);
  }
  lifts_.emplace(claimed, Lift{.stalled_since = job.stall.since,
                               .from = now,
                               .until = now + patience_of(ledger, job),
                               .owner = job.job->id,
                               .wanted = claim.room,
                               .gained = gained});
}

void Lapses::note_end(Ledger& ledger, NodeId node, const Task& task) {
  if (lifts_.empty()) return;
  for (auto [at, last] = lifts_.equal_range(node); at != last; ++at) {
    end_lift(ledger, at->second, task);
  }
  const JobAccount& job = ledger.jobs[task.job];
  for (const QueueId queue : ledger.queue(job.queue).lineage) {
    for (auto at = lifts_.lower_bound(LimitId{.queue = queue, .limit = Limit{}});
         at != lifts_.end() && std::get<LimitId>(at->first).queue == queue; ++at) {
      if (counts_toward(ledger, job, node, std::get<LimitId>(at->first))) {
        end_lift(ledger, at->second, task);
      }
    }
  }
}

void Lapses::end_lift(Ledger& ledger, Lift& lift, const Task& task) const {
  const unsigned lacking = (lift.wanted - lift.gained).kinds();
  if (task.saved <= lift.stalled_since && lift.until > changed_at_ &&
      (lacking & ledger.request_of(task).need.shape.kinds()) != 0) {
    cut_short(ledger, lift);
  }
}

void Lapses::cut_short(Ledger& ledger, Lift& lift) const {
  lift.until = changed_at_;
  if (const JobSlot* const owner = ledger.slots.find(lift.owner)) {
    ledger.jobs[*owner].unseated_until = Time::min();
  }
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

bool Lapses::is_lifted(const Ledger& ledger, const Claimed& claimed, const JobAccount& job,
                       const Room& need) const {
  const auto [first, last] = lifts_.equal_range(claimed);
  return std::any_of(first, last, [&](const auto& entry) {
    const Lift& lift = entry.second;
    return lift.until > changed_at_ &&
           (lift.owner == job.job->id ||
            (job.waiting_since <= lift.stalled_since &&
             patience_of(ledger, job) <= lift.until - lift.from && !need.fits_in(lift.gained)));
  });
}

Time Lapses::last_lapse(NodeId node, const JobAccount& job) const {
  Time latest = Time::min();
  for (auto [at, last] = lifts_.equal_range(node); at != last; ++at) {
    const Lift& lift = at->second;
    // One that came while its own claim stood must not move that.
    const bool is_news = job.stall.lapses_at != kNoEnd && job.stall.since < lift.from;
    if (job.waiting_since <= lift.stalled_since && !is_news) latest = std::max(latest, lift.from);
  }
  return latest;
}

}  // namespace heddle

#include "core/sched/place/lapses.h"

#include <algorithm>

#include "core/sched/ledger/limits.h"

namespace heddle {
namespace {

constexpr Duration kLongestHold = std::chrono::years(100);

// Whether the task ran all through a stall that began then, and nothing says when it will go.
bool is_blocker(const Ledger& ledger, const Task& task, Time stalled_since) {
  return task.started <= stalled_since && task.end == kNoEnd && !ledger.request_of(task).is_idle;
}

Room use_of_blockers(const Ledger& ledger, NodeId node, Time stalled_since) {
  Room use;
  for (const Task& task : ledger.tasks[raw(node)]) {
    if (is_blocker(ledger, task, stalled_since)) use += ledger.request_of(task).need.shape;
  }
  return use;
}

}  // namespace

Duration Lapses::patience_of(const Ledger& ledger, const JobAccount& job) {
  return doubled_hold(ledger, job, job.stall.lapses);
}

Duration Lapses::doubled_hold(const Ledger& ledger, const JobAccount& job, int times) {
  Duration hold = std::max(ledger.cluster.at(job.queue).rules.max_hold, Duration(1));
  for (; times > 0 && hold < kLongestHold; --times) hold *= 2;
  return std::min(hold, kLongestHold);
}

void Lapses::begin_round(Ledger& ledger, bool has_new_work, Time now) {
  if (has_new_work) changed_at_ = now;
  // The tasks there do end, and this is how long one may take.
  for (const auto& [owner, stalled_since] : unblocked_) {
    const JobSlot* const slot = ledger.slots.find(owner);
    if (slot == nullptr) continue;
    JobAccount& job = ledger.jobs[*slot];
    const Duration gap = std::min(now - stalled_since, kLongestHold);
    while (job.stall.lapses > 0 && patience_of(ledger, job) < gap) ++job.stall.lapses;
  }
  unblocked_.clear();
}

void Lapses::carry_over(const Lapses& before, const Ledger& ledger) {
  for (const auto& [id, slot] : ledger.slots) {
    const Time due = ledger.jobs[slot].stall.lapses_at;
    if (due != kNoEnd) stalls_.emplace(due, slot);
  }
  for (const auto& entry : before.lifts_) {
    if (std::holds_alternative<NodeId>(entry.first)) lifts_.insert(entry);
  }
  unblocked_ = before.unblocked_;
  changed_at_ = before.changed_at_;
  has_ended_lift_ = before.has_ended_lift_;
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
    at = is_over(at->second) ? lifts_.erase(at) : std::next(at);
  }
  // Those that lapsed only because they stood behind this claim have their chance now.
  for (auto [at, last] = lifts_.equal_range(claimed); at != last; ++at) {
    if (job.is_senior && at->second.wanted.fits_in(gained)) cut_short(ledger, at->second);
  }
  const NodeId* const node = std::get_if<NodeId>(&claimed);
  lifts_.emplace(
      claimed,
      Lift{.stalled_since = job.stall.since,
           .from = now,
           .until = now + patience_of(ledger, job),
           .owner = job.job->id,
           .wanted = claim.room,
           .gained = gained,
           .blocked = node == nullptr ? Room{} : use_of_blockers(ledger, *node, job.stall.since)});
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
      if (counts_toward(ledger, job, {.group = task.group, .node = node},
                        std::get<LimitId>(at->first))) {
        end_lift(ledger, at->second, task);
      }
    }
  }
}

void Lapses::end_lift(Ledger& ledger, Lift& lift, const Task& task) {
  if (task.started > lift.stalled_since || is_over(lift)) return;
  const bool was_blocker = lift.blocked != Room{} && is_blocker(ledger, task, lift.stalled_since);
  const bool has_gained =
      ((lift.wanted - lift.gained).kinds() & ledger.request_of(task).need.shape.kinds()) != 0;
  has_ended_lift_ = has_ended_lift_ || was_blocker || has_gained;
  if (was_blocker) lift.blocked = {};
  if (was_blocker && has_gained) unblocked_.emplace_back(lift.owner, lift.stalled_since);
  if (has_gained) cut_short(ledger, lift);
}

void Lapses::cut_short(Ledger& ledger, Lift& lift) const {
  lift.until = std::min(lift.until, changed_at_);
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
    return std::holds_alternative<LimitId>(entry.first) && is_over(entry.second);
  });
}

bool Lapses::is_lifted(const Ledger& ledger, const Claimed& claimed, const JobAccount& job,
                       const Room& need) const {
  const auto [first, last] = lifts_.equal_range(claimed);
  const NodeId* const node = std::get_if<NodeId>(&claimed);
  return std::any_of(first, last, [&](const auto& entry) {
    const Lift& lift = entry.second;
    const bool is_in_time = lift.until > changed_at_;
    if (is_in_time && lift.owner == job.job->id) return true;
    const Duration patience = patience_of(ledger, job);
    if (node == nullptr) {
      return is_in_time && patience <= lift.until - lift.from && !need.fits_in(lift.gained);
    }
    return lift.blocked != Room{} &&
           patience <= std::max(changed_at_, lift.from) - lift.stalled_since &&
           !ledger.nodes[*node].could_take(need + lift.blocked);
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

#include "core/sched/place/claims.h"

#include <algorithm>

#include "core/sched/ledger/node_rules.h"

namespace heddle {
namespace {

constexpr std::size_t kMostFreedKept = 4;

bool owner_is_there(const Ledger& ledger, const Claim& claim) {
  const std::shared_ptr<const Job>& job = ledger.jobs[claim.job].job;
  return job && job->id == claim.owner;
}

// Whether the tasks that have passed the senior on its node leave it no place beside them.
bool is_overrun(const Ledger& ledger, const Hold& hold) {
  Room all = hold.room;
  for (const Task& task : ledger.tasks[raw(hold.node)]) {
    if (task.started <= ledger.jobs[hold.job].seated_at || !hold.meets(task.end)) continue;
    if (clashes_with_hold(ledger, ledger.jobs[task.job].job->spec.groups[task.group], hold)) {
      return true;
    }
    all += ledger.request_of(task).need.shape;
  }
  return !ledger.nodes[hold.node].could_take(all);
}

}  // namespace

void Claims::withdraw(Ledger& ledger, const Claim& claim) {
  if (!owner_is_there(ledger, claim)) return;
  if (std::exchange(ledger.jobs[claim.job].stall.is_claiming, false)) {
    withdrawn_.push_back(claim.job);
  }
}

void Claims::carry_over(const Claims& before, Ledger& ledger) {
  lapses_.carry_over(before.lapses_, ledger);
  for (const auto& [id, slot] : ledger.slots) {
    if (std::exchange(ledger.jobs[slot].stall.is_claiming, false)) withdrawn_.push_back(slot);
  }
  for (Hold hold : before.holds_) {
    const JobSlot* const slot = ledger.slots.find(hold.owner);
    if (slot == nullptr) continue;
    hold.job = *slot;
    hold.leaf = ledger.jobs[*slot].queue;
    holds_.push_back(hold);
  }
}

void Claims::begin_pass(Ledger& ledger) {
  for (const Hold& hold : holds_) {
    by_node_.erase(hold.node);
    withdraw(ledger, hold);
  }
  holds_before_.swap(holds_);
  std::erase_if(holds_before_, [](const Hold& hold) { return hold.is_firm; });
  holds_.clear();
  reservations_.clear();
  for (const QueueId queue : claimed_in_pass_) {
    std::erase_if(ledger.queue(queue).claims, [&](const LimitClaim& claim) {
      if (!claim.lasts) withdraw(ledger, claim);
      return !claim.lasts;
    });
  }
  claimed_before_.swap(claimed_in_pass_);
  claimed_in_pass_.clear();
}

void Claims::end_round(Ledger& ledger) {
  freed_.clear();
  has_told_of_master_ = false;
  for (const JobSlot slot : withdrawn_) {
    if (!ledger.jobs[slot].stall.is_claiming) lapses_.end_stall(ledger, slot);
  }
  withdrawn_.clear();
}

void Claims::add(Ledger& ledger, const Hold& hold, Time now) {
  for (const std::size_t at : holds_on(hold.node)) {
    const Time begins = holds_[at].start.value_or(now);
    if (!hold.is_firm && hold.start.value_or(now) <= begins && begins < hold.end &&
        ledger.nodes[hold.node].could_take(holds_[at].room + hold.room)) {
      holds_[at].spare -= hold.room;
    }
  }
  by_node_[hold.node].push_back(holds_.size());
  holds_.push_back(hold);
  if (hold.annexed_until) return;
  if (!reservations_.empty() && reservations_.back().owner == hold.owner &&
      reservations_.back().group == hold.group && reservations_.back().is_firm == hold.is_firm) {
    reservations_.back().room += hold.room;
  } else {
    reservations_.push_back({hold});
  }
  if (!ledger.queue(ledger.jobs[hold.job].queue).limits_labels) return;
  for (const std::string& label : ledger.nodes[hold.node].spec.labels) {
    reservations_.back().by_label[label] += hold.room;
  }
}

void Claims::add(Ledger& ledger, LimitClaim claim) {
  if (claim.lasts) {
    ++lasting_;
  } else {
    claimed_in_pass_.push_back(claim.on.queue);
  }
  ledger.queue(claim.on.queue).claims.push_back(std::move(claim));
}

void Claims::reopen(Ledger& ledger, QueueId leaf) {
  if (lasting_ == 0) return;
  for (const QueueId queue : ledger.queue(leaf).lineage) {
    lasting_ -= std::erase_if(ledger.queue(queue).claims, [&](const LimitClaim& claim) {
      if (claim.lasts) withdraw(ledger, claim);
      return claim.lasts;
    });
  }
}

void Claims::note_start(Ledger& ledger, JobSlot slot, Spot spot, Time now) {
  JobAccount& job = ledger.jobs[slot];
  const Time until = job.end_of_task_started(now);
  for (const Hold& before : holds_before_) {
    JobAccount& owner = ledger.jobs[before.job];
    if (before.node != spot.node || !owner.is_senior || before.job == slot ||
        before.annexed_until || is_held(spot.node) || !is_overrun(ledger, before)) {
      continue;
    }
    Overruns& overruns = owner.overruns[spot.node];
    if (std::exchange(overruns.last, now) != now) ++overruns.count;
  }
  for (const std::size_t at : holds_on(spot.node)) {
    if (holds_[at].meets(until)) holds_[at].spare -= job.groups[spot.group].need.shape;
  }
  std::erase_if(holds_before_, [&](const Hold& hold) {
    return hold.node == spot.node && hold.leaf == job.queue && hold.annexed_until;
  });
  // Another group of the job may be the one that is stalled.
  if (job.stall.is_claiming) return;
  lapses_.end_stall(ledger, slot);
  job.stall.lapses = job.stall.suspensions = 0;
}

void Claims::note_end(Ledger& ledger, NodeId node, const Task& task) {
  lapses_.note_end(ledger, node, task);
  const Room& shape = ledger.request_of(task).need.shape;
  for (const std::size_t at : holds_on(node)) {
    Hold& hold = holds_[at];
    // It has gained, so the next pass gives it a new time.
    const Room lacked = hold.room + shape - ledger.nodes[node].free;
    if (hold.annexed_until && (lacked.kinds() & shape.kinds()) != 0) {
      hold.annexed_until = kNoEnd;
    }
  }
  if (freed_.size() == kMostFreedKept) freed_.erase(freed_.begin());
  freed_.push_back(node);
}

std::vector<JobSlot> Claims::lift_lapsed(Ledger& ledger, bool has_new_work, Time now) {
  lapses_.begin_round(ledger, has_new_work, now);
  std::vector<JobSlot> lapsed;
  while (const std::optional<JobSlot> slot = lapses_.first_due(now)) {
    const JobAccount& job = ledger.jobs[*slot];
    for (const Hold& hold : holds_) {
      if (hold.owner == job.job->id && !hold.is_firm) {
        lapses_.lift(ledger, hold.node, hold, ledger.nodes[hold.node].free, now);
      }
    }
    for (const QueueId queue : ledger.queue(job.queue).lineage) {
      for (const LimitClaim& claim : ledger.queue(queue).claims) {
        if (claim.owner == job.job->id) lapses_.lift(ledger, claim.on, claim, claim.left, now);
      }
    }
    lapses_.count_lapse(ledger, *slot, now);
    lapsed.push_back(*slot);
  }
  return lapsed;
}

bool Claims::was_held(NodeId node, JobId but) const {
  return std::ranges::any_of(
      holds_before_, [&](const Hold& hold) { return hold.node == node && hold.owner != but; });
}

const Hold* Claims::find_delayed(const Ledger& ledger, NodeId node, const Passer& passer) const {
  const Hold* first = nullptr;
  for (const std::size_t at : holds_on(node)) {
    const Hold& hold = holds_[at];
    if ((passer.passes_claims && !hold.is_firm) || hold.owner == passer.but ||
        !hold.meets(passer.until)) {
      continue;
    }
    const bool delays = !passer.shape.fits_in(hold.spare) ||
                        (passer.rules != nullptr && clashes_with_hold(ledger, *passer.rules, hold));
    if (delays && (first == nullptr || hold.start < first->start)) first = &hold;
  }
  return first;
}

bool Claims::waits_for_master(const Ledger& ledger, const JobAccount& job) const {
  if (!job.groups[0].need.passes_holds) return false;
  const auto is_claimed = [&](QueueId queue) {
    return !ledger.queue(queue).claims.empty() || std::ranges::count(claimed_before_, queue) > 0;
  };
  const auto is_wanted = [&](NodeId node) { return is_held(node) || was_held(node, job.job->id); };
  return std::ranges::any_of(job.members.values(), is_wanted) ||
         std::ranges::any_of(ledger.queue(job.queue).lineage, is_claimed);
}

bool Claims::take_new_wait_for_master(const Ledger& ledger) {
  if (has_told_of_master_ || ledger.lone_masters.empty()) return false;
  const auto is_new = [&](const Hold& hold) {
    return ledger.sites[raw(hold.node)].masters[kSlotKind] > 0 && !hold.is_firm &&
           std::ranges::none_of(holds_before_, [&](const Hold& before) {
             return before.node == hold.node && before.owner == hold.owner;
           });
  };
  has_told_of_master_ =
      std::ranges::any_of(holds_, is_new) || claimed_in_pass_ != claimed_before_ || lasting_ > 0;
  return has_told_of_master_;
}

const LimitClaim* Claims::find_on_limit(const Ledger& ledger, const JobAccount& job) {
  for (const QueueId queue : ledger.queue(job.queue).lineage) {
    const std::vector<LimitClaim>& claims = ledger.queue(queue).claims;
    const auto found = std::ranges::find(claims, job.job->id, &Claim::owner);
    if (found != claims.end()) return &*found;
  }
  return nullptr;
}

std::span<const std::size_t> Claims::holds_on(NodeId node) const {
  const auto* const holds = by_node_.find(node);
  if (holds == nullptr) return {};
  return {holds->data(), holds->size()};
}

const FirstFit& Claims::find_first_fit(const Ledger& ledger, NodeId node, const Room& room,
                                       std::optional<QueueId> but) {
  known_fits_.resize(kKnownFits);
  KnownFit& known = known_fits_[raw(node) % kKnownFits];
  const NodeTasks& tasks = ledger.tasks[raw(node)];
  const Room& free = ledger.nodes[node].free;
  if (known.node == node && known.changes == tasks.changes() && known.free == free &&
      known.room == room && known.but == but) {
    return known.fit;
  }
  FirstFit fit{.when = Time::min(), .free = free};
  for (const Task& task : tasks) {
    if (task.end == kNoEnd || (task.end > fit.when && room.fits_in(fit.free))) break;
    if (task.leaf == but) continue;
    fit.when = task.end;
    fit.free += ledger.request_of(task).need.shape;
  }
  if (!room.fits_in(fit.free)) fit.when = kNoEnd;
  known = {
      .node = node, .changes = tasks.changes(), .free = free, .room = room, .but = but, .fit = fit};
  return known.fit;
}

bool Claims::may_annex(NodeId node, Time now) const {
  const auto barren = barren_until_.find(node);
  return barren == barren_until_.end() || barren->second <= now;
}

std::optional<NodeId> Claims::just_freed() const {
  return freed_.empty() ? std::nullopt : std::optional(freed_[holds_.size() % freed_.size()]);
}

}  // namespace heddle

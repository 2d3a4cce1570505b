#include "core/sched/preempt/preemption.h"

#include <algorithm>
#include <ranges>
#include <span>

namespace heddle {
namespace {

struct SparedUnit {
  PreemptClaim* claim = nullptr;
  std::vector<Victim> victims;

  void restore() const { std::ranges::copy(victims, std::back_inserter(claim->victims)); }
};

// Spares, last first, each unit of victims for which there is room beside the takers after all.
void trim(Ledger& ledger, TrialState& trial, PreemptClaim& claim, std::vector<SparedUnit>& spared) {
  std::vector<Victim>& victims = claim.victims;
  for (auto end = victims.end(); end != victims.begin();) {
    auto first = end - 1;
    while (first != victims.begin() && (first - 1)->unit == first->unit) --first;
    const std::size_t before = trial.mark();
    const bool needless = std::all_of(first, end, [&](const Victim& victim) {
      return trial.keep(victim.node, *ledger.find_task(victim.node, victim.id));
    });
    if (needless) {
      spared.push_back({.claim = &claim, .victims = {first, end}});
      for (const Victim& victim : spared.back().victims) {
        if (ledger.find_task(victim.node, victim.id)->is_noticed &&
            std::ranges::count(claim.spared, victim.id, &Victim::id) == 0) {
          claim.spared.push_back(victim);
        }
      }
    } else {
      trial.undo_to(before);
    }
    end = needless ? victims.erase(first, end) : first;
  }
}

bool all_start(Ledger& ledger, TrialState& trial, std::span<const PreemptClaim> claims) {
  for (const PreemptClaim& claim : claims) trial.end_all(claim.victims);
  return std::ranges::all_of(claims, [&](const PreemptClaim& claim) {
    return trial.start_all(ledger.slots.at(claim.taker), claim.spots, /*is_claimed=*/true);
  });
}

// The trial has had the claims' steps since `mark`. A victim for which there is room may yet
// stand in a taker's way, as by `spread` or the masters' share. Were it spared, the others would
// die for a start that cannot follow.
void spare_needless(Ledger& ledger, TrialState& trial, std::size_t mark,
                    std::vector<PreemptClaim>& claims) {
  std::vector<SparedUnit> spared;
  for (PreemptClaim& claim : std::views::reverse(claims)) {
    // One that has cost a task must not be put off until a later claim's victims are gone.
    if (!claim.has_killed || claim.fits_now) trim(ledger, trial, claim, spared);
  }
  const auto all_stand = [&] {
    trial.undo_to(mark);
    return all_start(ledger, trial, claims);
  };
  if (spared.empty() || all_stand()) return;
  std::ranges::for_each(spared, &SparedUnit::restore);
  for (const SparedUnit& unit : spared) {
    std::erase_if(unit.claim->victims, [&](const Victim& victim) {
      return std::ranges::count(unit.victims, victim.id, &Victim::id) > 0;
    });
    if (!all_stand()) unit.restore();
  }
  all_stand();
}

bool can_start(Ledger& ledger, const PreemptClaim& claim) {
  return TrialState(ledger).start_all(ledger.slots.at(claim.taker), claim.spots,
                                      /*is_claimed=*/true);
}

// What the claim needs of each of its nodes, beyond what its victims free there.
std::map<NodeId, Room> free_room_needed(const Ledger& ledger, const PreemptClaim& claim) {
  std::map<NodeId, Room> needed;
  const JobSlot* const slot = ledger.slots.find(claim.taker);
  if (slot == nullptr) return needed;
  for (const auto& [group, node] : claim.spots) {
    needed[node] += ledger.jobs[*slot].groups[group].need.shape;
  }
  for (const Victim& victim : claim.victims) {
    const Task* const task = ledger.find_task(victim.node, victim.id);
    const auto here = needed.find(victim.node);
    if (task != nullptr && here != needed.end()) {
      here->second -= ledger.request_of(*task).need.shape;
    }
  }
  return needed;
}

void fence_room_of(const Ledger& ledger, TrialState& trial,
                   const std::vector<PreemptClaim>& claims) {
  for (const PreemptClaim& claim : claims) {
    for (const auto& [node, room] : free_room_needed(ledger, claim)) trial.fence(node, room);
  }
}

// Room can be fenced off for a claim that is called off, but a place among the running jobs cannot.
bool needs_a_place(const Ledger& ledger, const PreemptClaim& claim) {
  const JobSlot* const slot = ledger.slots.find(claim.taker);
  return slot != nullptr && ledger.jobs[*slot].used[kSlotKind] == 0 &&
         ledger.queue(ledger.jobs[*slot].queue).limits_jobs;
}

// A job gains nothing by the end of a task of its own.
void take_over(std::vector<Victim>& unclaimed, PreemptClaim& claim) {
  const auto others = std::ranges::stable_partition(
      unclaimed, [&](const Victim& victim) { return victim.id.job == claim.taker; });
  std::ranges::move(others, std::back_inserter(claim.victims));
  unclaimed.erase(others.begin(), others.end());
}

// One that counts on what another's victims leave over could not go ahead once it is called off.
bool stands_alone(Ledger& ledger, const PreemptClaim& claim) {
  TrialState trial(ledger);
  trial.end_all(claim.victims);
  return can_start(ledger, claim);
}

bool has_warned(const PreemptClaim& claim, AttemptId id) {
  return std::ranges::count(claim.victims, id, &Victim::id) +
             std::ranges::count(claim.spared, id, &Victim::id) >
         0;
}

// Its task has had its one chance to skip the test of ranks.
void use_skip(Ledger& ledger, const PreemptClaim& claim) {
  const JobSlot* const slot = ledger.slots.find(claim.taker);
  if (!claim.skips_ranks || slot == nullptr) return;
  JobAccount& job = ledger.jobs[*slot];
  std::int64_t& skips = job.groups[job.gang_size > 0 ? 0 : claim.spots[0].group].rank_skips;
  skips = std::max(skips, claim.position + 1);
}

bool still_waits(const Ledger& ledger, const PreemptClaim& claim, std::int64_t claimed) {
  const JobSlot* const slot = ledger.slots.find(claim.taker);
  if (slot == nullptr) return false;
  const Request& request = ledger.jobs[*slot].groups[claim.spots[0].group];
  return request.is_listed && claimed < request.waiting;
}

}  // namespace

void Preemption::note_noticed(NodeId node, AttemptId id, const Notice& notice) {
  noticed_[id] = {.node = node, .taker = notice.taker, .kill_at = notice.kill_at};
  unexplained_ = true;
}

void Preemption::note_leaving(NodeId node, AttemptId id) {
  const auto noticed = noticed_.extract(id);
  leaving_.emplace(id, noticed ? noticed.mapped() : Noticed{.node = node});
}

void Preemption::note_end(Ledger& ledger, const Task& task) {
  // Judging more than these again at each end of a task would slow every round.
  constexpr std::size_t kFewClaims = 64;
  bool was_noticed = noticed_.erase(task.id) > 0 || task.is_noticed;
  const bool was_leaving = leaving_.erase(task.id) > 0;
  std::erase_if(called_off_, [&](PreemptClaim& claim) {
    if (!has_warned(claim, task.id)) return false;
    claim.has_killed = true;
    claims_.push_back(std::move(claim));
    return was_noticed = true;
  });
  JobAccount& job = ledger.jobs[task.job];
  Request& request = job.groups[task.group];
  if (was_noticed) request.never_preempted = std::min(request.never_preempted, request.running);
  if (was_noticed && request.running == 0 && !job.setback) job.setback = ++setbacks_;
  if (was_noticed || was_leaving) return;
  if (job.gang_size == 0 && request.never_preempted == 0) job.setback.reset();
  if (request.rank_skips > 0 && job.gang_size == 0) --request.rank_skips;
  if (has_doubts_ || claims_.size() > kFewClaims) return;
  // The leaf has less now, so it may no longer be above its share.
  const auto is_in_leaf = [&](const Victim& victim) {
    const JobSlot* const slot = ledger.slots.find(victim.id.job);
    return slot != nullptr && ledger.jobs[*slot].queue == job.queue;
  };
  has_doubts_ = std::ranges::any_of(claims_, [&](const PreemptClaim& claim) {
    return std::ranges::any_of(claim.victims, is_in_leaf);
  });
}

void Preemption::reconsider(JobId id) {
  const auto involves = [&](const PreemptClaim& claim) {
    const auto is_its = [&](const Victim& victim) { return victim.id.job == id; };
    return claim.taker == id || std::ranges::any_of(claim.victims, is_its);
  };
  std::erase_if(called_off_, involves);
  unexplained_ = std::erase_if(claims_, involves) > 0 || unexplained_;
  ++drops_;
}

bool Preemption::has_cost_a_task(const PreemptClaim& claim) const {
  return claim.has_killed || std::ranges::any_of(claim.victims, [&](const Victim& victim) {
           return !noticed_.contains(victim.id);
         });
}

void Preemption::call_off(Ledger& ledger,
                          const std::function<bool(const PreemptClaim&, TrialState&)>& has_ground) {
  has_doubts_ = false;
  review(ledger);
  std::vector<bool> must_stand;
  must_stand.reserve(claims_.size());
  for (const PreemptClaim& claim : claims_) {
    must_stand.push_back(has_cost_a_task(claim) || needs_a_place(ledger, claim) ||
                         !stands_alone(ledger, claim));
  }
  TrialState trial(ledger);
  begin_trial(ledger, trial);
  const std::size_t before = trial.mark();
  std::vector<PreemptClaim> standing;
  std::vector<PreemptClaim> groundless;
  for (std::size_t at = 0; at < claims_.size(); ++at) {
    const PreemptClaim& claim = claims_[at];
    if (must_stand[at] || has_ground(claim, trial)) {
      trial.end_all(claim.victims);
      trial.start_all(ledger.slots.at(claim.taker), claim.spots, /*is_claimed=*/true);
      standing.push_back(claim);
      continue;
    }
    groundless.push_back(claim);
  }
  trial.undo_to(before);
  fence_room_of(ledger, trial, groundless);
  // One that stands may count on what another's victims leave over.
  if (groundless.empty() || !all_start(ledger, trial, standing)) return;
  claims_ = std::move(standing);
  std::ranges::move(groundless, std::back_inserter(called_off_));
  ++drops_;
}

void Preemption::end_leaving(Ledger& ledger, TrialState& trial) const {
  for (const auto& [id, task] : leaving_) trial.end(task.node, *ledger.find_task(task.node, id));
}

void Preemption::begin_trial(Ledger& ledger, TrialState& trial) const {
  end_leaving(ledger, trial);
  fence_room_of(ledger, trial, called_off_);
}

void Preemption::review(Ledger& ledger) {
  for (const JobId id : std::exchange(pinned_, {})) {
    if (const JobSlot* const slot = ledger.slots.find(id)) ledger.jobs[*slot].pinned.reset();
  }
  spare_.clear();
  TrialState trial(ledger);
  foresee(ledger, trial);
  for (const PreemptClaim& claim : claims_) {
    for (const Spot& spot : claim.spots) spare_[spot.node] = ledger.nodes[spot.node].free;
  }
}

// One taker may count on what another's victims leave over, so all are judged together.
void Preemption::foresee(Ledger& ledger, TrialState& trial) {
  begin_trial(ledger, trial);
  const std::size_t known = claims_.size();
  const std::size_t before = trial.mark();
  std::vector<Victim> unclaimed;
  for (bool all_stand = false; !all_stand;) {
    trial.undo_to(before);
    std::ranges::move(drop_needless(ledger), std::back_inserter(unclaimed));
    for (PreemptClaim& claim : claims_) {
      claim.fits_now = claim.has_killed && !claim.victims.empty() && can_start(ledger, claim);
    }
    for (const PreemptClaim& claim : claims_) trial.end_all(claim.victims);
    std::vector<PreemptClaim> standing;
    for (PreemptClaim& claim : claims_) {
      const JobSlot slot = ledger.slots.at(claim.taker);
      bool stands = trial.start_all(slot, claim.spots, /*is_claimed=*/true);
      // Its own victims are not to have had notice in vain because it counted on another's.
      if (!stands && (claim.has_killed || !claim.victims.empty())) {
        take_over(unclaimed, claim);
        trial.end_all(claim.victims);
        stands = trial.start_all(slot, claim.spots, /*is_claimed=*/true);
      }
      if (stands) {
        standing.push_back(std::move(claim));
      } else {
        std::ranges::move(claim.victims, std::back_inserter(unclaimed));
      }
    }
    all_stand = standing.size() == claims_.size();
    claims_ = std::move(standing);
  }
  spare_needless(ledger, trial, before, claims_);
  if (claims_.size() == known) return;
  ++drops_;
  unexplained_ = unexplained_ || !noticed_.empty();
}

// Returns the victims of those that it drops.
std::vector<Victim> Preemption::drop_needless(Ledger& ledger) {
  claimed_ = {};
  std::vector<PreemptClaim> all = std::exchange(claims_, {});
  const auto has_ended = [&](const Victim& victim) {
    return ledger.find_task(victim.node, victim.id) == nullptr;
  };
  for (PreemptClaim& claim : all) {
    const auto is_gone = [&](const Victim& victim) {
      const Task* const task = ledger.find_task(victim.node, victim.id);
      return task == nullptr || task->is_gone;
    };
    if (std::erase_if(claim.victims, is_gone) + std::erase_if(claim.spared, has_ended) == 0) {
      continue;
    }
    claim.has_killed = true;
    use_skip(ledger, claim);
  }
  // A job that needs fewer than it has keeps those that have cost a task.
  std::vector<bool> is_needed(all.size());
  for (const bool has_killed : {true, false}) {
    for (std::size_t at = 0; at < all.size(); ++at) {
      const GroupId group{.job = all[at].taker, .position = all[at].spots[0].group};
      if (all[at].has_killed != has_killed || !still_waits(ledger, all[at], claimed_.of(group))) {
        continue;
      }
      is_needed[at] = true;
      for (const Spot& spot : all[at].spots) {
        claimed_.add({.job = group.job, .position = spot.group}, 1);
      }
    }
  }
  std::vector<Victim> unclaimed;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (is_needed[at]) {
      claims_.push_back(std::move(all[at]));
    } else {
      std::ranges::move(all[at].victims, std::back_inserter(unclaimed));
    }
  }
  return unclaimed;
}

void Preemption::add(PreemptClaim claim) {
  for (const Spot& spot : claim.spots) {
    claimed_.add({.job = claim.taker, .position = spot.group}, 1);
  }
  claim.skips_ranks = std::ranges::any_of(
      claim.victims, [](const Victim& victim) { return victim.right.skips_ranks; });
  claims_.push_back(std::move(claim));
}

void Preemption::shield_called_off(TrialState& trial) const {
  for (const PreemptClaim& claim : called_off_) {
    for (const Victim& victim : claim.victims) trial.shield(victim.id);
    for (const Victim& victim : claim.spared) trial.shield(victim.id);
  }
}

std::int64_t Preemption::count_called_off(JobId taker, std::uint32_t group) const {
  std::int64_t count = 0;
  for (const PreemptClaim& claim : called_off_) {
    if (claim.taker == taker) count += std::ranges::count(claim.spots, group, &Spot::group);
  }
  return count;
}

bool Preemption::is_owed(JobId taker) const {
  return std::ranges::any_of(leaving_,
                             [&](const auto& task) { return task.second.taker == taker; }) &&
         std::ranges::count(claims_, taker, &PreemptClaim::taker) == 0;
}

// Whether its start now would make an earlier one wait for more than its own victims, and those of
// the claims before that.
bool Preemption::puts_off_an_earlier(Ledger& ledger, const PreemptClaim& claim) const {
  const auto puts_off = [&](std::span<const PreemptClaim> earlier) {
    TrialState trial(ledger);
    end_leaving(ledger, trial);
    return all_start(ledger, trial, earlier) &&
           !trial.start_all(ledger.slots.at(claim.taker), claim.spots, /*is_claimed=*/true);
  };
  return std::any_of(claims_.data(), &claim, [&](const PreemptClaim& one) {
    return one.taker != claim.taker &&
           std::ranges::find_first_of(one.spots, claim.spots, {}, &Spot::node, &Spot::node) !=
               one.spots.end() &&
           (puts_off({&one, 1}) || puts_off({claims_.data(), &one + 1}));
  });
}

std::optional<PreemptClaim> Preemption::take_ripe(Ledger& ledger) {
  TrialState trial(ledger);
  fence_room_of(ledger, trial, called_off_);
  const auto ripe = std::ranges::find_if(claims_, [&](const PreemptClaim& claim) {
    const JobSlot slot = ledger.slots.at(claim.taker);
    return claim.victims.empty() && ledger.jobs[slot].groups[claim.spots[0].group].is_listed &&
           can_start(ledger, claim) && !puts_off_an_earlier(ledger, claim);
  });
  if (ripe == claims_.end()) return std::nullopt;
  PreemptClaim taken = std::move(*ripe);
  claims_.erase(ripe);
  use_skip(ledger, taken);
  return taken;
}

bool Preemption::leaves_room(Ledger& ledger, JobSlot slot, const std::vector<Spot>& spots) const {
  TrialState trial(ledger);
  if (!trial.start_all(slot, spots)) return false;
  begin_trial(ledger, trial);
  return all_start(ledger, trial, claims_);
}

void Preemption::hold_room(Ledger& ledger, Claims& claims, Time now) {
  for (const PreemptClaim& claim : claims_) {
    JobAccount& job = ledger.jobs[ledger.slots.at(claim.taker)];
    // Its other tasks must not start in another place meanwhile.
    if (job.job->spec.near && job.gang_size == 0 && !job.pinned) {
      job.pinned = ledger.places.of(claim.spots[0].node, *job.job->spec.near);
      pinned_.push_back(claim.taker);
    }
    hold(ledger, claim, claims, now);
  }
  Tally<GroupId> kept;
  std::erase_if(called_off_, [&](const PreemptClaim& claim) {
    const GroupId group{.job = claim.taker, .position = claim.spots[0].group};
    if (claim.graces_end < now ||
        !still_waits(ledger, claim, claimed_.of(group) + kept.of(group))) {
      return true;
    }
    kept.add(group, 1);
    return false;
  });
  for (const PreemptClaim& claim : called_off_) hold(ledger, claim, claims, now);
}

void Preemption::hold(Ledger& ledger, const PreemptClaim& claim, Claims& claims, Time now) const {
  const JobSlot slot = ledger.slots.at(claim.taker);
  std::map<NodeId, Hold> holds;
  for (const auto& [group, node] : claim.spots) {
    Hold& hold = holds[node];
    hold.room += ledger.jobs[slot].groups[group].need.shape;
    hold.groups |= Hold::bit_of(group);
  }
  // What starts beside it must not make it wait for other claims' victims.
  const std::map<NodeId, Room> needed = free_room_needed(ledger, claim);
  for (auto& [node, hold] : holds) {
    hold.owner = claim.taker;
    hold.job = slot;
    hold.group = claim.spots[0].group;
    hold.node = node;
    hold.spare = ledger.nodes[node].free - needed.at(node);
    if (const auto in_the_end = spare_.find(node); in_the_end != spare_.end()) {
      hold.spare.lower_to(in_the_end->second);
    }
    hold.is_firm = true;
    claims.add(ledger, hold, now);
  }
}

std::optional<Time> Preemption::due_at() const {
  if (called_off_.empty()) return std::nullopt;
  return std::ranges::min_element(called_off_, {}, &PreemptClaim::graces_end)->graces_end +
         Duration(1);
}

void Preemption::settle(Ledger& ledger, Time now, std::vector<PreemptNotice>& notices,
                        std::vector<AttemptId>& spared) {
  unexplained_ = false;
  std::map<AttemptId, Noticed> before = std::exchange(noticed_, {});
  for (PreemptClaim& claim : claims_) {
    for (const Victim& victim : claim.victims) {
      if (noticed_.contains(victim.id)) continue;
      Task& task = *ledger.find_task(victim.node, victim.id);
      const JobAccount& job = ledger.jobs[task.job];
      const auto known = before.extract(victim.id);
      if (!known || known.mapped().taker != claim.taker) {
        notices.push_back(
            {.attempt = victim.id, .taker = claim.taker, .ground = victim.right.ground});
      }
      const Duration grace = ledger.cluster.at(job.queue).rules.cap_grace(job.job->spec.grace);
      noticed_[victim.id] = {.node = victim.node,
                             .taker = claim.taker,
                             .kill_at = known ? known.mapped().kill_at : now + grace};
      claim.graces_end = std::max(claim.graces_end, noticed_[victim.id].kill_at);
      task.is_noticed = true;
    }
  }
  for (const auto& [id, noticed] : before) {
    ledger.find_task(noticed.node, id)->is_noticed = false;
    spared.push_back(id);
  }
}

}  // namespace heddle

#include "core/sched/preempt/preemption.h"

#include <ranges>
#include <tuple>

#include "core/sched/ledger/node_rules.h"
#include "core/sched/place/fitter.h"

namespace heddle {
namespace {

struct SparedUnit {
  Claim* claim = nullptr;
  std::vector<Victim> victims;

  void restore() const { std::ranges::copy(victims, std::back_inserter(claim->victims)); }
};

// Spares, last first, each unit of victims for which there is room beside the takers after all.
void trim(Ledger& ledger, TrialState& trial, Claim& claim, std::vector<SparedUnit>& spared) {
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
    } else {
      trial.undo_to(before);
    }
    end = needless ? victims.erase(first, end) : first;
  }
}

bool all_start(Ledger& ledger, TrialState& trial, const std::vector<Claim>& claims) {
  for (const Claim& claim : claims) trial.end_all(claim.victims);
  return std::ranges::all_of(claims, [&](const Claim& claim) {
    return trial.start_all(ledger.slots.at(claim.taker), claim.spots);
  });
}

// The trial has had the claims' steps since `mark`. A victim for which there is room may yet
// stand in a taker's way, as by `spread` or the masters' share. Were it spared, the others would
// die for a start that cannot follow.
void spare_needless(Ledger& ledger, TrialState& trial, std::size_t mark,
                    std::vector<Claim>& claims) {
  std::vector<SparedUnit> spared;
  for (Claim& claim : std::views::reverse(claims)) trim(ledger, trial, claim, spared);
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

// In the units of VictimSearch::effort(). A search stops at the first limit. One that has passed
// the second in vain is not repeated in every round, but after a rest.
constexpr std::int64_t kMostEffort = EffortBudget::kMost;
constexpr std::int64_t kTiringEffort = 100'000;
constexpr std::int64_t kEffortForAShare = 48;
constexpr Duration kRest = std::chrono::seconds(1);
// A gang that must be in one place compares places until it has one and has spent this much.
constexpr std::int64_t kEnoughEffortForPlaces = 100'000;

bool has_waited(const Ledger& ledger, const JobAccount& job, Time now) {
  const std::optional<Duration> after = ledger.cluster.at(job.queue).rules.preempt_after;
  return after && job.waiting_since && *job.waiting_since + *after <= now;
}

std::vector<JobSlot> find_takers(const Ledger& ledger, Time now) {
  std::vector<JobSlot> takers;
  for (JobSlot slot = 0; slot < ledger.jobs.size(); ++slot) {
    const JobAccount& job = ledger.jobs[slot];
    if (job.pending[kSlotKind] > 0 &&
        (has_waited(ledger, job, now) || (ledger.idle_tasks > 0 && !job.groups[0].is_idle))) {
      takers.push_back(slot);
    }
  }
  return takers;
}

// The most deprived first. Age does not count.
void sort_takers(const Ledger& ledger, const Shares* shares, std::vector<JobSlot>& takers) {
  const auto part_of_share = [&](const Room& use, const Parts& share) {
    const double most = std::ranges::max(share);
    return most > 0 ? ledger.dominant(use).second / most : static_cast<double>(kUnlimited);
  };
  std::ranges::sort(takers, {}, [&](JobSlot slot) {
    const JobAccount& job = ledger.jobs[slot];
    const QueueAccount& leaf = ledger.queue(job.queue);
    if (shares == nullptr) return std::tuple(0.0, -job.priority, 0.0, job.job->id);
    return std::tuple(part_of_share(leaf.used, shares->queues[raw(job.queue)]), -job.priority,
                      part_of_share(job.used, shares->jobs[slot]), job.job->id);
  });
}

// Whether one of its victims is the company for which a taker that has already killed is to come.
bool takes_company(Ledger& ledger, const Claim& fresh, const std::vector<Claim>& claims) {
  return std::ranges::any_of(fresh.victims, [&](const Victim& victim) {
    const Task& task = *ledger.find_task(victim.node, victim.id);
    const std::vector<std::string>& tags = ledger.jobs[task.job].job->spec.groups[task.group].tags;
    const auto needs_it = [&](const Claim& claim) {
      return claim.has_killed && std::ranges::any_of(claim.spots, [&](const Spot& spot) {
               const JobSpec& taker = ledger.jobs[ledger.slots.at(claim.taker)].job->spec;
               return spot.node == victim.node && share_a_name(taker.groups[spot.group].with, tags);
             });
    };
    return !tags.empty() && std::ranges::any_of(claims, needs_it);
  });
}

// Of those that a search has found, each of which may count on the ones before it.
std::vector<Claim> worth_adding(Ledger& ledger, std::vector<Claim> found,
                                const std::vector<Claim>& standing, bool is_owed) {
  std::vector<Claim> chosen;
  std::set<NodeId> emptied;
  for (Claim& claim : found) {
    if (takes_company(ledger, claim, standing)) break;
    for (const Victim& victim : claim.victims) emptied.insert(victim.node);
    if (is_owed || !claim.victims.empty() || emptied.contains(claim.spots[0].node)) {
      chosen.push_back(std::move(claim));
    }
  }
  return chosen;
}

}  // namespace

void Preemption::note_noticed(NodeId node, AttemptId id, JobId taker) {
  noticed_[id] = {.node = node, .taker = taker};
  unexplained_ = true;
}

void Preemption::note_leaving(NodeId node, AttemptId id) {
  const auto noticed = noticed_.extract(id);
  leaving_.emplace(id, noticed ? noticed.mapped() : Noticed{.node = node});
}

void Preemption::note_end(AttemptId id) {
  noticed_.erase(id);
  leaving_.erase(id);
  budget_.earn_for_an_end();
}

void Preemption::reconsider(JobId id) {
  const auto involves = [&](const Claim& claim) {
    return claim.taker == id || std::ranges::any_of(claim.victims, [&](const Victim& victim) {
             return victim.id.job == id;
           });
  };
  unexplained_ = std::erase_if(claims_, involves) > 0 || unexplained_;
  rests_until_ = {};
}

void Preemption::recheck_grounds(const Ledger& ledger, QueueId leaf) {
  // Planning more than these again at each end of a task would slow every round.
  constexpr std::size_t kFewClaims = 64;
  if (claims_.empty() || claims_.size() > kFewClaims) return;
  if (budget_.is_overdrawn()) {
    owes_recheck_ = true;
    return;
  }
  drop_claims([&](const Victim& victim) {
    const JobSlot* const slot = ledger.slots.find(victim.id.job);
    return slot != nullptr && ledger.jobs[*slot].queue == leaf;
  });
}

void Preemption::recheck_all_grounds() {
  drop_claims([](const Victim& /*victim*/) { return true; });
  rests_until_ = {};
}

void Preemption::catch_up(Time now) {
  if (!owes_recheck_) return;
  budget_.earn_until(now);
  if (budget_.is_overdrawn()) return;
  owes_recheck_ = false;
  recheck_all_grounds();
}

void Preemption::drop_claims(const std::function<bool(const Victim&)>& is_affected) {
  const auto is_in_doubt = [&](const Victim& victim) {
    return (victim.ground == Ground::kGuarantee || victim.ground == Ground::kShare) &&
           is_affected(victim);
  };
  const auto has_cost_a_task = [&](const Claim& claim) {
    return claim.has_killed || std::ranges::any_of(claim.victims, [&](const Victim& victim) {
             return !noticed_.contains(victim.id);
           });
  };
  // Such a one may count on the others' victims.
  if (std::ranges::any_of(claims_, has_cost_a_task)) return;
  if (std::erase_if(claims_, [&](const Claim& claim) {
        return std::ranges::any_of(claim.victims, is_in_doubt);
      }) > 0) {
    unexplained_ = true;
    rests_until_ = {};
  }
}

void Preemption::promise(Ledger& ledger, JobSlot gang, NodeId node) {
  const JobAccount& job = ledger.jobs[gang];
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const GroupSpec& wanted = job.job->spec.groups[group];
    if (wanted.avoid.empty()) continue;
    // The node may be held for another of its groups. This one must not shut out a taker there.
    if (clashes_with_a_promise(ledger.sites[raw(node)], job.job->id, wanted)) continue;
    ledger.sites[raw(node)].promised.emplace_back(job.job, group);
    promised_.push_back(node);
  }
}

void Preemption::review(Ledger& ledger) {
  withdraw_promises(ledger);
  spare_.clear();
  TrialState trial(ledger);
  foresee(ledger, trial);
  for (const Claim& claim : claims_) {
    for (const Spot& spot : claim.spots) spare_[spot.node] = ledger.nodes[spot.node].free;
  }
}

// One taker may count on what another's victims leave over, so all are judged together.
void Preemption::foresee(Ledger& ledger, TrialState& trial) {
  for (const auto& [id, task] : leaving_) trial.end(task.node, *ledger.find_task(task.node, id));
  const std::size_t known = claims_.size();
  const std::size_t before = trial.mark();
  std::vector<Victim> unclaimed;
  for (bool all_stand = false; !all_stand;) {
    trial.undo_to(before);
    std::ranges::move(drop_needless(ledger), std::back_inserter(unclaimed));
    for (const Claim& claim : claims_) trial.end_all(claim.victims);
    std::vector<Claim> standing;
    for (Claim& claim : claims_) {
      const JobSlot slot = ledger.slots.at(claim.taker);
      bool stands = trial.start_all(slot, claim.spots);
      // Its own victims are not to have died in vain because it counted on another's.
      if (!stands && claim.has_killed) {
        trial.end_all(unclaimed);
        std::ranges::move(std::exchange(unclaimed, {}), std::back_inserter(claim.victims));
        stands = trial.start_all(slot, claim.spots);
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
  rests_until_ = {};
  unexplained_ = unexplained_ || !noticed_.empty();
}

// Returns the victims of those that it drops.
std::vector<Victim> Preemption::drop_needless(Ledger& ledger) {
  claimed_ = {};
  std::vector<Victim> unclaimed;
  for (Claim& claim : std::exchange(claims_, {})) {
    const auto is_gone = [&](const Victim& victim) {
      const Task* const task = ledger.find_task(victim.node, victim.id);
      return task == nullptr || task->is_gone;
    };
    claim.has_killed = std::erase_if(claim.victims, is_gone) > 0 || claim.has_killed;
    const JobSlot* const slot = ledger.slots.find(claim.taker);
    const std::uint32_t group = claim.spots[0].group;
    if (slot != nullptr && ledger.jobs[*slot].groups[group].is_listed &&
        count_claimed(claim.taker, group) < ledger.jobs[*slot].groups[group].waiting) {
      add(std::move(claim));
    } else {
      std::ranges::move(claim.victims, std::back_inserter(unclaimed));
    }
  }
  return unclaimed;
}

void Preemption::add(Claim claim) {
  for (const Spot& spot : claim.spots) {
    claimed_.add({.job = claim.taker, .position = spot.group}, 1);
  }
  claims_.push_back(std::move(claim));
}

std::optional<Claim> Preemption::take_ripe(Ledger& ledger) {
  const auto ripe = std::ranges::find_if(claims_, [&](const Claim& claim) {
    const JobSlot slot = ledger.slots.at(claim.taker);
    return claim.victims.empty() && ledger.jobs[slot].groups[claim.spots[0].group].is_listed &&
           TrialState(ledger).start_all(slot, claim.spots);
  });
  if (ripe == claims_.end()) return std::nullopt;
  Claim taken = std::move(*ripe);
  claims_.erase(ripe);
  return taken;
}

bool Preemption::leaves_room(Ledger& ledger, JobSlot slot, const std::vector<Spot>& spots) const {
  TrialState trial(ledger);
  if (!trial.start_all(slot, spots)) return false;
  for (const auto& [id, task] : leaving_) trial.end(task.node, *ledger.find_task(task.node, id));
  return all_start(ledger, trial, claims_);
}

void Preemption::hold_room(Ledger& ledger, Timeline& timeline) {
  std::vector<Hold> holds;
  for (const Claim& claim : claims_) {
    const JobSlot slot = ledger.slots.at(claim.taker);
    JobAccount& job = ledger.jobs[slot];
    // Its other tasks must not start in another place meanwhile.
    if (job.job->spec.near && job.gang_size == 0 && !job.pinned) {
      job.pinned = ledger.places.of(claim.spots[0].node, *job.job->spec.near);
      pinned_.push_back(claim.taker);
    }
    for (const auto& [group, node] : claim.spots) {
      const Room& shape = job.groups[group].need.shape;
      if (job.groups[group].has_rules) {
        ledger.sites[raw(node)].promised.emplace_back(job.job, group);
        promised_.push_back(node);
      }
      if (!holds.empty() && holds.back().owner == claim.taker && holds.back().node == node) {
        holds.back().room += shape;
        continue;
      }
      holds.push_back({.owner = claim.taker,
                       .job = slot,
                       .node = node,
                       .room = shape,
                       .spare = spare_.at(node),
                       .is_firm = true});
    }
  }
  timeline.hold_firmly(holds);
}

void Preemption::withdraw_promises(Ledger& ledger) {
  for (const NodeId node : promised_) ledger.sites[raw(node)].promised.clear();
  promised_.clear();
  for (const JobId id : std::exchange(pinned_, {})) {
    if (const JobSlot* const slot = ledger.slots.find(id)) ledger.jobs[*slot].pinned.reset();
  }
}

void Preemption::settle(Ledger& ledger, std::vector<PreemptNotice>& notices,
                        std::vector<AttemptId>& spared) {
  unexplained_ = false;
  std::map<AttemptId, Noticed> before = std::exchange(noticed_, {});
  for (const Claim& claim : claims_) {
    for (const Victim& victim : claim.victims) {
      const auto known = before.extract(victim.id);
      if (!known || known.mapped().taker != claim.taker) {
        notices.push_back({.attempt = victim.id, .taker = claim.taker, .ground = victim.ground});
      }
      noticed_[victim.id] = {.node = victim.node, .taker = claim.taker};
      ledger.find_task(victim.node, victim.id)->is_noticed = true;
    }
  }
  for (const auto& [id, noticed] : before) {
    ledger.find_task(noticed.node, id)->is_noticed = false;
    spared.push_back(id);
  }
}

bool Preemption::plan(Ledger& ledger, const SharedCores& shared_cores, Time now) {
  due_at_.reset();
  if (!ledger.any_queue_preempts && ledger.idle_tasks == 0) return false;
  budget_.earn_until(now);
  // Victims under notice must not be spared for want of effort.
  const Time resumes = budget_.is_overdrawn() && !unexplained_
                           ? std::max(rests_until_, budget_.repaid_at())
                           : rests_until_;
  if (now < resumes) {
    due_at_ = resumes;
    return false;
  }
  std::vector<JobSlot> takers = find_takers(ledger, now);
  budget_.spend(std::ssize(ledger.jobs));
  return !takers.empty() && plan_for_each(ledger, shared_cores, std::move(takers), now);
}

bool Preemption::plan_for_each(Ledger& ledger, const SharedCores& shared_cores,
                               std::vector<JobSlot> takers, Time now) {
  const auto waited = [&](JobSlot slot) { return has_waited(ledger, ledger.jobs[slot], now); };
  std::optional<Shares> shares;
  if (std::ranges::any_of(takers, waited)) shares = compute_shares(ledger, /*with_age=*/false);
  sort_takers(ledger, shares ? &*shares : nullptr, takers);

  VictimIndex index(ledger);
  TrialState trial(ledger);
  foresee(ledger, trial);
  const std::size_t known = claims_.size();
  std::int64_t effort = 0;
  for (const JobSlot slot : takers) {
    VictimSearch search(ledger, trial, index, shared_cores, waited(slot) ? &*shares : nullptr, slot,
                        now);
    const std::size_t before = trial.mark();
    const std::size_t first = claims_.size();
    plan_for(ledger, trial, search, slot, now);
    // Room that it only may get must not make it look like a victim to the next.
    trial.undo_to(before);
    for (std::size_t at = first; at < claims_.size(); ++at) {
      trial.end_all(claims_[at].victims);
      trial.start_all(slot, claims_[at].spots);
    }
    effort += search.effort();
    if (effort >= kMostEffort) break;
  }
  effort += index.effort();
  if (shares) effort += kEffortForAShare * (std::ssize(ledger.jobs) + std::ssize(ledger.queues));
  budget_.spend(effort);
  if (claims_.size() == known && effort > kTiringEffort) rests_until_ = now + kRest;
  return claims_.size() > known;
}

// Where the room is there already, or is on its way for another reason, the order decides who gets
// it. Such a task still takes that room in the trial, so that the next one does not count on it.
void Preemption::plan_for(Ledger& ledger, TrialState& trial, VictimSearch& search, JobSlot slot,
                          Time now) {
  const JobAccount& job = ledger.jobs[slot];
  // Its victims were on their way out when its claim was forgotten.
  const bool is_owed =
      std::ranges::any_of(leaving_,
                          [&](const auto& task) { return task.second.taker == job.job->id; }) &&
      std::ranges::count(claims_, job.job->id, &Claim::taker) == 0;
  const auto add_found = [&](std::vector<Claim> found) {
    for (Claim& claim : worth_adding(ledger, std::move(found), claims_, is_owed)) {
      add(std::move(claim));
    }
  };
  if (job.gang_size > 0) {
    if (count_claimed(job.job->id, 0) == 0 && (is_owed || search.has_any_ground(job.pending))) {
      if (const auto claim = plan_gang(ledger, trial, search, slot, now)) add_found({*claim});
    }
    return;
  }
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const Request& request = job.groups[group];
    const std::int64_t count = request.waiting - count_claimed(job.job->id, group);
    if (!request.is_listed || count <= 0 ||
        !(is_owed || search.has_any_ground(request.need.shape))) {
      continue;
    }
    add_found(search.for_tasks(group, count, nodes_in_turn(ledger, search, request.need.shape)));
  }
}

std::optional<Claim> Preemption::plan_gang(Ledger& ledger, TrialState& trial, VictimSearch& search,
                                           JobSlot slot, Time now) {
  const std::optional<Scope> near = ledger.jobs[slot].job->spec.near;
  if (!near) return search.for_gang(nodes_in_turn(ledger, search, ledger.jobs[slot].pending));
  const Timeline no_holds;
  const std::size_t before = trial.mark();
  std::optional<Claim> best;
  for (const Fitter::Ranked& ranked : Fitter(ledger, no_holds, slot, now).rank_places(*near)) {
    if (search.effort() > (best ? kEnoughEffortForPlaces : kMostEffort)) break;
    std::optional<Claim> claim = search.for_gang(ledger.places.members(*near)[ranked.place]);
    trial.undo_to(before);
    if (claim && (!best || claim->loss < best->loss)) best = std::move(claim);
  }
  return best;
}

// Nodes are taken in rotation only where not all of them may be looked at.
std::vector<NodeId> Preemption::nodes_in_turn(const Ledger& ledger, VictimSearch& search,
                                              const Room& wanted) {
  const std::uint32_t count = ledger.nodes.size();
  cursor_ = count > kFewNodes ? (cursor_ + kFewNodes) % count : 0;
  std::vector<NodeId> nodes = search.nodes_worth_a_look(wanted);
  std::ranges::rotate(nodes, std::ranges::lower_bound(nodes, NodeId{cursor_}));
  return nodes;
}

}  // namespace heddle

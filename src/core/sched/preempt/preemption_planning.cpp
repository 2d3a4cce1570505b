// The part of Preemption that looks for new claims.

#include <algorithm>
#include <tuple>

#include "core/sched/place/fitter.h"
#include "core/sched/place/node_rules.h"
#include "core/sched/preempt/preemption.h"

namespace heddle {
namespace {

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
// it. Such a task still takes that room in the future, so that the next one does not count on it.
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

#include "core/sched/preempt/planner.h"

#include <map>
#include <set>
#include <tuple>

#include "core/sched/ledger/master_room.h"
#include "core/sched/ledger/node_rules.h"
#include "core/sched/place/fitter.h"

namespace heddle {
namespace {

// In the units of VictimSearch::effort(). A search stops at the first limit. One that has passed
// the second in vain is not repeated in every round, but after a rest.
constexpr std::int64_t kMostEffort = EffortBudget::kMost;
constexpr std::int64_t kTiringEffort = 100'000;
constexpr std::int64_t kEffortForAShare = 48;
constexpr std::int64_t kEffortForAMaster = 16;
constexpr std::int64_t kNodesPerEffort = 4;
constexpr Duration kRest = std::chrono::seconds(1);
// A gang that must be in one place compares places until it has one and has spent this much.
constexpr std::int64_t kEnoughEffortForPlaces = 100'000;

bool has_waited(const Ledger& ledger, const JobAccount& job, Time now) {
  const std::optional<Duration> after = ledger.cluster.at(job.queue).rules.preempt_after;
  return after && job.waiting_since && *job.waiting_since + *after <= now;
}

std::vector<JobSlot> find_takers(const Ledger& ledger, const Order& order, Time now) {
  std::vector<JobSlot> takers;
  for (JobSlot slot = 0; slot < ledger.jobs.size(); ++slot) {
    const JobAccount& job = ledger.jobs[slot];
    if (job.pending[kSlotKind] > 0 &&
        (has_waited(ledger, job, now) || (ledger.idle_tasks > 0 && !job.groups[0].is_idle)) &&
        (ledger.cluster.at(job.queue).rules.backfill || job.is_senior ||
         order.first_in(job.queue) == slot)) {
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
  std::vector<std::tuple<double, std::int64_t, double, JobId, JobSlot>> keys;
  keys.reserve(takers.size());
  for (const JobSlot slot : takers) {
    const JobAccount& job = ledger.jobs[slot];
    const Room of_leaf = ledger.queue(job.queue).used();
    keys.emplace_back(
        shares == nullptr ? 0 : part_of_share(of_leaf, shares->queues[raw(job.queue)]),
        -job.priority, shares == nullptr ? 0 : part_of_share(job.used, shares->jobs[slot]),
        job.job->id, slot);
  }
  std::ranges::sort(keys);
  std::ranges::transform(keys, takers.begin(), [](const auto& key) { return std::get<4>(key); });
}

// The jobs of one user that have never started, and for which a search was in vain. Their younger
// likes have no better ground, so a long backlog costs few searches.
class VainSearches {
 public:
  explicit VainSearches(const Ledger& ledger) : ledger_(ledger) {}

  [[nodiscard]] bool covers(const JobAccount& job) const {
    const auto [first, last] = by_member_.equal_range(job.member);
    return !job.has_started && std::any_of(first, last, [&](const auto& entry) {
      return is_like(job, ledger_.jobs[entry.second]);
    });
  }

  void add(JobSlot slot) {
    constexpr std::size_t kMostKept = 16;
    const JobAccount& job = ledger_.jobs[slot];
    if (!job.has_started && by_member_.count(job.member) < kMostKept) {
      by_member_.emplace(job.member, slot);
    }
  }

 private:
  static bool is_like(const JobAccount& job, const JobAccount& older) {
    const auto rules_of = [](const GroupSpec& group) {
      return std::tie(group.count, group.labels, group.tags, group.avoid, group.with, group.spread,
                      group.max_per_node, group.services, group.only_node);
    };
    const auto asks_of = [](const JobAccount& each) {
      return std::tie(each.priority, each.gang_size, each.job->cpu, each.job->spec.near);
    };
    return older.job->id < job.job->id && asks_of(job) == asks_of(older) &&
           std::ranges::equal(job.groups, older.groups, {}, &Request::need, &Request::need) &&
           std::ranges::equal(job.job->spec.groups, older.job->spec.groups, {}, rules_of, rules_of);
  }

  const Ledger& ledger_;
  std::multimap<MemberSlot, JobSlot> by_member_;
};

// Whether one of its victims is the company for which a taker is to come.
bool takes_company(Ledger& ledger, const PreemptClaim& fresh,
                   const std::vector<PreemptClaim>& claims) {
  return std::ranges::any_of(fresh.victims, [&](const Victim& victim) {
    const Task& task = *ledger.find_task(victim.node, victim.id);
    const std::vector<std::string>& tags = ledger.jobs[task.job].job->spec.groups[task.group].tags;
    const auto needs_it = [&](const PreemptClaim& claim) {
      return std::ranges::any_of(claim.spots, [&](const Spot& spot) {
        const JobSpec& taker = ledger.jobs[ledger.slots.at(claim.taker)].job->spec;
        return spot.node == victim.node && share_a_name(taker.groups[spot.group].with, tags);
      });
    };
    return !tags.empty() && std::ranges::any_of(claims, needs_it);
  });
}

// Of those that a search has found, each of which may count on the ones before it.
std::vector<PreemptClaim> worth_adding(Ledger& ledger, std::vector<PreemptClaim> found,
                                       const std::vector<PreemptClaim>& standing, bool is_owed) {
  std::vector<PreemptClaim> chosen;
  std::set<NodeId> emptied;
  for (PreemptClaim& claim : found) {
    if (takes_company(ledger, claim, standing)) break;
    for (const Victim& victim : claim.victims) emptied.insert(victim.node);
    if (is_owed || !claim.victims.empty() || emptied.contains(claim.spots[0].node)) {
      chosen.push_back(std::move(claim));
    }
  }
  return chosen;
}

std::int64_t effort_of_ranks(const Ledger& ledger) {
  return kEffortForAShare * (std::ssize(ledger.jobs) + std::ssize(ledger.queues));
}

bool breaks_a_deadlock(const PreemptClaim& claim) {
  return std::ranges::any_of(
      claim.victims, [](const Victim& victim) { return victim.right.ground == Ground::kDeadlock; });
}

// Whether a master of it is among the victims in the trial, which ends its wait for workers.
bool is_losing_its_master(const Ledger& ledger, const JobAccount& job) {
  const auto is_gone = [](const Request& each) { return each.need.is_master && each.running == 0; };
  if (job.gang_size > 0 || std::ranges::none_of(job.groups, is_gone)) return false;
  return std::ranges::any_of(job.members.sorted_ids(), [&](std::uint64_t serial) {
    const Task& task =
        *ledger.find_task(job.members.at(serial), {.job = job.job->id, .serial = serial});
    return task.is_gone && ledger.request_of(task).need.is_master;
  });
}

}  // namespace

// One search for victims, by one taker after another. Each sees the others' claims carried out.
class Planner::Round {
 public:
  Round(Ledger& ledger, Preemption& preemption, const Surroundings& around, std::uint32_t& cursor)
      : ledger_(ledger),
        preemption_(preemption),
        around_(around),
        cursor_(cursor),
        index_(ledger),
        trial_(ledger) {
    preemption.foresee(ledger, trial_);
    preemption.shield_called_off(trial_);
    for (const PreemptClaim& claim : preemption.claims()) note_victims(claim);
    for (const Hold& hold : around.claims.holds()) {
      if (!hold.is_firm && ledger.jobs[hold.job].is_senior) seniors_holds_.push_back(&hold);
    }
  }

  // Returns whether it has made a claim.
  bool plan_for(JobSlot slot, Footing footing) {
    if (plan_on(slot, footing)) return true;
    const auto& groups = ledger_.jobs[slot].groups;
    footing.passes_shares = true;
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
      if (may_pass_shares(slot, group, footing)) return plan_on(slot, footing);
    }
    return false;
  }

  [[nodiscard]] std::int64_t effort() const { return effort_ + index_.effort(); }

 private:
  bool may_pass_shares(JobSlot slot, std::uint32_t group, Footing footing) {
    const JobAccount& job = ledger_.jobs[slot];
    if (footing.ranks == nullptr || !job.groups[group].shape_class ||
        count_unclaimed(job, group) <= 0 ||
        !Grounds(ledger_, footing, slot, group).is_within_a_guarantee()) {
      return false;
    }
    effort_ += ledger_.nodes.size() / kNodesPerEffort;
    return is_confined(ledger_, job, group);
  }

  [[nodiscard]] std::int64_t count_unclaimed(const JobAccount& job, std::uint32_t group) const {
    return job.groups[group].waiting - preemption_.count_claimed(job.job->id, group) -
           preemption_.count_called_off(job.job->id, group);
  }

  bool plan_on(JobSlot slot, Footing footing) {
    if (is_losing_its_master(ledger_, ledger_.jobs[slot])) return false;
    VictimSearch search(ledger_, trial_, index_, around_.shared_cores, footing, slot, around_.now);
    const std::size_t before = trial_.mark();
    const std::size_t first = preemption_.claims().size();
    fence_seniors_room(search, slot, footing);
    // It would kill for a task that can only take the place of one of its own.
    for (const NodeId node : losing_on_[ledger_.jobs[slot].job->id]) search.close(node);
    search_for(search, slot, footing);
    effort_ += search.effort();
    // Room that it only may get must not make it look like a victim to the next.
    trial_.undo_to(before);
    for (const PreemptClaim& claim : std::span(preemption_.claims()).subspan(first)) {
      for (const Victim& victim : claim.victims) {
        if (victim.right.ground != Ground::kDeadlock) continue;
        ledger_.jobs[ledger_.slots.at(victim.id.job)].yields_to = claim.taker;
      }
      note_victims(claim);
      trial_.end_all(claim.victims);
      trial_.start_all(slot, claim.spots, /*is_claimed=*/true);
    }
    return preemption_.claims().size() > first;
  }

  void note_victims(const PreemptClaim& claim) {
    for (const Victim& victim : claim.victims) losing_on_[victim.id.job].insert(victim.node);
  }

  [[nodiscard]] bool binds(const Claim& claim, JobSlot slot, Footing footing) const {
    const JobAccount& job = ledger_.jobs[slot];
    const JobAccount& owner = ledger_.jobs[claim.job];
    return owner.is_senior && claim.job != slot && footing.deadlocked.empty() &&
           !around_.claims.waits_for_master(ledger_, job) &&
           (owner.queue != job.queue || owner.priority >= job.priority) &&
           claim.meets(job.end_of_task_started(around_.now)) &&
           !is_guaranteed(slot, footing, owner.queue);
  }

  // A taker may have what its victims free on a senior's node, but not what has added up there.
  void fence_seniors_room(VictimSearch& search, JobSlot slot, Footing footing) {
    for (const Hold* const hold : seniors_holds_) {
      if (!binds(*hold, slot, footing)) continue;
      trial_.fence(hold->node, hold->room);
      const auto clashes = [&](const GroupSpec& group) {
        return clashes_with_hold(ledger_, group, *hold);
      };
      if (std::ranges::any_of(ledger_.jobs[slot].job->spec.groups, clashes)) {
        search.close(hold->node);
      }
      // Tasks that keep replacing each other would never let the node empty.
      if (ledger_.jobs[hold->job].overruns.contains(hold->node)) {
        search.allow_only_priority(hold->node);
      }
    }
  }

  // Whether it could start only by using up a limit that a senior needs.
  [[nodiscard]] bool is_behind_senior(JobSlot slot, std::uint32_t group, Footing footing) const {
    const JobAccount& job = ledger_.jobs[slot];
    const std::optional<Breach> breach =
        StartCheck(ledger_, job, around_.claims, around_.now).find_limit(group);
    if (!breach) return false;
    const auto is_cause = [&](const Claim& claim) { return claim.owner == breach->held_for; };
    return std::ranges::any_of(ledger_.queue(breach->queue).claims,
                               [&](const LimitClaim& claim) {
                                 return claim.on == limit_of(*breach, job) &&
                                        binds(claim, slot, footing);
                               }) ||
           std::ranges::any_of(seniors_holds_, [&](const Hold* hold) {
             return is_cause(*hold) && binds(*hold, slot, footing);
           });
  }

  [[nodiscard]] bool is_guaranteed(JobSlot slot, Footing footing, QueueId beside) const {
    const auto& groups = ledger_.jobs[slot].groups;
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
      if (groups[group].shape_class &&
          Grounds(ledger_, footing, slot, group).is_guaranteed_beside(beside)) {
        return true;
      }
    }
    return false;
  }

  // Where the room is there already, or is on its way for another reason, the order decides who
  // gets it. Such a task still takes that room in the trial, so that the next does not count on it.
  void search_for(VictimSearch& search, JobSlot slot, Footing footing) {
    const JobAccount& job = ledger_.jobs[slot];
    const bool is_owed = preemption_.is_owed(job.job->id);
    for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
      std::int64_t count = count_unclaimed(job, group);
      if (!job.groups[group].shape_class || count <= 0 ||
          (footing.passes_shares && !may_pass_shares(slot, group, footing)) ||
          (!is_owed && (!search.has_any_ground(group) || is_behind_senior(slot, group, footing)))) {
        continue;
      }
      // One worker is enough for a job to go on.
      if (!footing.deadlocked.empty()) count = 1;
      std::vector<PreemptClaim> found;
      if (job.gang_size == 0) {
        found = search.for_tasks(group, count, nodes_in_turn(search, group));
      } else if (std::optional<PreemptClaim> claim = search_for_gang(search, slot)) {
        found.push_back(*std::move(claim));
      }
      found = worth_adding(ledger_, std::move(found), preemption_.claims(), is_owed);
      for (PreemptClaim& claim : found) {
        claim.passes_shares = footing.passes_shares;
        preemption_.add(std::move(claim));
      }
      if (!footing.deadlocked.empty() && !found.empty()) return;
    }
  }

  std::optional<PreemptClaim> search_for_gang(VictimSearch& search, JobSlot slot) {
    const std::optional<Scope> near = ledger_.jobs[slot].job->spec.near;
    if (!near) return search.for_gang(nodes_in_turn(search, 0));
    const Claims no_claims;
    const std::size_t before = trial_.mark();
    std::optional<PreemptClaim> best;
    for (const auto& ranked : Fitter(ledger_, no_claims, slot, around_.now).rank_places(*near)) {
      if (search.effort() > (best ? kEnoughEffortForPlaces : kMostEffort)) break;
      std::optional<PreemptClaim> claim =
          search.for_gang(ledger_.places.members(*near)[ranked.place]);
      trial_.undo_to(before);
      if (claim && (!best || claim->loss < best->loss)) best = std::move(claim);
    }
    return best;
  }

  // Nodes are taken in rotation only where not all of them may be looked at.
  std::vector<NodeId> nodes_in_turn(VictimSearch& search, std::uint32_t group) {
    const std::uint32_t count = ledger_.nodes.size();
    cursor_ = count > kFewNodes ? (cursor_ + kFewNodes) % count : 0;
    std::vector<NodeId> nodes = search.nodes_worth_a_look(group);
    std::ranges::rotate(nodes, std::ranges::lower_bound(nodes, NodeId{cursor_}));
    return nodes;
  }

  Ledger& ledger_;
  Preemption& preemption_;
  const Surroundings& around_;
  std::uint32_t& cursor_;
  VictimIndex index_;
  TrialState trial_;
  std::vector<const Hold*> seniors_holds_;
  std::map<JobId, std::set<NodeId>> losing_on_;  // Where each job has a victim.
  std::int64_t effort_ = 0;
};

void Planner::call_off_groundless(Ledger& ledger, Preemption& preemption, Time now) {
  if (!preemption.has_doubts()) return;
  budget_.earn_until(now);
  if (budget_.is_overdrawn()) return;
  budget_.spend(effort_of_ranks(ledger));
  const Ranks ranks(ledger);
  preemption.call_off(ledger, [&](const PreemptClaim& claim, TrialState& trial) {
    const JobSlot slot = ledger.slots.at(claim.taker);
    const Grounds grounds(ledger, {.ranks = &ranks, .passes_shares = claim.passes_shares}, slot,
                          ledger.jobs[slot].gang_size > 0 ? 0 : claim.spots[0].group);
    const std::size_t before = trial.mark();
    bool stands = true;
    std::optional<AttemptId> unit;
    for (const Victim& victim : claim.victims) {
      const Ground ground = victim.right.ground;
      // The others of a unit go with the task that was chosen.
      if (std::exchange(unit, victim.unit) != victim.unit &&
          (ground == Ground::kGuarantee || ground == Ground::kShare)) {
        const auto chosen = std::ranges::find(claim.victims, victim.unit, &Victim::id);
        const Task* const task =
            chosen == claim.victims.end() ? nullptr : ledger.find_task(chosen->node, chosen->id);
        stands = stands && (task == nullptr || grounds.against(task->job, task->group));
      }
      trial.end(victim.node, *ledger.find_task(victim.node, victim.id));
    }
    trial.undo_to(before);
    return stands;
  });
}

bool Planner::may_be_deadlocked(const Ledger& ledger) const {
  return ledger.lone_masters.size() > 1 && ledger.lone_changes != clear_at_;
}

bool Planner::is_resting(const Preemption& preemption, Time now) {
  budget_.earn_until(now);
  if (std::exchange(drops_seen_, preemption.drops()) != preemption.drops()) rests_until_ = {};
  // Victims under notice must not be spared for want of effort.
  const Time resumes = budget_.is_overdrawn() && !preemption.has_unexplained_notices()
                           ? std::max(rests_until_, budget_.repaid_at())
                           : rests_until_;
  if (now < resumes) due_at_ = resumes;
  return now < resumes;
}

std::vector<JobSlot> Planner::look_for_deadlock(Ledger& ledger, const Preemption& preemption) {
  if (!may_be_deadlocked(ledger) || std::ranges::any_of(preemption.claims(), breaks_a_deadlock)) {
    return {};
  }
  std::vector<JobSlot> deadlocked = find_deadlocked(ledger);
  if (deadlocked.empty()) clear_at_ = ledger.lone_changes;
  budget_.spend(kEffortForAMaster * std::ssize(ledger.lone_masters));
  return deadlocked;
}

bool Planner::plan(Ledger& ledger, Preemption& preemption, const Surroundings& around) {
  const Time now = around.now;
  due_at_.reset();
  const bool may_preempt = ledger.any_queue_preempts || ledger.idle_tasks > 0;
  if (!may_preempt && !may_be_deadlocked(ledger)) return false;
  if (is_resting(preemption, now)) return false;
  std::int64_t effort = 0;
  const std::vector<JobSlot> deadlocked = look_for_deadlock(ledger, preemption);
  std::vector<JobSlot> takers;
  if (may_preempt) {
    takers = find_takers(ledger, around.order, now);
    budget_.spend(std::ssize(ledger.jobs));
  }
  if (takers.empty() && deadlocked.empty()) return false;

  const auto waited = [&](JobSlot slot) { return has_waited(ledger, ledger.jobs[slot], now); };
  std::optional<Ranks> ranks;
  if (std::ranges::any_of(takers, waited)) {
    ranks.emplace(ledger);
    effort += effort_of_ranks(ledger);
  }
  sort_takers(ledger, ranks ? &ranks->shares() : nullptr, takers);
  Round round(ledger, preemption, around, cursor_);
  bool has_found = std::ranges::any_of(deadlocked, [&](JobSlot slot) {
    return round.effort() < kMostEffort && round.plan_for(slot, {.deadlocked = deadlocked});
  });
  VainSearches in_vain(ledger);
  for (const JobSlot slot : takers) {
    if (in_vain.covers(ledger.jobs[slot])) continue;
    if (round.plan_for(slot, {.ranks = waited(slot) ? &*ranks : nullptr})) {
      has_found = true;
    } else if (preemption.count_claimed(ledger.jobs[slot].job->id, 0) == 0) {
      in_vain.add(slot);
    }
    if (round.effort() >= kMostEffort) break;
  }
  effort += round.effort();
  budget_.spend(effort);
  if (!has_found && effort > kTiringEffort) rests_until_ = now + kRest;
  return has_found;
}

}  // namespace heddle

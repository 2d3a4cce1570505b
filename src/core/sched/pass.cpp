#include "core/sched/pass.h"

#include <algorithm>
#include <ranges>

#include "core/sched/place/fitter.h"
#include "core/sched/place/timeline.h"

namespace heddle {
namespace {

// Its groups are fitted by rules of thumb, which may succeed once another start has changed the
// order of the nodes.
bool may_fit_after_a_start(const Ledger& ledger, const JobAccount& job) {
  return job.gang_size > 0 && job.groups.size() > 1 &&
         job.pending.fits_in(ledger.nodes.total_free());
}

// Whether the leaf is in a queue below its guarantee, which the other leaf is not in.
bool is_guaranteed_beside(const Ledger& ledger, QueueId leaf, Partition partition, QueueId other) {
  const Kind lane = partition == kDefaultPartition ? kMemoryKind : lane_of_partition(partition);
  return std::ranges::any_of(ledger.queue(leaf).lineage, [&](QueueId id) {
    return !ledger.is_within(other, id) && !ledger.min_in(id, partition).empty() &&
           guaranteed_key_of(ledger, id, lane).level < 1;
  });
}

// A start must not take a place, or cores of a node, that the job's own claims count on.
bool could_crowd_itself(const JobAccount& job, std::uint32_t group) {
  const GroupSpec& wanted = job.job->spec.groups[group];
  return wanted.spread || wanted.max_per_node || job.job->is_worker(group);
}

}  // namespace

bool Pass::run() {
  state_.claims.begin_pass(ledger_);
  if (!state_.preemption.is_quiet()) serve_takers();
  pass_again_ = false;  // Nobody has been passed over yet.
  serve_seniors();
  take_turns();
  state_.order.end_pass(ledger_);
  // The idle class comes last, so that neither its tasks nor its holds are in the others' way.
  if (idle_waits_) {
    serves_idle_ = true;
    take_turns();
    state_.order.end_pass(ledger_);
  }
  return pass_again_ || state_.seniority.may_start_now() ||
         state_.claims.take_new_wait_for_master(ledger_);
}

// Starts the tasks whose victims are gone, and holds the room for the others.
void Pass::serve_takers() {
  state_.preemption.review(ledger_);
  bool any = false;
  while (const std::optional<PreemptClaim> ripe = state_.preemption.take_ripe(ledger_)) {
    any = true;
    if (overtake(*ripe)) continue;
    std::vector<Spot> spots = ripe->spots;
    std::ranges::stable_sort(spots, {}, &Spot::group);
    const Turn turn{.job = ledger_.slots.at(ripe->taker), .group = spots[0].group};
    state_.order.settle(ledger_);
    state_.seniority.note_turn(ledger_, state_.order, turn, now_);
    place(turn.job, spots);
  }
  if (any) state_.preemption.review(ledger_);
  state_.preemption.hold_room(ledger_, state_.claims, now_);
}

// Gives the freed room to a job of the taker's leaf that outranks it, if one can use it.
bool Pass::overtake(const PreemptClaim& claim) {
  const JobAccount& taker = ledger_.jobs[ledger_.slots.at(claim.taker)];
  // Room that was taken without the test of ranks is for the taker alone.
  if (ledger_.cluster.at(taker.queue).rules.priority_mode != PriorityMode::kOrder ||
      claim.skips_ranks) {
    return false;
  }
  state_.order.settle(ledger_);
  std::vector<JobSlot> rivals = state_.order.jobs_above(ledger_, taker.queue, taker.priority);
  std::ranges::stable_sort(rivals, {}, [&](JobSlot slot) { return -ledger_.jobs[slot].priority; });
  const auto is_freed = [&](const Spot& spot) {
    return std::ranges::count(claim.spots, spot.node, &Spot::node) > 0;
  };
  const unsigned kinds = taker.need_at_once(claim.spots[0].group).shape.kinds();
  for (const JobSlot slot : rivals) {
    const JobAccount& rival = ledger_.jobs[slot];
    for (std::uint32_t group = 0; group < rival.groups.size(); ++group) {
      const Need need = rival.need_at_once(group);
      // In a resource that the taker does not need, it may lie in a worse band.
      if (!rival.groups[group].shape_class || claimer_.is_taking(rival, group) ||
          (need.shape.kinds() & ~kinds) != 0) {
        continue;
      }
      std::vector<Spot> spots{{.group = group, .node = claim.spots[0].node}};
      if (rival.gang_size > 0) spots = Fitter(ledger_, state_.claims, slot, now_).fit_gang();
      if (std::ssize(spots) < rival.gang_size || std::ranges::none_of(spots, is_freed) ||
          state_.shared_cores.check(ledger_, rival, need) ||
          !state_.preemption.leaves_room(ledger_, slot, spots)) {
        continue;
      }
      place(slot, spots);
      return true;
    }
  }
  return false;
}

// Each comes after the work that a guarantee puts before its own branch.
void Pass::serve_seniors() {
  state_.order.settle(ledger_);
  state_.seniority.begin_pass(ledger_, state_.order, state_.claims.take_ended_lift(), now_);
  std::vector<QueueId> leaves;
  for (const Seniority::Seat& seat : state_.seniority.seats()) {
    leaves.push_back(ledger_.jobs[seat.job].queue);
  }
  const bool any_guaranteed = !ledger_.guaranteed.empty() || ledger_.count_partitions() > 1;
  std::vector<QueueId> searched;
  for (const QueueId leaf : leaves) {
    for (const QueueId top : std::views::reverse(ledger_.queue(leaf).lineage)) {
      if (top == leaf || !any_guaranteed || std::ranges::count(searched, top) > 0) continue;
      searched.push_back(top);
      take_turns({.top = top, .only_guaranteed = true});
    }
    while (has_unserved_senior(leaf)) serve_senior_before(leaf, kDefaultPartition);
  }
}

bool Pass::has_unserved_senior(QueueId leaf) const {
  return std::ranges::any_of(state_.seniority.seats(), [&](const Seniority::Seat& seat) {
    return !seat.is_served && ledger_.jobs[seat.job].queue == leaf;
  });
}

bool Pass::serve_senior_before(QueueId leaf, Partition partition) {
  std::vector<Seniority::Seat>& seats = state_.seniority.seats();
  const auto seat = std::ranges::find_if(seats, [&](const Seniority::Seat& each) {
    return !each.is_served &&
           !is_guaranteed_beside(ledger_, leaf, partition, ledger_.jobs[each.job].queue);
  });
  if (seat == seats.end()) return false;
  seat->is_served = true;
  Turn turn{.job = seat->job, .group = seat->group};
  JobAccount& job = ledger_.jobs[turn.job];
  if (!job.groups[turn.group].shape_class) return true;
  std::optional<Breach> breach = claimer_.find_limit(turn);
  if (breach && breach->limit == Limit::kCoreShare && !job.is_on_credit) {
    if (!state_.seniority.give_credit(job, now_)) {
      state_.seniority.unseat(ledger_, turn.job);
      return true;
    }
    breach = claimer_.find_limit(turn);
  }
  if (!breach && !find_node(turn)) return true;
  if (turn.node) {
    state_.order.settle(ledger_);
    state_.seniority.note_turn(ledger_, state_.order, turn, now_);
    start(turn);
  } else if (!claimer_.is_taking(job, turn.group)) {
    claim_for_senior(*seat);
  }
  return true;
}

// Were it to let go of one limit while another blocks it, the two could take turns at that for
// ever.
void Pass::claim_for_senior(Seniority::Seat& seat) {
  const Turn turn{.job = seat.job, .group = seat.group};
  const JobAccount& job = ledger_.jobs[turn.job];
  const std::optional<Breach> breach = claimer_.find_limit(turn);
  if (breach && breach->held_for) return;  // It is behind an older claim.
  if (!claimer_.claim(turn)) {
    state_.seniority.suspend(ledger_, state_.order, turn.job, now_);
    return;
  }
  const LimitClaim* const own = Claims::find_on_limit(ledger_, job);
  const std::optional<LimitId> blocking = own == nullptr ? std::nullopt : std::optional(own->on);
  for (const LimitId& limit : seat.limits) {
    // A hold counts toward the other limits. And the jobs or masters that it waits for must have
    // room to end in.
    if (blocking ? limit != blocking && (is_on_room(blocking->limit) || !is_on_room(limit.limit))
                 : limit.limit == Limit::kUserShare) {
      Timeline(ledger_, state_.claims, turn.job, turn.group, now_).keep(limit);
    }
  }
  if (blocking && std::ranges::count(seat.limits, *blocking) == 0) seat.limits.push_back(*blocking);
}

void Pass::take_turns(Reach reach) {
  const TurnSearch::Judge judge_now = [&](Turn& turn) {
    const bool takes_turn = judge(turn);
    gang_may_fit_later_ = gang_may_fit_later_ ||
                          (!turn.node && may_fit_after_a_start(ledger_, ledger_.jobs[turn.job]));
    return takes_turn;
  };
  TurnSearch search(state_.order, ledger_, pruner_.ruled_out(), judge_now, reach);
  while (const std::optional<Turn> turn = search.next()) {
    const JobAccount& job = ledger_.jobs[turn->job];
    if (reach.only_guaranteed &&
        serve_senior_before(job.queue, job.groups[turn->group].need.partition)) {
      continue;
    }
    if (!turn->node) {
      if (!claimer_.claim(*turn)) claimer_.note_tried(*turn);
    } else if (serves_idle_ || !claimer_.annex(*turn)) {
      state_.seniority.note_turn(ledger_, state_.order, *turn, now_);
      start(*turn);
    }
  }
}

// Takes the turn if a task or a gang can start, or if it is to make a claim.
bool Pass::judge(Turn& turn) {
  const JobAccount& job = ledger_.jobs[turn.job];
  if (job.groups[turn.group].is_idle && !serves_idle_) {
    idle_waits_ = true;
    return false;
  }
  if (const std::optional<Breach> breach = claimer_.find_limit(turn)) {
    if ((claimer_.holds_from(turn, breach) && claimer_.may_hold(turn)) ||
        claimer_.may_claim(turn, *breach)) {
      return true;
    }
    pruner_.note_limit(turn, *breach);
    return false;
  }
  const bool wants_any_node = find_node(turn);
  if (turn.node || (wants_any_node && claimer_.may_hold(turn))) return true;
  // Until the first hold is made, another request of the class may yet get it.
  if (claimer_.any_holds() || (job.gang_size == 0 && !job.groups[turn.group].has_rules &&
                               !claimer_.is_taking(job, turn.group) && !claimer_.any_has_tried())) {
    pruner_.rule_out(*job.groups[turn.group].shape_class);
  }
  return false;
}

bool Pass::find_node(Turn& turn) {
  const JobAccount& job = ledger_.jobs[turn.job];
  Fitter fitter(ledger_, state_.claims, turn.job, now_);
  if (job.gang_size == 0) {
    turn.node = fitter.find_sparing(turn.group);
  } else if (job.pending.fits_in(ledger_.nodes.total_free())) {
    const std::vector<Spot> spots = fitter.fit_gang();
    if (std::ssize(spots) == job.gang_size) turn.node = spots[0].node;
  }
  if (turn.node && job.gang_size == 0 && could_crowd_itself(job, turn.group) &&
      state_.preemption.count_claimed(job.job->id, turn.group) > 0 &&
      !claimer_.is_taking(job, turn.group) &&
      !state_.preemption.leaves_room(ledger_, turn.job,
                                     {{.group = turn.group, .node = *turn.node}})) {
    turn.node.reset();
    return false;
  }
  return !fitter.is_waiting_for_preferred();
}

void Pass::start(const Turn& turn) {
  pass_again_ = pass_again_ || gang_may_fit_later_;
  if (ledger_.jobs[turn.job].gang_size > 0) {
    place(turn.job, Fitter(ledger_, state_.claims, turn.job, now_).fit_gang());
  } else {
    place(turn.job, {{Spot{.group = turn.group, .node = *turn.node}}});
  }
}

void Pass::place(JobSlot slot, std::span<const Spot> spots) {
  JobAccount& job = ledger_.jobs[slot];
  const Time end = job.end_of_task_started(now_);
  bool names_cores = false;
  // Its claim on a limit has served. Those that it kept waiting get another look.
  if (Claims::find_on_limit(ledger_, job) != nullptr) {
    state_.reopen(job.queue);
    pass_again_ = true;
  }
  for (const auto& [group, node] : spots) {
    Request& request = job.groups[group];
    const AttemptId id{.job = job.job->id, .serial = ++job.last_serial};
    --request.waiting;
    const GroupSpec& wanted = job.job->spec.groups[group];
    const Task task{.end = end,
                    .id = id,
                    .job = slot,
                    .group = group,
                    .started = now_,
                    .saved = now_,
                    .preempt_cost = wanted.preempt_cost};
    ledger_.add_task(node, task);
    state_.note_tags(task);
    state_.claims.note_start(ledger_, slot, {.group = group, .node = node}, now_);
    state_.seniority.note_start(ledger_, slot, group, id, now_);
    placements_.push_back({.attempt = id, .group = group, .node = node});
    names_cores = names_cores || request.named_millicores > 0;
    // It may end another task's wait for company or for a node, or make its own claim needless.
    pass_again_ = pass_again_ || state_.preemption.count_claimed(id.job, group) > 0 ||
                  state_.preemption.count_called_off(id.job, group) > 0 ||
                  (request.has_rules && !(wanted.tags.empty() && wanted.avoid.empty()));
  }
  ledger_.note_task_size(job, spots[0].group);
  state_.note_job(slot);
  if (std::ranges::all_of(job.groups, [](const Request& each) { return each.waiting == 0; })) {
    job.waiting_since.reset();
    state_.review(slot, now_);
  } else if (ledger_.cluster.at(job.queue).rules.age_step) {
    state_.reviews.add(slot);  // It keeps its age for the rest of this round.
  }

  if (pruner_.note_start(job.queue, names_cores)) pass_again_ = true;
}

}  // namespace heddle

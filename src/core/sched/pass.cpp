#include "core/sched/pass.h"

#include <algorithm>

#include "core/sched/place/fitter.h"

namespace heddle {
namespace {

// So that a full queue is not asked again for each of its shapes after every end.
ShapeSet classes_stopped_by(const Ledger& ledger, const Breach& breach) {
  if (breach.limit != Breach::Of::kMax) return {};
  const QueueAccount& queue = ledger.queue(breach.queue);
  return ledger.shapes.needing_more_than(breach.kind,
                                         queue.limit[breach.kind] - queue.used[breach.kind]);
}

// Its groups are fitted by rules of thumb, which may succeed once another start has changed the
// order of the nodes.
bool may_fit_after_a_start(const Ledger& ledger, const JobAccount& job) {
  return job.gang_size > 0 && job.groups.size() > 1 &&
         job.pending.fits_in(ledger.nodes.total_free());
}

}  // namespace

bool Pass::run() {
  state_.timeline.begin_round(now_);
  if (!state_.preemption.is_quiet()) serve_takers();
  pass_again_ = false;  // Nobody has been passed over yet.
  take_turns();
  // The idle class comes last, so that neither its tasks nor its holds are in the others' way.
  if (idle_waits_) {
    serves_idle_ = true;
    take_turns();
  }
  state_.timeline.end_round();
  return pass_again_;
}

void Pass::take_turns() {
  bool gang_may_fit_later = false;
  const Order::Judge judge_now = [&](Turn& turn) {
    const bool takes_turn = judge(turn);
    gang_may_fit_later = gang_may_fit_later ||
                         (!turn.node && may_fit_after_a_start(ledger_, ledger_.jobs[turn.job]));
    return takes_turn;
  };
  while (const std::optional<Turn> turn = state_.order.next(ledger_, ruled_out_, judge_now)) {
    const JobAccount& job = ledger_.jobs[turn->job];
    pass_again_ = pass_again_ || (turn->node && gang_may_fit_later);
    if (turn->node && job.gang_size > 0) {
      place(turn->job, Fitter(ledger_, state_.timeline, turn->job, now_).fit_gang());
    } else if (turn->node) {
      place(turn->job, {{Spot{.group = turn->group, .node = *turn->node}}});
    } else if (state_.timeline.hold(ledger_, turn->job, turn->group)) {
      holders_.emplace_back(job.queue, job.groups[turn->group].need.shape.kinds());
      if (job.gang_size == 0) continue;
      for (const NodeId node : state_.timeline.nodes_of(job.job->id)) {
        state_.preemption.promise(ledger_, turn->job, node);
      }
    } else {
      without_hold_.emplace(turn->job, turn->group);
    }
  }
  state_.order.end_round(ledger_);
}

// Starts the tasks whose victims are gone, and holds the room for the others.
void Pass::serve_takers() {
  state_.preemption.review(ledger_);
  bool any = false;
  while (const std::optional<Claim> ripe = state_.preemption.take_ripe(ledger_)) {
    any = true;
    if (overtake(*ripe)) continue;
    std::vector<Spot> spots = ripe->spots;
    std::ranges::stable_sort(spots, {}, &Spot::group);
    place(ledger_.slots.at(ripe->taker), spots);
  }
  if (any) state_.preemption.review(ledger_);
  state_.preemption.hold_room(ledger_, state_.timeline);
}

// Gives the freed room to a job of the taker's leaf with a higher priority, if one can use it.
bool Pass::overtake(const Claim& claim) {
  const JobAccount& taker = ledger_.jobs[ledger_.slots.at(claim.taker)];
  // A job that the taker could preempt in turn must not have it.
  if (ledger_.cluster.at(taker.queue).rules.priority_mode != PriorityMode::kOrder) return false;
  std::vector<JobSlot> rivals = state_.order.jobs_above(ledger_, taker.queue, taker.priority);
  std::erase_if(rivals, [&](JobSlot slot) {
    return ledger_.jobs[slot].job->cpu == CpuClass::kIdle && taker.job->cpu != CpuClass::kIdle;
  });
  std::ranges::stable_sort(rivals, {}, [&](JobSlot slot) { return -ledger_.jobs[slot].priority; });
  const auto is_freed = [&](const Spot& spot) {
    return std::ranges::count(claim.spots, spot.node, &Spot::node) > 0;
  };
  for (const JobSlot slot : rivals) {
    const JobAccount& rival = ledger_.jobs[slot];
    for (std::uint32_t group = 0; group < rival.groups.size(); ++group) {
      if (!rival.groups[group].shape_class || is_claimed(rival, group)) continue;
      std::vector<Spot> spots{{.group = group, .node = claim.spots[0].node}};
      if (rival.gang_size > 0) spots = Fitter(ledger_, state_.timeline, slot, now_).fit_gang();
      if (std::ssize(spots) < rival.gang_size || std::ranges::none_of(spots, is_freed) ||
          state_.shared_cores.check(ledger_, rival.queue,
                                    rival.need_at_once(group).shape[kCoreKind]) ||
          !state_.preemption.leaves_room(ledger_, slot, spots)) {
        continue;
      }
      place(slot, spots);
      return true;
    }
  }
  return false;
}

// Takes the turn if a task or a gang can start, or if room is to be held for it.
bool Pass::judge(Turn& turn) {
  const JobAccount& job = ledger_.jobs[turn.job];
  if (job.groups[turn.group].is_idle && !serves_idle_) {
    idle_waits_ = true;
    return false;
  }
  const ShapeClass member = *job.groups[turn.group].shape_class;
  const StartCheck check(ledger_, job, state_.timeline, now_);
  if (const std::optional<Breach> breach = check.find_limit(turn.group, state_.shared_cores)) {
    if (is_whole_cluster(ledger_, *breach) && may_hold(turn)) return true;
    note_limit(turn, *breach);
    return false;
  }

  Fitter fitter(ledger_, state_.timeline, turn.job, now_);
  if (job.gang_size == 0) {
    turn.node = fitter.find(turn.group);
  } else if (job.pending.fits_in(ledger_.nodes.total_free())) {
    const std::vector<Spot> spots = fitter.fit_gang();
    if (std::ssize(spots) == job.gang_size) turn.node = spots[0].node;
  }
  if (turn.node || (!fitter.is_waiting_for_preferred() && may_hold(turn))) return true;
  // Until the first hold is made, another request of the class may yet get it.
  if (!holders_.empty() ||
      (job.gang_size == 0 && !job.groups[turn.group].has_rules && !is_claimed(job, turn.group))) {
    rule_out(member);
  }
  return false;
}

// Keeps the order from offering others that the same limit stops.
void Pass::note_limit(const Turn& turn, const Breach& breach) {
  const JobAccount& job = ledger_.jobs[turn.job];
  const ShapeClass member = *job.groups[turn.group].shape_class;
  const Need& least = ledger_.shapes.least(member);
  if (is_whole_cluster(ledger_, breach)) {
    rule_out(member);
  } else if (breach.limit == Breach::Of::kUserShare) {
    held_back_[job.queue][job.job->owner.name].emplace(turn.job, turn.group);
  } else if (breach.limit == Breach::Of::kCoreShare) {
    held_to_share_ = true;
    if (!state_.shared_cores.check(ledger_, job.queue, least.shape[kCoreKind])) return;
    state_.order.mark_past_share(job.queue, ledger_.shapes.with_as_many_cores(member));
    ruled_out_.past_share |= ledger_.shapes.with_as_many_cores(member);
  } else if (find_queue_breach(ledger_, breach.queue, least)) {
    state_.order.bar(breach.queue, classes_stopped_by(ledger_, breach).set(member));
  }
}

bool Pass::is_claimed(const JobAccount& job, std::uint32_t group) const {
  return state_.preemption.count_claimed(job.job->id, group) >= job.groups[group].waiting;
}

// A leaf gets one hold for each set of resources that its jobs need, so that a wait for a GPU does
// not leave a wait for memory without one.
bool Pass::may_hold(const Turn& turn) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  const std::pair wanted(job.queue, job.groups[turn.group].need.shape.kinds());
  return holders_.size() < kMostHolds && std::ranges::count(holders_, wanted) == 0 &&
         !without_hold_.contains({turn.job, turn.group}) && !is_claimed(job, turn.group);
}

// A user's part grows with what the others get, so their jobs have a turn again in the same pass,
// before other queues take the room. One request stands for all of a user's until the next pass.
void Pass::let_users_go_on(QueueId leaf) {
  pass_again_ = true;
  const auto users = held_back_.find(leaf);
  if (users == held_back_.end()) return;
  std::erase_if(users->second, [&](const auto& user) {
    const auto [first, group] = *user.second.begin();
    const StartCheck check(ledger_, ledger_.jobs[first], state_.timeline, now_);
    if (check.find_limit(group)) return false;
    for (const auto& request : user.second) state_.order.touch(request.first);
    return true;
  });
}

// Room only shrinks during a pass, so what cannot start now is not tried again.
void Pass::rule_out(ShapeClass member) {
  const Need& least = ledger_.shapes.least(member);
  Time latest_end = now_;
  const auto has_room_for_good = [&](NodeId node) {
    if (!least.enters_exclusive && ledger_.sites[raw(node)].is_exclusive) return false;
    const Hold* const hold =
        state_.timeline.find_delayed(node, least.shape, kNoEnd, least.passes_holds);
    if (hold != nullptr) latest_end = std::max(latest_end, hold->start.value_or(now_));
    return hold == nullptr;
  };
  if (ledger_.nodes.find(least.shape, has_room_for_good)) return;
  (latest_end == now_ ? ruled_out_.for_all : ruled_out_.if_long) |= ledger_.shapes.at_least(member);
  ruled_out_.longest = std::max(ruled_out_.longest, latest_end - now_);
}

void Pass::place(JobSlot slot, std::span<const Spot> spots) {
  JobAccount& job = ledger_.jobs[slot];
  const Time end = job.end_of_task_started(now_);
  bool names_cores = false;
  for (const auto& [group, node] : spots) {
    Request& request = job.groups[group];
    const AttemptId id{.job = job.job->id, .serial = ++job.last_serial};
    --request.waiting;
    const Task task{.end = end, .id = id, .job = slot, .group = group, .saved = now_};
    ledger_.add_task(node, task);
    state_.note_tags(task);
    state_.timeline.note_start(node, request.need.shape, end);
    placements_.push_back({.attempt = id, .group = group, .node = node});
    names_cores = names_cores || request.named_millicores > 0;
    // It may end another task's wait for company or for a node, or make its own claim needless.
    const GroupSpec& wanted = job.job->spec.groups[group];
    pass_again_ = pass_again_ || state_.preemption.count_claimed(id.job, group) > 0 ||
                  (request.has_rules && !(wanted.tags.empty() && wanted.avoid.empty()));
  }
  state_.note_job(slot);
  if (std::ranges::all_of(job.groups, [](const Request& each) { return each.waiting == 0; })) {
    job.waiting_since.reset();
    state_.review(slot, now_);
  } else if (ledger_.cluster.at(job.queue).rules.age_step) {
    state_.reviews.add(slot);  // It keeps its age for the rest of this round.
  }

  if (names_cores && state_.shared_cores.refresh(ledger_, now_)) {
    state_.order.unmark_all();
    pass_again_ = pass_again_ || held_to_share_;
  }
  if (!held_back_.empty()) let_users_go_on(job.queue);
  ruled_out_.forget(ledger_.shapes.changed());  // They have passed to other needs.
}

}  // namespace heddle

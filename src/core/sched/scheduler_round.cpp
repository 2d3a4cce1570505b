// The part of Scheduler that decides.

#include <algorithm>

#include "core/sched/ledger/label_limits.h"
#include "core/sched/ledger/queue_limits.h"
#include "core/sched/place/fitter.h"
#include "core/sched/place/node_rules.h"
#include "core/sched/scheduler.h"

namespace heddle {
namespace {

// Each hold keeps room idle, and costs every round some time.
constexpr std::size_t kMostHolds = 8;
// A round searches again only if its starts have undone what the last search found.
constexpr int kMostSearches = 4;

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

Rulings Scheduler::decide(Time now) {
  if (nodes_changed_) take_in_nodes();
  if (quotas_changed_) take_in_quotas();
  review_due_jobs(now);
  if (!changed_ && wake_at().value_or(kNoEnd) > now) return {};

  if (shared_cores_.refresh(ledger_, now)) order_.unmark_all();
  preemption_.catch_up(now);
  // Room that was freed for someone must not go to others before they have claimed it again.
  if (preemption_.has_unexplained_notices()) {
    preemption_.review(ledger_);
    preemption_.plan(ledger_, shared_cores_, now);
  }
  for (int searches = 0;; ++searches) {
    do {
      make_pass(now);
    } while (std::exchange(pass_again_, false));
    if (searches == kMostSearches || !preemption_.plan(ledger_, shared_cores_, now)) break;
  }
  preemption_.settle(ledger_, rulings_.notices, rulings_.spared);
  changed_ = false;
  return std::exchange(rulings_, {});
}

void Scheduler::make_pass(Time now) {
  timeline_.begin_round(now);
  if (!preemption_.is_quiet()) serve_takers(now);
  pass_again_ = false;
  held_to_share_ = false;
  ruled_out_ = {};
  holders_.clear();
  // The idle class comes after all others, so that neither its tasks nor its holds are in their
  // way.
  serves_idle_ = false;
  take_turns(now);
  if (std::exchange(idle_waits_, false)) {
    serves_idle_ = true;
    take_turns(now);
  }
  without_hold_.clear();
  held_back_.clear();
  timeline_.end_round();
}

void Scheduler::take_turns(Time now) {
  bool gang_may_fit_later = false;
  const Order::Judge judge_now = [&](Turn& turn) {
    const bool takes_turn = judge(turn, now);
    gang_may_fit_later = gang_may_fit_later ||
                         (!turn.node && may_fit_after_a_start(ledger_, ledger_.jobs[turn.job]));
    return takes_turn;
  };
  while (const std::optional<Turn> turn = order_.next(ledger_, ruled_out_, judge_now)) {
    const JobAccount& job = ledger_.jobs[turn->job];
    pass_again_ = pass_again_ || (turn->node && gang_may_fit_later);
    if (turn->node && job.gang_size > 0) {
      place(turn->job, Fitter(ledger_, timeline_, turn->job, now).fit_gang(), now);
    } else if (turn->node) {
      place(turn->job, {{Spot{.group = turn->group, .node = *turn->node}}}, now);
    } else if (timeline_.hold(ledger_, turn->job, turn->group)) {
      holders_.emplace_back(job.queue, job.groups[turn->group].need.shape.kinds());
      if (job.gang_size == 0) continue;
      for (const NodeId node : timeline_.nodes_of(job.job->id)) {
        preemption_.promise(ledger_, turn->job, node);
      }
    } else {
      without_hold_.emplace(turn->job, turn->group);
    }
  }
  order_.end_round(ledger_);
}

// Starts the tasks whose victims are gone, and holds the room for the others.
void Scheduler::serve_takers(Time now) {
  preemption_.review(ledger_);
  bool any = false;
  while (const std::optional<Claim> ripe = preemption_.take_ripe(ledger_)) {
    any = true;
    if (overtake(*ripe, now)) continue;
    std::vector<Spot> spots = ripe->spots;
    std::ranges::stable_sort(spots, {}, &Spot::group);
    place(ledger_.slots.at(ripe->taker), spots, now);
  }
  if (any) preemption_.review(ledger_);
  preemption_.hold_room(ledger_, timeline_);
}

// Gives the freed room to a job of the taker's leaf with a higher priority, if one can use it.
bool Scheduler::overtake(const Claim& claim, Time now) {
  const JobAccount& taker = ledger_.jobs[ledger_.slots.at(claim.taker)];
  // A job that the taker could preempt in turn must not have it.
  if (ledger_.cluster.at(taker.queue).rules.priority_mode != PriorityMode::kOrder) return false;
  std::vector<JobSlot> rivals = order_.jobs_above(ledger_, taker.queue, taker.priority);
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
      if (rival.gang_size > 0) spots = Fitter(ledger_, timeline_, slot, now).fit_gang();
      if (std::ssize(spots) < rival.gang_size || std::ranges::none_of(spots, is_freed) ||
          shared_cores_.check(ledger_, rival.queue, rival.need_at_once(group).shape[kCoreKind]) ||
          !preemption_.leaves_room(ledger_, slot, spots)) {
        continue;
      }
      place(slot, spots, now);
      return true;
    }
  }
  return false;
}

std::optional<Breach> Scheduler::find_limit(const JobAccount& job, std::uint32_t group,
                                            Time now) const {
  const std::vector<Hold>& holds = timeline_.reservations();
  const Need need = job.need_at_once(group);
  const Time until = job.end_of_task_started(now);
  std::optional<Breach> breach = find_breach(ledger_, holds, job, need, until);
  const QueueAccount& leaf = ledger_.queue(job.queue);
  if (!leaf.limits_labels && !leaf.divides_among_users) return breach;
  // A breach that only says that the cluster is full earns a hold, which another must rule out.
  if (breach && !is_whole_cluster(ledger_, *breach)) return breach;
  if (auto other = find_asked_label_breach(ledger_, holds, job, group, need, until)) return other;
  if (auto other = find_user_breach(ledger_, holds, job, need, until)) return other;
  return breach;
}

// Takes the turn if a task or a gang can start, or if room is to be held for it.
bool Scheduler::judge(Turn& turn, Time now) {
  const JobAccount& job = ledger_.jobs[turn.job];
  if (job.groups[turn.group].is_idle && !serves_idle_) {
    idle_waits_ = true;
    return false;
  }
  const ShapeClass member = *job.groups[turn.group].shape_class;
  const Need& least = ledger_.shapes.least(member);
  if (const std::optional<Breach> breach = find_limit(job, turn.group, now)) {
    if (is_whole_cluster(ledger_, *breach)) {  // That only says that there is no room.
      if (may_hold(turn)) return true;
      rule_out(member, now);
    } else if (breach->limit == Breach::Of::kUserShare) {
      held_back_[job.queue][job.job->owner.name].emplace(turn.job, turn.group);
    } else if (find_queue_breach(ledger_, breach->queue, least)) {
      order_.bar(breach->queue, classes_stopped_by(ledger_, *breach).set(member));
    }
    return false;
  }
  if (shared_cores_.check(ledger_, job.queue, job.need_at_once(turn.group).shape[kCoreKind])) {
    held_to_share_ = true;
    if (shared_cores_.check(ledger_, job.queue, least.shape[kCoreKind])) {
      order_.mark_past_share(job.queue, ledger_.shapes.with_as_many_cores(member));
      ruled_out_.past_share |= ledger_.shapes.with_as_many_cores(member);
    }
    return false;
  }

  Fitter fitter(ledger_, timeline_, turn.job, now);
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
    rule_out(member, now);
  }
  return false;
}

bool Scheduler::is_claimed(const JobAccount& job, std::uint32_t group) const {
  return preemption_.count_claimed(job.job->id, group) >= job.groups[group].waiting;
}

// A leaf gets one hold for each set of resources that its jobs need, so that a wait for a GPU does
// not leave a wait for memory without one.
bool Scheduler::may_hold(const Turn& turn) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  const std::pair wanted(job.queue, job.groups[turn.group].need.shape.kinds());
  return holders_.size() < kMostHolds && std::ranges::count(holders_, wanted) == 0 &&
         !without_hold_.contains({turn.job, turn.group}) && !is_claimed(job, turn.group);
}

// A user's part grows with what the others get, so their jobs have a turn again in the same pass,
// before other queues take the room. One request stands for all of a user's until the next pass.
void Scheduler::let_users_go_on(QueueId leaf, Time now) {
  pass_again_ = true;
  const auto users = held_back_.find(leaf);
  if (users == held_back_.end()) return;
  std::erase_if(users->second, [&](const auto& user) {
    const auto [first, group] = *user.second.begin();
    if (find_limit(ledger_.jobs[first], group, now)) return false;
    for (const auto& request : user.second) order_.touch(request.first);
    return true;
  });
}

// Room only shrinks during a pass, so what cannot start now is not tried again.
void Scheduler::rule_out(ShapeClass member, Time now) {
  const Need& least = ledger_.shapes.least(member);
  Time latest_end = now;
  const auto has_room_for_good = [&](NodeId node) {
    if (!least.enters_exclusive && ledger_.sites[raw(node)].is_exclusive) return false;
    const Hold* const hold = timeline_.find_delayed(node, least.shape, kNoEnd, least.passes_holds);
    if (hold != nullptr) latest_end = std::max(latest_end, hold->start.value_or(now));
    return hold == nullptr;
  };
  if (ledger_.nodes.find(least.shape, has_room_for_good)) return;
  (latest_end == now ? ruled_out_.for_all : ruled_out_.if_long) |= ledger_.shapes.at_least(member);
  ruled_out_.longest = std::max(ruled_out_.longest, latest_end - now);
}

void Scheduler::place(JobSlot slot, std::span<const Spot> spots, Time now) {
  JobAccount& job = ledger_.jobs[slot];
  const Time end = job.end_of_task_started(now);
  bool names_cores = false;
  for (const auto& [group, node] : spots) {
    Request& request = job.groups[group];
    const AttemptId id{.job = job.job->id, .serial = ++job.last_serial};
    --request.waiting;
    const Task task{.end = end, .id = id, .job = slot, .group = group, .saved = now};
    ledger_.add_task(node, task);
    note_tags(task);
    timeline_.note_start(node, request.need.shape, end);
    rulings_.placements.push_back({.attempt = id, .group = group, .node = node});
    names_cores = names_cores || request.named_millicores > 0;
    // It may end another task's wait for company or for a node, or make its own claim needless.
    const GroupSpec& wanted = job.job->spec.groups[group];
    pass_again_ = pass_again_ || preemption_.count_claimed(id.job, group) > 0 ||
                  (request.has_rules && !(wanted.tags.empty() && wanted.avoid.empty()));
  }
  note_job(slot);
  if (std::ranges::all_of(job.groups, [](const Request& each) { return each.waiting == 0; })) {
    job.waiting_since.reset();
    review(slot, now);
  } else if (ledger_.cluster.at(job.queue).rules.age_step) {
    to_review_.push_back(slot);  // It keeps its age for the rest of this round.
  }

  if (names_cores && shared_cores_.refresh(ledger_, now)) {
    order_.unmark_all();
    pass_again_ = pass_again_ || held_to_share_;
  }
  if (!held_back_.empty()) let_users_go_on(job.queue, now);
  ruled_out_.forget(ledger_.shapes.changed());  // They have passed to other needs.
}

}  // namespace heddle

// The part of Scheduler that decides.

#include <algorithm>

#include "sched/node_rules.h"
#include "sched/queue_limits.h"
#include "sched/scheduler.h"

namespace heddle {
namespace {

// Each hold keeps room idle, and costs every round some time.
constexpr std::size_t kMostHolds = 8;

}  // namespace

std::vector<Placement> Scheduler::decide(Time now) {
  std::vector<Placement> placements;
  if (nodes_changed_) take_in_nodes();
  review_due_jobs(now);
  if (!changed_ && wake_at().value_or(kNoEnd) > now) return placements;

  timeline_.begin_round(now);
  if (shared_cores_.refresh(books_, now)) order_.unmark_all();
  ruled_out_ = {};

  holders_.clear();
  const Order::Judge judge_now = [&](Turn& turn) { return judge(turn, now); };
  while (const std::optional<Turn> turn = order_.next(books_, ruled_out_, judge_now)) {
    if (turn->node) {
      placements.push_back(place(*turn, now));
      continue;
    }
    const JobAccount& job = books_.jobs[turn->job];
    // A request that can have no hold must not keep one from the next in its leaf.
    if (timeline_.hold(books_, turn->job, turn->group)) {
      holders_.emplace_back(job.queue, job.groups[turn->group].need.shape.kinds());
    } else {
      without_hold_.emplace(turn->job, turn->group);
    }
  }
  without_hold_.clear();
  order_.end_round(books_);
  timeline_.end_round();
  changed_ = false;
  return placements;
}

// Takes the turn if a task can start, or if room is to be held for one.
bool Scheduler::judge(Turn& turn, Time now) {
  const JobAccount& job = books_.jobs[turn.job];
  const Request& request = job.groups[turn.group];
  const Need& need = request.need;
  const ShapeClass member = *request.shape_class;
  const Time until = job.end_of_task_started(now);
  const Need& least = books_.shapes.least(member);
  if (const auto breach = find_breach(books_, timeline_.holds(), job, need, until)) {
    if (find_queue_breach(books_, breach->queue, least)) order_.bar(breach->queue, member);
    return false;
  }
  if (shared_cores_.check(books_, job.queue, need.shape[kCoreKind])) {
    if (shared_cores_.check(books_, job.queue, least.shape[kCoreKind])) {
      order_.mark_past_share(job.queue, member);
      ruled_out_.past_share |= books_.shapes.with_as_many_cores(member);
    }
    return false;
  }

  const bool has_rules = has_node_rules(job, turn.group);
  turn.node = books_.nodes.find(need.shape, [&](NodeId node) {
    return (need.passes_holds || timeline_.find_delayed(node, need.shape, until) == nullptr) &&
           !(has_rules && find_objection(books_, job, turn.group, node));
  });
  if (turn.node || may_hold(turn)) return true;
  // Until the first hold is made, another request of the class may yet get it.
  if (!has_rules || !timeline_.holds().empty()) rule_out(member, now);
  return false;
}

// A leaf gets one hold for each set of resources that its jobs need, so that a wait for a GPU does
// not leave a wait for memory without one.
bool Scheduler::may_hold(const Turn& turn) const {
  const JobAccount& job = books_.jobs[turn.job];
  const std::pair wanted(job.queue, job.groups[turn.group].need.shape.kinds());
  return holders_.size() < kMostHolds && std::ranges::count(holders_, wanted) == 0 &&
         !without_hold_.contains({turn.job, turn.group});
}

// Room only shrinks during a round, so what cannot start now is not tried again.
void Scheduler::rule_out(ShapeClass member, Time now) {
  const Need& least = books_.shapes.least(member);
  Time latest_end = now;
  const auto has_room_for_good = [&](NodeId node) {
    const Hold* const hold =
        least.passes_holds ? nullptr : timeline_.find_delayed(node, least.shape, kNoEnd);
    if (hold != nullptr) latest_end = std::max(latest_end, hold->start.value_or(now));
    return hold == nullptr;
  };
  if (books_.nodes.find(least.shape, has_room_for_good)) return;
  (latest_end == now ? ruled_out_.for_all : ruled_out_.if_long) |= books_.shapes.at_least(member);
  ruled_out_.longest = std::max(ruled_out_.longest, latest_end - now);
}

Placement Scheduler::place(const Turn& turn, Time now) {
  JobAccount& job = books_.jobs[turn.job];
  Request& request = job.groups[turn.group];
  const AttemptId id{.job = job.job->id, .serial = ++job.last_serial};
  --request.waiting;
  const Time end = job.end_of_task_started(now);
  books_.add_task(*turn.node, {.end = end, .id = id, .job = turn.job, .group = turn.group});
  timeline_.note_start(*turn.node, request.need.shape, end);
  note_job(turn.job);
  if (std::ranges::all_of(job.groups, [](const Request& each) { return each.waiting == 0; })) {
    job.waiting_since.reset();
    review(turn.job, now);
  }
  // This can only leave less for others, so what is ruled out stays so.
  if (request.named_millicores > 0 && shared_cores_.refresh(books_, now)) order_.unmark_all();

  ruled_out_.forget(books_.shapes.changed());  // They have passed to other needs.
  return {.attempt = id, .group = turn.group, .node = *turn.node};
}

}  // namespace heddle

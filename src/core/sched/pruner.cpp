#include "core/sched/pruner.h"

#include <algorithm>

#include "core/sched/place/start_check.h"

namespace heddle {
namespace {

// So that a full queue is not asked again for each of its shapes after every end.
ShapeSet classes_stopped_by(const Ledger& ledger, const Breach& breach) {
  if (breach.limit != Limit::kMax) return {};
  const PartitionAccount& queue = ledger.queue(breach.queue).in(breach.partition);
  return ledger.shapes.needing_more_than(breach.kind,
                                         queue.limit[breach.kind] - queue.used[breach.kind]) &
         ledger.shapes.only_in(breach.partition);
}

}  // namespace

void Pruner::note_limit(const Turn& turn, const Breach& breach) {
  const JobAccount& job = ledger_.jobs[turn.job];
  const ShapeClass member = *job.groups[turn.group].shape_class;
  const Need& least = ledger_.shapes.least(member);
  const ShapeSet& in_partition = ledger_.shapes.only_in(breach.partition);
  held_to_share_ = held_to_share_ || breach.limit == Limit::kCoreShare;
  if (is_whole_cluster(ledger_, breach)) {
    rule_out(member);
  } else if (breach.limit == Limit::kUserShare) {
    held_back_[job.queue][job.job->owner.name].emplace(turn.job, turn.group);
  } else if (!in_partition[member]) {
    // The limit says nothing of the class's other members.
  } else if (breach.limit == Limit::kCoreShare) {
    if (!state_.shared_cores.check(ledger_, job, least)) return;
    const ShapeSet past = ledger_.shapes.with_as_many_cores(member) & in_partition;
    state_.order.mark_past_share(job.queue, past);
    ruled_out_.past_share |= past;
  } else if (is_at_user_max(turn, breach)) {
    state_.order.cap_member(job.member, member);
  } else if (is_on_user(breach.limit)) {
    if (stops_class(turn, breach)) state_.order.bar_member(job.member, member);
  } else if (find_queue_breach(ledger_, breach.queue, least)) {
    state_.order.bar(breach.queue, classes_stopped_by(ledger_, breach).set(member));
  } else if (breach.lasts && breach.limit == Limit::kMax && stops_class(turn, breach)) {
    state_.order.bar(breach.queue, ShapeSet().set(member));
  } else if (breach.held_for && breach.limit == Limit::kMax) {
    bar_behind_claims(turn, breach);
  }
}

// Whether the leaf's user_max stops the user's requests of the class, and there is no claim for
// them to make and no hold to keep. No later pass need ask then.
bool Pruner::is_at_user_max(const Turn& turn, const Breach& breach) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  const Need& least = ledger_.shapes.least(*job.groups[turn.group].shape_class);
  const auto is_users = [&](const Hold& hold) {
    return ledger_.jobs[hold.job].member == job.member;
  };
  return breach.limit == Limit::kUserMax && breach.queue == job.queue && !breach.held_for &&
         ((breach.lack >= breach.needed && least.shape[breach.kind] > 0) ||
          claimer_.is_needless_claim(turn, breach)) &&
         !claimer_.has_tried(turn) && !least.opens_job && !least.is_master &&
         std::ranges::none_of(state_.claims.holds_before(), is_users) &&
         std::ranges::none_of(state_.claims.holds(), is_users);
}

// Claims fill a queue's max. They stop every task beneath it that is as large, and that would still
// run when they start.
void Pruner::bar_behind_claims(const Turn& turn, const Breach& breach) {
  const PartitionAccount& queue = ledger_.queue(breach.queue).in(breach.partition);
  const Time until = ledger_.jobs[turn.job].end_of_task_started(now_);
  std::int64_t left = queue.limit[breach.kind] - queue.used[breach.kind];
  Time last_start = now_;
  // No claim stops its own job, so a bar must not hide one that has more to start.
  bool hides_owner = false;
  const auto count = [&](const Claim& claim, std::int64_t amount) {
    const JobAccount& owner = ledger_.jobs[claim.job];
    hides_owner = hides_owner || !owner.job || owner.job->id != claim.owner ||
                  (owner.groups.size() > 1 && owner.gang_size == 0);
    if (amount >= 0 && (left < breach.needed || !claim.meets(until))) return;
    left -= amount;
    if (amount > 0) last_start = std::max(last_start, claim.start.value_or(now_));
  };
  for (const Hold& hold : state_.claims.reservations()) {
    const JobAccount& owner = ledger_.jobs[hold.job];
    if (!ledger_.is_within(owner.queue, breach.queue)) continue;
    if (hold.is_firm || !owner.job || owner.job->id != hold.owner) return;
    count(hold,
          owner.part_toward(Limit::kMax, breach.partition, hold.group, hold.room)[breach.kind]);
  }
  for (const LimitClaim& claim : ledger_.queue(breach.queue).claims) {
    if (claim.on.limit != Limit::kMax || left < breach.needed) continue;
    count(claim, claim.room[breach.kind] - claim.freed[breach.kind]);
  }
  if (hides_owner) return;
  ShapeSet stopped = ledger_.shapes.needing_more_than(breach.kind, left) &
                     ledger_.shapes.only_in(breach.partition) & ~ledger_.shapes.passing_holds();
  // One that the max stops even without the claims may yet make a claim, or keep a hold.
  for (Kind kind = 0; kind < ledger_.names.count(); ++kind) {
    stopped &= ~ledger_.shapes.needing_more_than(kind, queue.limit[kind] - queue.used[kind]);
  }
  state_.order.bar_if_long(breach.queue, stopped, last_start - now_);
}

// Whether the same limit stops the least task of the class, whatever its job's time limit.
bool Pruner::stops_class(const Turn& turn, const Breach& breach) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  const Need& least = ledger_.shapes.least(*job.groups[turn.group].shape_class);
  if (least.passes_holds || job.groups[turn.group].need.is_master ||
      (breach.held_from && state_.order.shortest_in(breach.queue) <= *breach.held_from - now_)) {
    return false;
  }
  const std::optional<Breach> same = find_breach(
      ledger_, {.job = job, .need = least, .heeds_claims = true, .heeds_user_share = false},
      turn.group);
  return same && same->limit == breach.limit && same->queue == breach.queue &&
         same->held_for == breach.held_for && (same->lasts || is_on_user(same->limit));
}

// A user's part grows with what the others get, so their jobs have a turn again in the same pass,
// before other queues take the room. One request stands for all of a user's until the next pass.
void Pruner::let_users_go_on(QueueId leaf) {
  const auto users = held_back_.find(leaf);
  if (users == held_back_.end()) return;
  std::erase_if(users->second, [&](const auto& user) {
    const auto [first, group] = *user.second.begin();
    const StartCheck check(ledger_, ledger_.jobs[first], state_.claims, now_);
    if (check.find_limit(group)) return false;
    for (const auto& request : user.second) state_.order.touch(request.first);
    return true;
  });
}

void Pruner::rule_out(ShapeClass member) {
  const Need& least = ledger_.shapes.least(member);
  Time latest_end = now_;
  const auto has_room_for_good = [&](NodeId node) {
    if (!least.enters_exclusive && ledger_.sites[raw(node)].is_exclusive) return false;
    const Hold* const hold = state_.claims.find_delayed(
        ledger_, node, {.shape = least.shape, .passes_claims = least.passes_holds});
    if (hold != nullptr) latest_end = std::max(latest_end, hold->start.value_or(now_));
    return hold == nullptr;
  };
  if (ledger_.nodes.find(least.shape, has_room_for_good)) return;
  if (latest_end == now_) {
    ruled_out_.for_all |= ledger_.shapes.at_least(member);
  } else {
    ruled_out_.add_if_long(ledger_.shapes.at_least(member), latest_end - now_);
  }
}

bool Pruner::note_start(QueueId leaf, bool names_cores) {
  const bool has_new_shares = names_cores && state_.shared_cores.refresh(ledger_, now_);
  if (has_new_shares) state_.order.unmark_all();
  const bool holds_users_back = !held_back_.empty();
  if (holds_users_back) let_users_go_on(leaf);
  ruled_out_.forget(ledger_.shapes.changed());  // They have passed to other needs.
  return holds_users_back || (has_new_shares && held_to_share_);
}

}  // namespace heddle

#include "core/sched/pass.h"

#include <algorithm>
#include <ranges>

#include "core/sched/place/fitter.h"
#include "core/sched/place/timeline.h"

namespace heddle {
namespace {

// So that a full queue is not asked again for each of its shapes after every end.
ShapeSet classes_stopped_by(const Ledger& ledger, const Breach& breach) {
  if (breach.limit != Limit::kMax) return {};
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

// How many tasks like this the leaf is below its share, and two more while it is behind, as far as
// other queues want that room.
std::int64_t count_owed(const Ledger& ledger, const JobAccount& job, const Room& shape) {
  const QueueAccount& leaf = ledger.queue(job.queue);
  const Kind kind = ledger.dominant(shape).first;
  const QueueAccount& root = ledger.queue(kRootQueue);
  const std::int64_t of_others =
      root.used[kind] + root.pending[kind] - leaf.used[kind] - leaf.pending[kind];
  const Balance past = ledger.overall_balance(job.queue, job.appetite);
  if (shape[kind] == 0 || past.is_ahead()) return 0;
  const std::int64_t more = past.is_behind() ? 2 * shape[kind] : 0;
  const std::int64_t lack = whole_units(ledger.share_of(job.queue, kind)) - leaf.used[kind];
  return std::min({lack + more, leaf.pending[kind], of_others}) / shape[kind];
}

// Whether the leaf is in a queue below its guarantee, which the other leaf is not in.
bool is_guaranteed_beside(const Ledger& ledger, QueueId leaf, QueueId other) {
  return std::ranges::any_of(ledger.queue(leaf).lineage, [&](QueueId id) {
    return !ledger.is_within(other, id) && ledger.guaranteed.contains(id) &&
           guaranteed_key_of(ledger, id, kMemoryKind).level < 1;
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
      const Room shape = rival.need_at_once(group).shape;
      // In a resource that the taker does not need, it may lie in a worse band.
      if (!rival.groups[group].shape_class || is_taking(rival, group) ||
          (shape.kinds() & ~kinds) != 0) {
        continue;
      }
      std::vector<Spot> spots{{.group = group, .node = claim.spots[0].node}};
      if (rival.gang_size > 0) spots = Fitter(ledger_, state_.claims, slot, now_).fit_gang();
      if (std::ssize(spots) < rival.gang_size || std::ranges::none_of(spots, is_freed) ||
          state_.shared_cores.check(ledger_, rival.queue, shape[kCoreKind]) ||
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
  std::vector<QueueId> searched;
  for (const QueueId leaf : leaves) {
    for (const QueueId top : std::views::reverse(ledger_.queue(leaf).lineage)) {
      if (top == leaf || ledger_.guaranteed.empty() || std::ranges::count(searched, top) > 0) {
        continue;
      }
      searched.push_back(top);
      take_turns({.top = top, .only_guaranteed = true});
    }
    while (has_unserved_senior(leaf)) serve_senior_before(leaf);
  }
}

bool Pass::has_unserved_senior(QueueId leaf) const {
  return std::ranges::any_of(state_.seniority.seats(), [&](const Seniority::Seat& seat) {
    return !seat.is_served && ledger_.jobs[seat.job].queue == leaf;
  });
}

bool Pass::serve_senior_before(QueueId leaf) {
  std::vector<Seniority::Seat>& seats = state_.seniority.seats();
  const auto seat = std::ranges::find_if(seats, [&](const Seniority::Seat& each) {
    return !each.is_served && !is_guaranteed_beside(ledger_, leaf, ledger_.jobs[each.job].queue);
  });
  if (seat == seats.end()) return false;
  seat->is_served = true;
  Turn turn{.job = seat->job, .group = seat->group};
  JobAccount& job = ledger_.jobs[turn.job];
  if (!job.groups[turn.group].shape_class) return true;
  std::optional<Breach> breach = find_limit(turn);
  if (breach && breach->limit == Limit::kCoreShare && !job.is_on_credit) {
    if (!state_.seniority.give_credit(job, now_)) {
      state_.seniority.unseat(ledger_, turn.job);
      return true;
    }
    breach = find_limit(turn);
  }
  if (!breach && !find_node(turn)) return true;
  if (turn.node) {
    state_.order.settle(ledger_);
    state_.seniority.note_turn(ledger_, state_.order, turn, now_);
    start(turn);
  } else if (!is_taking(job, turn.group)) {
    claim_for_senior(*seat);
  }
  return true;
}

// Were it to let go of one limit while another blocks it, the two could take turns at that for
// ever.
void Pass::claim_for_senior(Seniority::Seat& seat) {
  const Turn turn{.job = seat.job, .group = seat.group};
  const JobAccount& job = ledger_.jobs[turn.job];
  const std::optional<Breach> breach = find_limit(turn);
  if (breach && breach->held_for) return;  // It is behind an older claim.
  if (!claim(turn)) {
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
  const Order::Judge judge_now = [&](Turn& turn) {
    const bool takes_turn = judge(turn);
    gang_may_fit_later_ = gang_may_fit_later_ ||
                          (!turn.node && may_fit_after_a_start(ledger_, ledger_.jobs[turn.job]));
    return takes_turn;
  };
  while (const auto turn = state_.order.next(ledger_, ruled_out_, judge_now, reach)) {
    if (reach.only_guaranteed && serve_senior_before(ledger_.jobs[turn->job].queue)) continue;
    if (!turn->node) {
      if (!claim(*turn)) without_claim_.emplace(turn->job, turn->group);
    } else if (!annex(*turn)) {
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
  if (const std::optional<Breach> breach = find_limit(turn)) {
    if ((holds_from(turn, breach) && may_hold(turn)) || may_claim(turn, *breach)) return true;
    note_limit(turn, *breach);
    return false;
  }
  const bool wants_any_node = find_node(turn);
  if (turn.node || (wants_any_node && may_hold(turn))) return true;
  // Until the first hold is made, another request of the class may yet get it.
  if (!holders_.empty() || (job.gang_size == 0 && !job.groups[turn.group].has_rules &&
                            !is_taking(job, turn.group) && without_claim_.empty())) {
    rule_out(*job.groups[turn.group].shape_class);
  }
  return false;
}

std::optional<Breach> Pass::find_limit(const Turn& turn) const {
  return StartCheck(ledger_, ledger_.jobs[turn.job], state_.claims, now_)
      .find_limit(turn.group, state_.shared_cores);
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
      state_.preemption.count_claimed(job.job->id, turn.group) > 0 && !is_taking(job, turn.group) &&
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

bool Pass::claim(const Turn& turn) {
  if (!fits_beside_guarantees(ledger_, ledger_.jobs[turn.job], turn.group)) return false;
  std::optional<Breach> breach = find_limit(turn);
  if (const std::optional<Time> from = holds_from(turn, breach)) {
    if (hold(turn, *from)) return true;
    if (*from == now_) {
      breach = Timeline(ledger_, state_.claims, turn.job, turn.group, now_).find_label_stop();
    }
  }
  return breach && claim_limit(turn, *breach);
}

// Nothing if it waits for the limit rather than for a node.
std::optional<Time> Pass::holds_from(const Turn& turn, const std::optional<Breach>& breach) const {
  if (!breach || is_whole_cluster(ledger_, *breach)) return now_;
  return Timeline(ledger_, state_.claims, turn.job, turn.group, now_).keeps_hold_from(*breach);
}

bool Pass::claim_limit(const Turn& turn, const Breach& breach) {
  const JobAccount& job = ledger_.jobs[turn.job];
  const bool can_never_fit = breach.needed > breach.most &&
                             (breach.limit == Limit::kMax || breach.limit == Limit::kUserMax ||
                              breach.limit == Limit::kLabelMax);
  if (can_never_fit || job.groups[turn.group].is_idle ||
      state_.claims.lapses().is_lifted(ledger_, limit_of(breach, job), job,
                                       job.need_at_once(turn.group).shape)) {
    return false;
  }
  // The order does not offer a job again while a limit on its whole queue bars it.
  const bool lasts =
      !job.is_senior && (breach.limit == Limit::kMax || breach.limit == Limit::kMasters);
  Timeline(ledger_, state_.claims, turn.job, turn.group, now_).claim(breach, lasts);
  without_claim_.emplace(turn.job, turn.group);
  state_.seniority.note_claim(ledger_, state_.order, turn, ledger_.queue(breach.queue).used, now_);
  return true;
}

bool Pass::hold(const Turn& turn, Time from) {
  const JobAccount& job = ledger_.jobs[turn.job];
  Timeline timeline(ledger_, state_.claims, turn.job, turn.group, now_);
  const std::int64_t owed = count_owed(ledger_, job, job.need_at_once(turn.group).shape);
  if (!timeline.hold(from, owed > 0)) return false;
  const Room& shape = job.groups[turn.group].need.shape;
  Holder& holder =
      holders_.emplace_back(Holder{.turn = turn, .leaf = job.queue, .kinds = shape.kinds()});
  if (job.groups[turn.group].is_idle) return true;
  const NodeIndex::Node& node = ledger_.nodes[state_.claims.holds().back().node];
  state_.seniority.note_claim(ledger_, state_.order, turn, node.capacity - node.free, now_);
  if (job.gang_size > 0) return true;
  holder.more = std::clamp<std::int64_t>(owed - 1, 0, kMostAnnexed - annexed_);
  const std::int64_t kept = timeline.annex_again(holder.more);
  holder.more -= kept;
  annexed_ += kept;
  return true;
}

// A leaf that is owed several large tasks takes each node on which a later one would pass it, so
// that it need not wait for them to empty one after another.
bool Pass::annex(const Turn& turn) {
  const JobAccount& job = ledger_.jobs[turn.job];
  if (job.gang_size > 0 || serves_idle_ || annexed_ == kMostAnnexed) return false;
  for (Holder& holder : holders_) {
    if (holder.more == 0 || holder.leaf == job.queue) continue;
    const Passer passer = StartCheck(ledger_, job, state_.claims, now_).as_passer(turn.group);
    if (job.groups[turn.group].need.passes_holds ||
        !Timeline(ledger_, state_.claims, holder.turn.job, holder.turn.group, now_)
             .annex(*turn.node, passer)) {
      continue;
    }
    --holder.more;
    ++annexed_;
    return true;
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
  } else if (breach.limit == Limit::kUserShare) {
    held_back_[job.queue][job.job->owner.name].emplace(turn.job, turn.group);
  } else if (breach.limit == Limit::kCoreShare) {
    held_to_share_ = true;
    if (!state_.shared_cores.check(ledger_, job.queue, least.shape[kCoreKind])) return;
    state_.order.mark_past_share(job.queue, ledger_.shapes.with_as_many_cores(member));
    ruled_out_.past_share |= ledger_.shapes.with_as_many_cores(member);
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
bool Pass::is_at_user_max(const Turn& turn, const Breach& breach) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  const Need& least = ledger_.shapes.least(*job.groups[turn.group].shape_class);
  const auto is_users = [&](const Hold& hold) {
    return ledger_.jobs[hold.job].member == job.member;
  };
  return breach.limit == Limit::kUserMax && breach.queue == job.queue && !breach.held_for &&
         ((breach.lack >= breach.needed && least.shape[breach.kind] > 0) ||
          is_needless_claim(turn, breach)) &&
         !without_claim_.contains({turn.job, turn.group}) && !least.opens_job && !least.is_master &&
         std::ranges::none_of(state_.claims.holds_before(), is_users) &&
         std::ranges::none_of(state_.claims.holds(), is_users);
}

// A claim on a user_max binds only the user's other requests, and each one slows every check.
bool Pass::is_needless_claim(const Turn& turn, const Breach& breach) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  return breach.limit == Limit::kUserMax && breach.queue == job.queue &&
         ledger_.queue(job.queue).claims.size() > kFewClaims && job.groups.size() == 1 &&
         ledger_.members[job.member].waiting_jobs == 1;
}

// Claims fill a queue's max. They stop every task beneath it that is as large, and that would still
// run when they start.
void Pass::bar_behind_claims(const Turn& turn, const Breach& breach) {
  const QueueAccount& queue = ledger_.queue(breach.queue);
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
    if (!ledger_.is_within(ledger_.jobs[hold.job].queue, breach.queue)) continue;
    if (hold.is_firm) return;
    count(hold, hold.room[breach.kind]);
  }
  for (const LimitClaim& claim : queue.claims) {
    if (claim.on.limit != Limit::kMax || left < breach.needed) continue;
    count(claim, claim.room[breach.kind] - claim.freed[breach.kind]);
  }
  if (hides_owner) return;
  ShapeSet stopped =
      ledger_.shapes.needing_more_than(breach.kind, left) & ~ledger_.shapes.passing_holds();
  // One that the max stops even without the claims may yet make a claim, or keep a hold.
  for (Kind kind = 0; kind < ledger_.names.count(); ++kind) {
    stopped &= ~ledger_.shapes.needing_more_than(kind, queue.limit[kind] - queue.used[kind]);
  }
  state_.order.bar_if_long(breach.queue, stopped, last_start - now_);
}

// Whether the same limit stops the least task of the class, whatever its job's time limit.
bool Pass::stops_class(const Turn& turn, const Breach& breach) const {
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

bool Pass::is_taking(const JobAccount& job, std::uint32_t group) const {
  return state_.preemption.count_claimed(job.job->id, group) >= job.groups[group].waiting;
}

// A leaf gets one hold for each set of resources that its jobs need, so that a wait for a GPU does
// not leave a wait for memory without one.
bool Pass::may_hold(const Turn& turn) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  const auto is_like = [&, kinds = job.groups[turn.group].need.shape.kinds()](const Holder& other) {
    return other.leaf == job.queue && other.kinds == kinds;
  };
  return holders_.size() < kMostHolders && std::ranges::none_of(holders_, is_like) &&
         !without_claim_.contains({turn.job, turn.group}) && !is_taking(job, turn.group);
}

bool Pass::is_holding(const JobAccount& job, std::uint32_t group) const {
  return std::ranges::any_of(holders_, [&](const Holder& holder) {
    return &ledger_.jobs[holder.turn.job] == &job && holder.turn.group == group;
  });
}

// Only the first that a limit blocks claims it, and only if some is left that others could take.
bool Pass::may_claim(const Turn& turn, const Breach& breach) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  const auto is_like = [&](const LimitClaim& other) {
    return other.lacking == breach.kind && other.on == limit_of(breach, job);
  };
  return !breach.held_for && !is_whole_cluster(ledger_, breach) && !is_holding(job, turn.group) &&
         breach.lack < breach.needed && breach.limit != Limit::kUserShare &&
         breach.limit != Limit::kCoreShare && !is_needless_claim(turn, breach) &&
         std::ranges::none_of(ledger_.queue(breach.queue).claims, is_like) &&
         !without_claim_.contains({turn.job, turn.group}) && !is_taking(job, turn.group);
}

// A user's part grows with what the others get, so their jobs have a turn again in the same pass,
// before other queues take the room. One request stands for all of a user's until the next pass.
void Pass::let_users_go_on(QueueId leaf) {
  pass_again_ = true;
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

// Room only shrinks during a pass, so what cannot start now is not tried again.
void Pass::rule_out(ShapeClass member) {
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

  if (names_cores && state_.shared_cores.refresh(ledger_, now_)) {
    state_.order.unmark_all();
    pass_again_ = pass_again_ || held_to_share_;
  }
  if (!held_back_.empty()) let_users_go_on(job.queue);
  ruled_out_.forget(ledger_.shapes.changed());  // They have passed to other needs.
}

}  // namespace heddle

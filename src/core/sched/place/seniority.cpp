#include "core/sched/place/seniority.h"

#include <algorithm>

#include "core/sched/order/dues.h"
#include "core/sched/place/lapses.h"

namespace heddle {
namespace {

// Each senior keeps room idle, and costs every round some time.
constexpr std::size_t kSeats = 4;
// Each pass may look at them all. Any more wait for their next turn.
constexpr std::size_t kMostSuspended = 64;
// With more waiting leaves than these, one of them is looked at for every so many starts.
constexpr std::size_t kFewLeaves = 8;
// Starts on credit take at most about a fifth of a leaf's share.
constexpr double kRestForCredit = 4;
// One that is overrun so often on a node has tried the others too, and gives up its seat.
constexpr int kMostOverruns = 3;
// A task of this many times the mean size needs more than one to end.
constexpr double kLarge = 1.5;

double mean_task(const Room& used, Kind kind) {
  return static_cast<double>(used[kind]) /
         static_cast<double>(std::max<std::int64_t>(used[kSlotKind], 1));
}

bool is_large_beside(const Room& need, const Room& used) {
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (used[kind] > 0 && static_cast<double>(need[kind]) > kLarge * mean_task(used, kind)) {
      return true;
    }
  }
  return false;
}

// A leaf at its share counts as below it if its own smaller tasks are what fills it.
bool is_below_share(const Ledger& ledger, const JobAccount& job, const Need& need) {
  const Room used = ledger.queue(job.queue).in(need.partition).used;
  const Kind kind = ledger.dominant(need.shape).first;
  const double mean = mean_task(used, kind);
  const auto excess =
      static_cast<double>(used[kind]) - ledger.share_of(job.queue, need.partition, kind);
  return excess < 0 || (excess <= mean && static_cast<double>(need.shape[kind]) > kLarge * mean);
}

bool is_a_task_above_share(const Ledger& ledger, const JobAccount& job, const Need& need) {
  const Kind kind = ledger.dominant(need.shape).first;
  const Room rest = ledger.queue(job.queue).in(need.partition).used - need.shape;
  return static_cast<double>(rest[kind]) >= ledger.share_of(job.queue, need.partition, kind);
}

bool is_owed(const Ledger& ledger, const JobAccount& job, const Need& need) {
  return is_below_share(ledger, job, need) && ledger.members[job.member].balance.ratio <= 1 &&
         ledger.overall_balance(job.queue, job.appetite, need.partition).ratio <= 1;
}

bool has_any_share(const QueueAccount& queue) {
  const auto has_share = [](const PartitionAccount& each) { return each.share != Parts{}; };
  return std::ranges::any_of(queue.partitions, has_share);
}

// Whether the one runs nothing, and has seen the other served before.
bool is_passed_again(const JobAccount& job, const JobAccount& other) {
  return job.used[kSlotKind] == job.running_masters &&
         other.last_start > std::max(job.waiting_since.value_or(job.last_start), job.last_start);
}

// Whether the one has had its turn, if the other starts now. Ties go by arrival, but that must not
// let one job of a user's be served over and over before another.
bool is_passed(const Ledger& ledger, const Turn& waiting, const Turn& starting) {
  const JobAccount& job = ledger.jobs[waiting.job];
  const JobAccount& other = ledger.jobs[starting.job];
  if (other.groups[starting.group].is_idle && other.queue == job.queue) return true;
  if (waiting.job == starting.job) return waiting.group < starting.group;
  return Order::precedes(ledger, waiting, starting) ||
         (job.member == other.member && is_passed_again(job, other) &&
          ledger.cluster.at(job.queue).rules.policy == Policy::kFair &&
          key_of_job(ledger, waiting.job).key.tier == key_of_job(ledger, starting.job).key.tier);
}

// Past use puts a user or a queue behind each newcomer, and there may be no end of those. This is
// whether the other came over max_hold after the one's user last got anything in its leaf.
bool is_passed_by_newcomer(const Ledger& ledger, const JobAccount& job, const JobAccount& other) {
  const Time since = std::max(job.waiting_since.value_or(job.job->submitted),
                              ledger.members[job.member].last_start);
  return job.member != other.member &&
         other.job->submitted - since > ledger.cluster.at(job.queue).rules.max_hold;
}

// A queue of smaller tasks is first whenever one of them ends, however much this one is owed.
bool is_passed_by_smaller(const Ledger& ledger, const JobAccount& job, const Need& need,
                          const Turn& starting) {
  const JobAccount& other = ledger.jobs[starting.job];
  return other.queue != job.queue && is_passed_again(job, other) &&
         is_large_beside(need.shape, other.groups[starting.group].need.shape) &&
         is_below_share(ledger, job, need);
}

void end_seniority(JobAccount& job) {
  job.is_senior = job.is_on_credit = false;
  job.overruns.clear();
}

void begin_rest(const Ledger& ledger, JobAccount& job, Time now) {
  job.unseated_until = now + Lapses::doubled_hold(ledger, job, job.stall.suspensions++);
}

}  // namespace

void Seniority::carry_over(const Seniority& before, const Ledger& old, Ledger& ledger) {
  for (const Seat& seat : before.seats_) {
    const JobAccount& was = old.jobs[seat.job];
    const JobSlot* const slot = ledger.slots.find(was.job->id);
    if (slot == nullptr) continue;
    this->seat(ledger, {.job = *slot, .group = seat.group}, was.seated_at);
    ledger.jobs[*slot].is_on_credit = was.is_on_credit;
    ledger.jobs[*slot].overruns = was.overruns;
  }
  suspended_ = before.suspended_;
  const auto now_at = [&](QueueId leaf) { return ledger.find_queue(old.cluster.at(leaf).path); };
  for (const auto& [leaf, credit] : before.credits_) {
    if (const std::optional<QueueId> id = now_at(leaf)) credits_[*id] = credit;
  }
  for (const auto& [task, leaf] : before.running_on_credit_) {
    if (const std::optional<QueueId> id = now_at(leaf)) running_on_credit_[task] = *id;
  }
  for (const QueueId leaf : before.ended_on_credit_) {
    if (const std::optional<QueueId> id = now_at(leaf)) ended_on_credit_.push_back(*id);
  }
}

void Seniority::renew_credits(Time now) {
  for (const QueueId leaf : ended_on_credit_) {
    if (!credits_.contains(leaf)) continue;
    Credit& credit = credits_.at(leaf);
    constexpr double kLongestRestS = 365.0 * 24 * 3600;
    const std::chrono::duration<double> rest(
        std::min(to_seconds(now - credit.started) * credit.rest, kLongestRestS));
    credit.renewed_at = now + std::chrono::ceil<Duration>(rest);
  }
  ended_on_credit_.clear();
}

void Seniority::begin_pass(Ledger& ledger, const Order& order, bool lift_has_ended, Time now) {
  renew_credits(now);
  may_start_now_ = false;
  std::erase_if(seats_, [&](const Seat& seat) {
    JobAccount& job = ledger.jobs[seat.job];
    if (std::ranges::any_of(job.overruns,
                            [](const auto& on) { return on.second.count >= kMostOverruns; })) {
      begin_rest(ledger, job, now);
    }
    if (job.groups[seat.group].shape_class && order.is_still_eldest(ledger, seat.job, now)) {
      return false;
    }
    if (job.unseated_until > now) note_suspended(job, seat);
    end_seniority(job);
    return true;
  });
  for (Seat& seat : seats_) seat.is_served = false;
  if (lift_has_ended) {
    for (Suspended& each : suspended_) each.is_due = true;
  }
  seat_due(ledger, order, now);
}

void Seniority::suspend(Ledger& ledger, const Order& order, JobSlot slot, Time now) {
  JobAccount& job = ledger.jobs[slot];
  begin_rest(ledger, job, now);
  note_suspended(job, *std::ranges::find(seats_, slot, &Seat::job));
  unseat(ledger, slot);
  seat_due(ledger, order, now);
}

void Seniority::note_suspended(const JobAccount& job, const Seat& seat) {
  std::erase_if(suspended_, [&](const Suspended& each) { return each.job == job.job->id; });
  if (suspended_.size() == kMostSuspended) return;
  suspended_.push_back(
      {.job = job.job->id, .group = seat.group, .was_on_credit = job.is_on_credit});
}

void Seniority::seat_due(Ledger& ledger, const Order& order, Time now) {
  std::erase_if(suspended_, [&](const Suspended& each) {
    const JobSlot* const slot = ledger.slots.find(each.job);
    if (slot == nullptr) return true;
    JobAccount& job = ledger.jobs[*slot];
    const bool has_had_start = job.stall.lapses == 0 && job.stall.suspensions == 0;
    if (has_had_start || job.is_senior || !job.groups[each.group].shape_class) return true;
    if (!each.is_due || !has_seat_for(ledger, job.queue)) return false;
    job.unseated_until = Time::min();
    if (order.is_still_eldest(ledger, *slot, now) &&
        (!each.was_on_credit || give_credit(job, now))) {
      seat(ledger, {.job = *slot, .group = each.group}, now);
      seats_.back().is_served = false;
    }
    return true;
  });
}

// In a cluster with one busy leaf, only a `fair` order, a limit or a taker passes the first for
// good.
bool Seniority::has_seat_for(const Ledger& ledger, QueueId leaf) const {
  const QueueAccount& queue = ledger.queue(leaf);
  const bool is_alone = queue.jobs == ledger.queue(kRootQueue).jobs && !queue.limits_users &&
                        !ledger.any_queue_preempts && ledger.idle_tasks == 0 &&
                        ledger.cluster.at(leaf).rules.policy != Policy::kFair;
  const auto is_taken = [&](const Seat& seat) { return ledger.jobs[seat.job].queue == leaf; };
  return seats_.size() < kSeats && !is_alone && has_any_share(queue) &&
         std::ranges::none_of(seats_, is_taken);
}

void Seniority::seat(Ledger& ledger, const Turn& turn, Time now) {
  ledger.jobs[turn.job].is_senior = true;
  ledger.jobs[turn.job].seated_at = now;
  seats_.push_back({.job = turn.job, .group = turn.group, .is_served = true});
}

void Seniority::unseat(Ledger& ledger, JobSlot slot) {
  JobAccount& job = ledger.jobs[slot];
  if (!job.is_senior) return;
  end_seniority(job);
  std::erase_if(seats_, [&](const Seat& seat) { return seat.job == slot; });
}

void Seniority::note_turn(Ledger& ledger, const Order& order, const Turn& turn, Time now) {
  const std::set<QueueId>& leaves = order.waiting_leaves();
  const bool has_few = leaves.size() <= kFewLeaves;
  if (!has_few && ++turns_ % kFewLeaves != 0) return;
  for (std::size_t left = has_few ? leaves.size() : 1; left > 0 && seats_.size() < kSeats; --left) {
    const auto next = leaves.upper_bound(cursor_);
    cursor_ = next == leaves.end() ? *leaves.begin() : *next;
    look_at(ledger, order, cursor_, turn, now);
  }
}

void Seniority::look_at(Ledger& ledger, const Order& order, QueueId leaf, const Turn& turn,
                        Time now) {
  if (!has_seat_for(ledger, leaf)) return;
  const std::optional<JobSlot> eldest = order.eldest_in(ledger, leaf, now);
  if (!eldest || seat_if_passed(ledger, *eldest, turn, /*may_use_credit=*/true, now)) return;
  // The leaf's eldest may be one whose turn never comes, while a user's jobs pass each other.
  const JobAccount& starting = ledger.jobs[turn.job];
  if (starting.queue == leaf && starting.member != ledger.jobs[*eldest].member) {
    const std::optional<JobSlot> own = order.eldest_in(ledger, leaf, now, starting.member);
    if (own && order.is_still_eldest(ledger, *own, now) &&
        seat_if_passed(ledger, *own, turn, /*may_use_credit=*/true, now)) {
      return;
    }
  }
  const std::optional<JobSlot> first = order.first_in(leaf);
  if (first && first != eldest && ledger.jobs[*first].used == Room{} &&
      order.is_still_eldest(ledger, *first, now)) {
    seat_if_passed(ledger, *first, turn, /*may_use_credit=*/false, now);
  }
}

bool Seniority::seat_if_passed(Ledger& ledger, JobSlot slot, const Turn& turn, bool may_use_credit,
                               Time now) {
  JobAccount& job = ledger.jobs[slot];
  const Turn waiting{.job = slot, .group = job.least_served_group().value()};
  if (job.groups[waiting.group].is_idle) return false;
  const JobAccount& other = ledger.jobs[turn.job];
  const Need need = job.need_at_once(waiting.group);
  // One that has more than its share of the GPUs loses no turn to a task that needs none.
  const auto competes = [&] {
    return other.groups[turn.group].need.shape[ledger.dominant(need.shape).first] > 0 ||
           !is_a_task_above_share(ledger, job, need);
  };
  const bool has_lost_turn =
      is_passed(ledger, waiting, turn) || is_passed_by_smaller(ledger, job, need, turn);
  if (!has_lost_turn || !is_owed(ledger, job, need)) {
    const bool deserves_credit =
        may_use_credit && (has_lost_turn || is_passed_by_newcomer(ledger, job, other));
    if (!deserves_credit || !competes() || !give_credit(job, now)) return false;
  }
  seat(ledger, waiting, now);
  const auto is_claimed = [&](QueueId id) { return !ledger.queue(id).claims.empty(); };
  may_start_now_ = may_start_now_ || !ledger.cluster.at(job.queue).rules.backfill ||
                   std::ranges::any_of(ledger.queue(job.queue).lineage, is_claimed) ||
                   (job.is_on_credit && need.shape[kCoreKind] > 0 &&
                    ledger.queue(job.queue).in(need.partition).used[kCoreKind] == 0 &&
                    ledger.queue(kRootQueue).in(need.partition).named_millicores > 0);
  return true;
}

void Seniority::note_claim(Ledger& ledger, const Order& order, const Turn& turn,
                           const Room& in_the_way, Time now) {
  const JobAccount& job = ledger.jobs[turn.job];
  // The order among one user's jobs does not change behind its back.
  if (ledger.members[job.member].jobs == ledger.queue(kRootQueue).jobs ||
      !has_seat_for(ledger, job.queue)) {
    return;
  }
  const Need need = job.need_at_once(turn.group);
  if (is_large_beside(need.shape, in_the_way) && is_owed(ledger, job, need) &&
      order.first_in(job.queue) == turn.job &&
      order.eldest_in(ledger, job.queue, now) == turn.job) {
    seat(ledger, turn, now);
  }
}

bool Seniority::give_credit(JobAccount& job, Time now) {
  const auto last = credits_.find(job.queue);
  job.is_on_credit = last == credits_.end() || last->second.renewed_at.value_or(kNoEnd) <= now;
  return job.is_on_credit;
}

void Seniority::note_start(Ledger& ledger, JobSlot slot, std::uint32_t group, AttemptId id,
                           Time now) {
  const JobAccount& job = ledger.jobs[slot];
  if (!job.is_senior || std::ranges::find(seats_, slot, &Seat::job)->group != group) return;
  if (job.is_on_credit) {
    const double size = ledger.dominant(job.need_at_once(group).shape).second;
    const double share = largest_part(
        ledger.queue(job.queue).in(job.groups[group].need.partition).share, job.appetite);
    credits_[job.queue] = {.started = now, .rest = share > 0 ? kRestForCredit * size / share : 0};
    running_on_credit_[id] = job.queue;
  }
  unseat(ledger, slot);
}

void Seniority::note_end(AttemptId id) {
  if (const auto task = running_on_credit_.extract(id)) ended_on_credit_.push_back(task.mapped());
}

}  // namespace heddle

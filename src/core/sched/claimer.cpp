#include "core/sched/claimer.h"

#include <algorithm>

#include "core/sched/place/timeline.h"

namespace heddle {
namespace {

// How many tasks like this the leaf is below its share, and two more while it is behind, as far as
// other queues want that room.
std::int64_t count_owed(const Ledger& ledger, const JobAccount& job, const Need& need) {
  const Partition partition = need.partition;
  const PartitionAccount& leaf = ledger.queue(job.queue).in(partition);
  const Kind kind = ledger.dominant(need.shape).first;
  const std::int64_t size = need.shape[kind];
  const Room of_others = ledger.queue(kRootQueue).in(partition).demand() - leaf.demand();
  const Balance past = ledger.overall_balance(job.queue, job.appetite, partition);
  if (size == 0 || past.is_ahead()) return 0;
  const std::int64_t more = past.is_behind() ? 2 * size : 0;
  const std::int64_t lack =
      whole_units(ledger.share_of(job.queue, partition, kind)) - leaf.used[kind];
  return std::min({lack + more, leaf.pending[kind], of_others[kind]}) / size;
}

}  // namespace

std::optional<Breach> Claimer::find_limit(const Turn& turn) const {
  return StartCheck(ledger_, ledger_.jobs[turn.job], state_.claims, now_)
      .find_limit(turn.group, state_.shared_cores);
}

bool Claimer::is_taking(const JobAccount& job, std::uint32_t group) const {
  return state_.preemption.count_claimed(job.job->id, group) >= job.groups[group].waiting;
}

// A leaf gets one hold for each partition and set of resources that its jobs need, so that a wait
// for a GPU does not leave a wait for memory without one.
bool Claimer::may_hold(const Turn& turn) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  const Need& need = job.groups[turn.group].need;
  const auto is_like = [&, kinds = need.shape.kinds()](const Holder& other) {
    return other.leaf == job.queue && other.partition == need.partition && other.kinds == kinds;
  };
  return holders_.size() < kMostHolders && std::ranges::none_of(holders_, is_like) &&
         !has_tried(turn) && !is_taking(job, turn.group);
}

bool Claimer::is_holding(const JobAccount& job, std::uint32_t group) const {
  return std::ranges::any_of(holders_, [&](const Holder& holder) {
    return &ledger_.jobs[holder.turn.job] == &job && holder.turn.group == group;
  });
}

// Only the first that a limit blocks claims it, and only if some is left that others could take.
bool Claimer::may_claim(const Turn& turn, const Breach& breach) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  const auto is_like = [&](const LimitClaim& other) {
    return other.lacking == breach.kind && other.on == limit_of(breach, job);
  };
  return !breach.held_for && !is_whole_cluster(ledger_, breach) && !is_holding(job, turn.group) &&
         breach.lack < breach.needed && breach.limit != Limit::kUserShare &&
         breach.limit != Limit::kCoreShare && !is_needless_claim(turn, breach) &&
         std::ranges::none_of(ledger_.queue(breach.queue).claims, is_like) && !has_tried(turn) &&
         !is_taking(job, turn.group);
}

// A claim on a user_max binds only the user's other requests, and each one slows every check.
bool Claimer::is_needless_claim(const Turn& turn, const Breach& breach) const {
  const JobAccount& job = ledger_.jobs[turn.job];
  return breach.limit == Limit::kUserMax && breach.queue == job.queue &&
         ledger_.queue(job.queue).claims.size() > kFewClaims && job.groups.size() == 1 &&
         ledger_.members[job.member].waiting_jobs == 1;
}

std::optional<Time> Claimer::holds_from(const Turn& turn,
                                        const std::optional<Breach>& breach) const {
  if (!breach || is_whole_cluster(ledger_, *breach)) return now_;
  return Timeline(ledger_, state_.claims, turn.job, turn.group, now_).keeps_hold_from(*breach);
}

bool Claimer::claim(const Turn& turn) {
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

bool Claimer::claim_limit(const Turn& turn, const Breach& breach) {
  const JobAccount& job = ledger_.jobs[turn.job];
  const bool can_never_fit = breach.needed > breach.most &&
                             (breach.limit == Limit::kMax || breach.limit == Limit::kUserMax ||
                              breach.limit == Limit::kLabelMax);
  const LimitId limit = limit_of(breach, job);
  if (can_never_fit || job.groups[turn.group].is_idle ||
      state_.claims.lapses().is_lifted(ledger_, limit, job, room_toward(job, turn.group, limit))) {
    return false;
  }
  // The order does not offer a job again while a limit on its whole queue bars it.
  const bool lasts =
      !job.is_senior && (breach.limit == Limit::kMax || breach.limit == Limit::kMasters);
  Timeline(ledger_, state_.claims, turn.job, turn.group, now_).claim(breach, lasts);
  note_tried(turn);
  state_.seniority.note_claim(ledger_, state_.order, turn, ledger_.queue(breach.queue).used(),
                              now_);
  return true;
}

bool Claimer::hold(const Turn& turn, Time from) {
  const JobAccount& job = ledger_.jobs[turn.job];
  Timeline timeline(ledger_, state_.claims, turn.job, turn.group, now_);
  const std::int64_t owed = count_owed(ledger_, job, job.need_at_once(turn.group));
  if (!timeline.hold(from, owed > 0)) return false;
  const Need& need = job.groups[turn.group].need;
  Holder& holder = holders_.emplace_back(Holder{
      .turn = turn, .leaf = job.queue, .partition = need.partition, .kinds = need.shape.kinds()});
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
bool Claimer::annex(const Turn& turn) {
  const JobAccount& job = ledger_.jobs[turn.job];
  if (job.gang_size > 0 || annexed_ == kMostAnnexed) return false;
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

}  // namespace heddle

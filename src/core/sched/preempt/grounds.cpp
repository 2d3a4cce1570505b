#include "core/sched/preempt/grounds.h"

#include <algorithm>

namespace heddle {
namespace {

// Of the cluster: above the rounding in shares, and below any task.
constexpr double kSlack = 1e-8;
// And this part of the share itself.
constexpr double kRelativeSlack = 1e-6;

Kind dominant_kind(const Ledger& ledger, const Room& use, const Parts& share) {
  const auto* const most = std::ranges::max_element(share);
  return *most > 0 ? static_cast<Kind>(most - share.begin()) : ledger.dominant(use).first;
}

}  // namespace

Grounds::Grounds(const Ledger& ledger, Footing footing, JobSlot taker, std::uint32_t group)
    : ledger_(ledger),
      footing_(footing),
      shares_(footing.ranks == nullptr ? nullptr : &footing.ranks->shares()),
      taker_(ledger.jobs[taker]) {
  if (shares_ == nullptr) return;
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    const Room wanted = taker_.room_at_once_in(group, partition);
    if (wanted != Room{}) sides_.push_back(side_in(partition, wanted));
  }
  const Kind kind = ledger.dominant(taker_.need_at_once(group).shape).first;
  job_below_share_ = excess(taker_.used, shares_->jobs[taker], kind) < 0;
  if (ledger.cluster.at(taker_.queue).rules.shares_among_users()) {
    user_below_share_ =
        excess(ledger.members[taker_.member].used, shares_->members[taker_.member], kind) < 0;
  }
  const Request& request = taker_.groups[group];
  band_ = footing.ranks->band_of(taker, group, request.running);
  may_skip_ranks_ = request.running >= request.rank_skips;
}

Grounds::Side Grounds::side_in(Partition partition, const Room& wanted) const {
  Side side{.partition = partition};
  const Kind kind = ledger_.dominant(wanted).first;
  for (const QueueId id : lineage()) {
    const QueueAccount& queue = ledger_.queue(id);
    const Room use = queue.in(partition).used;
    const bool passes_on = ledger_.min_in(id, partition).empty() && !side.levels.empty() &&
                           side.levels.back().within_guarantee;
    const bool is_covered = (wanted.kinds() & queue.in(partition).guarantee.kinds()) != 0;
    const double lack = -excess(use, shares_->of(id, partition), kind);
    side.levels.push_back(
        {.within_guarantee =
             passes_on || (is_covered && is_guaranteed(id, partition, use + wanted)),
         .below_share = lack > 0,
         .lack = lack});
  }
  return side;
}

std::optional<Right> Grounds::against(JobSlot victim, std::uint32_t group) const {
  const JobAccount& job = ledger_.jobs[victim];
  const Request& request = job.groups[group];
  if (taker_.job->id < job.job->id && std::ranges::count(footing_.deadlocked, victim) > 0) {
    return Right{.ground = Ground::kDeadlock};
  }
  if (taker_.groups[0].is_idle != request.is_idle) {
    return request.is_idle ? std::optional(Right{.ground = Ground::kIdle}) : std::nullopt;
  }
  const QueueRules& rules = ledger_.cluster.at(job.queue).rules;
  if (shares_ == nullptr || &job == &taker_ || !rules.preemptible) return std::nullopt;
  const bool goes_whole = job.gang_size > 0 || request.need.is_master;
  const Room& room = goes_whole ? job.used : request.need.shape;
  const bool is_same_leaf = job.queue == taker_.queue;
  const std::optional<Ground> ground = is_same_leaf
                                           ? within_leaf(victim, room)
                                           : across_queues(job.queue, request.need.partition, room);
  if (!ground || (*ground == Ground::kShare && (goes_whole || request.running == 1) &&
                  footing_.ranks->is_sheltered(victim))) {
    return std::nullopt;
  }

  const Band band = goes_whole ? footing_.ranks->best_band_of(victim)
                               : footing_.ranks->band_of(victim, group, request.running - 1);
  const bool outranks = *ground == Ground::kPriority
                            ? band_ <= band
                            : band_ < band && (band != Band::kAcrossShare || is_same_leaf ||
                                               *ground == Ground::kGuarantee);
  if (outranks) return Right{.ground = *ground};
  // Ranks alone would leave a guarantee unenforced behind a task that is too large for it.
  if (*ground == Ground::kGuarantee && may_skip_ranks_) {
    return Right{.ground = *ground, .skips_ranks = true};
  }
  // And they would often shield the victim that loses least, or the only one on the right node.
  const bool is_first_loss = (goes_whole ? 0 : request.running - 1) < request.never_preempted;
  return is_first_loss ? std::optional(Right{.ground = *ground}) : std::nullopt;
}

bool Grounds::is_guaranteed_beside(QueueId leaf) const {
  for (const Side& side : sides_) {
    for (std::size_t at = 0; !ledger_.is_within(leaf, lineage()[at]); ++at) {
      if (side.levels[at].within_guarantee) return true;
    }
  }
  return false;
}

bool Grounds::is_owed_at(std::size_t level) const {
  return std::ranges::any_of(sides_, [&](const Side& side) {
    return side.levels[level].within_guarantee || side.levels[level].below_share;
  });
}

bool Grounds::may_take_beneath(std::size_t level, QueueId sibling) const {
  return std::ranges::any_of(sides_, [&](const Side& side) {
    if (footing_.passes_shares && side.levels[level].within_guarantee) return true;
    const Room use = ledger_.queue(sibling).in(side.partition).used;
    const Parts& share = shares_->of(sibling, side.partition);
    for (Kind kind = 0; side.levels[level].within_guarantee && kind < kKinds; ++kind) {
      if (excess(use_for_guarantee(sibling, side.partition), share, kind) > 0) return true;
    }
    return excess(use, share, dominant_kind(ledger_, use, share)) >= 0;
  });
}

// Shares count on free room that may lie in pieces too small for the taker. So a queue that was
// above its share may go below it by that much. Otherwise only a victim that is too large to stop
// at the share could make up the rest, and that loses far more.
Room Grounds::use_for_guarantee(QueueId queue, Partition partition) const {
  const Room now = ledger_.queue(queue).in(partition).used;
  Room use = now + footing_.ranks->free_before();
  use.lower_to(footing_.ranks->use_before(queue, partition));
  use.raise_to(now);
  return use;
}

// Within its guarantee, and within its share of what the guarantee does not name.
bool Grounds::is_guaranteed(QueueId queue, Partition partition, const Room& use) const {
  const Room& guarantee = ledger_.queue(queue).in(partition).guarantee;
  if (ledger_.min_in(queue, partition).empty() || (use.kinds() & guarantee.kinds()) == 0) {
    return false;
  }
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (guarantee[kind] > 0 ? use[kind] > guarantee[kind]
                            : excess(use, shares_->of(queue, partition), kind) > 0) {
      return false;
    }
  }
  return true;
}

std::optional<Ground> Grounds::within_leaf(JobSlot victim, const Room& room) const {
  const JobAccount& job = ledger_.jobs[victim];
  const QueueRules& rules = ledger_.cluster.at(job.queue).rules;
  if (rules.priority_mode == PriorityMode::kOrder && job.priority != taker_.priority) {
    return job.priority < taker_.priority ? std::optional(Ground::kPriority) : std::nullopt;
  }
  if (rules.shares_among_users() && job.member != taker_.member) {
    return user_below_share_ &&
                   keeps_share(ledger_.members[job.member].used, shares_->members[job.member], room)
               ? std::optional(Ground::kShare)
               : std::nullopt;
  }
  // A limit on its user may leave a job no share, but it keeps a worker so that it can end.
  if (rules.policy == Policy::kFair && job_below_share_ &&
      job.used[kSlotKind] > job.running_masters + room[kSlotKind] &&
      keeps_share(job.used, shares_->jobs[victim], room)) {
    return Ground::kShare;
  }
  return std::nullopt;
}

// The two are compared at the children of their lowest common ancestor.
std::optional<Ground> Grounds::across_queues(QueueId leaf, Partition partition,
                                             const Room& room) const {
  const auto side = std::ranges::find(sides_, partition, &Side::partition);
  if (side == sides_.end()) return std::nullopt;
  const auto use_of = [&](QueueId id) { return ledger_.queue(id).in(partition).used; };
  const Lineage& mine = ledger_.queue(taker_.queue).lineage;
  const Lineage& theirs = ledger_.queue(leaf).lineage;
  const auto [my_side, their_side] =
      std::ranges::mismatch(mine.rbegin(), mine.rend(), theirs.rbegin(), theirs.rend());
  const Level& level = side->levels[static_cast<std::size_t>(mine.rend() - my_side - 1)];
  if (!level.within_guarantee && !level.below_share) return std::nullopt;
  if (std::any_of(their_side, theirs.rend(),
                  [&](QueueId id) { return is_guaranteed(id, partition, use_of(id)); })) {
    return std::nullopt;
  }

  const Room use = use_of(*their_side);
  const Parts& share = shares_->of(*their_side, partition);
  if (level.within_guarantee) {
    const Room counted = use_for_guarantee(*their_side, partition);
    if (footing_.passes_shares || excess(counted, share, dominant_kind(ledger_, use, share)) > 0 ||
        excess(counted, share, ledger_.dominant(room).first) > 0) {
      return Ground::kGuarantee;
    }
  }
  // Large tasks come to their shares by taking turns, which the one that is ahead must not undo.
  const auto handicap_of = [&](QueueId id) {
    return ledger_.queue(id).in(partition).balances[raw(taker_.appetite)].handicap;
  };
  const double handicap = handicap_of(*my_side) - handicap_of(*their_side);
  return level.below_share && handicap < level.lack && keeps_share(use, share, room)
             ? std::optional(Ground::kShare)
             : std::nullopt;
}

// 0 where the two are equal but for rounding.
double Grounds::excess(const Room& use, const Parts& share, Kind kind) const {
  const double more = ledger_.part_of_cluster(use, kind) - share[kind];
  return std::abs(more) > kSlack + (kRelativeSlack * share[kind]) ? more : 0;
}

// In its own dominant resource, and in that of what is taken, which is the one that it would be
// judged in if it asked for it back.
bool Grounds::keeps_share(const Room& use, const Parts& share, const Room& room) const {
  return excess(use - room, share, dominant_kind(ledger_, use, share)) >= 0 &&
         excess(use - room, share, ledger_.dominant(room).first) >= 0;
}

}  // namespace heddle

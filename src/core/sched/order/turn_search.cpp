#include "core/sched/order/turn_search.h"

#include <utility>

#include "core/sched/ledger/prefetching.h"

namespace heddle {
namespace {

// Stepping over a job is far cheaper than taking it out of line and putting it back, but must not
// be repeated for every placement of a large round.
constexpr int kMostTimesPassed = 16;

// A sum of use is kept up by differences, so it may be out by this part of the cluster.
constexpr double kRoundingOfUse = 1e-12;

}  // namespace

std::optional<Turn> TurnSearch::next() {
  order_.settle(ledger_);
  std::optional<Turn> best;
  best_path_.clear();
  ShapeSet barred;
  for (const QueueId above : ledger_.queue(reach_.top).lineage) {
    barred |= order_.queues_[raw(above)].barred;
  }
  for (lane_ = 0; lane_ < ledger_.count_lanes(); ++lane_) {
    path_.clear();
    if (order_.queues_[raw(reach_.top)].lanes[lane_].empty() ||
        !search_parent(reach_.top, ~barred, reach_.only_guaranteed)) {
      continue;
    }
    // Two paths are compared where they part, and two groups of one job by their position.
    const auto [mine, theirs] =
        std::ranges::mismatch(path_.rbegin(), path_.rend(), best_path_.rbegin(), best_path_.rend(),
                              {}, &OrderKey::who, &OrderKey::who);
    if (best && (mine == path_.rend() ? best->group < turn_.group : *theirs < *mine)) {
      continue;
    }
    best = turn_;
    best_path_ = path_;
  }
  return best;
}

// Taking the lowest level first leaves each light sibling up to a task ahead, and many of them
// would add up to a large loss for a heavy one. So the heaviest goes first when it is owed more.
const TurnSearch::Entry* TurnSearch::find_lagging(QueueId id, const Entry& first) const {
  const bool is_leaf = ledger_.cluster.at(id).is_leaf;
  const Line& line = order_.queues_[raw(id)].lanes[is_leaf ? 0 : lane_];
  const Summary& all = line.summary();
  if (first.key.tier != all.tier || all.heaviest_weight <= first.waiting.weight) return nullptr;
  const auto handicap_of = [&](std::uint32_t who) {
    return ledger_.queues[who].balance_in_lane(lane_).handicap;
  };
  if (!is_leaf && handicap_of(all.heaviest) > handicap_of(first.key.who)) return nullptr;
  const Entry& heaviest = is_leaf ? order_.members_[ledger_.jobs[all.heaviest].member].jobs.at(
                                        order_.jobs_[all.heaviest].handle)
                                  : line.at(order_.queues_[all.heaviest].places[lane_].plain);
  const auto owed = [&](const Entry& entry) {
    return (all.use / all.weight - entry.key.level) * entry.waiting.weight;
  };
  if (owed(heaviest) <= std::max(owed(first), 0.0) + kRoundingOfUse) return nullptr;

  // A sibling that is far ahead raises the average. So it may not pass where a task would put
  // `first`.
  const auto task_size = [&](const Entry& entry) {
    const Room& used = is_leaf ? ledger_.jobs[entry.key.who].used
                               : ledger_.queues[entry.key.who].in(partition_of_lane(lane_)).used;
    return entry.waiting.use / static_cast<double>(std::max<std::int64_t>(used[kSlotKind], 1));
  };
  const double step = std::max(task_size(first), task_size(heaviest)) / first.waiting.weight;
  return heaviest.key.level <= first.key.level + step ? &heaviest : nullptr;
}

// Most parts fail the first test.
[[gnu::always_inline]] inline bool TurnSearch::may_have(QueueId id, const ShapeSet& allowed,
                                                        const Summary& part) const {
  const ShapeSet left = part.shapes & allowed & ~ruled_out_.for_all;
  return left.any() && has_unbarred(id, left, part);
}

bool TurnSearch::has_unbarred(QueueId id, ShapeSet left, const Summary& part) const {
  const Order::Queue& queue = order_.queues_[raw(id)];
  const RuledOut& out = ruled_out_;
  left &= ~(queue.barred | out.for_time_limit(part.shortest));
  left &= (part.within_share & ~queue.past_share) | ~out.past_share;
  for (const Order::LongBar& bar : order_.long_bars_) {
    if (part.shortest > bar.longest && (left & bar.classes).any() &&
        ledger_.is_within(id, bar.queue)) {
      left &= ~bar.classes;
    }
  }
  return left.any();
}

bool TurnSearch::search_parent(QueueId id, const ShapeSet& allowed, bool only_guaranteed) {
  const auto is_worth_a_look = [&](const Summary& part) {
    return (!only_guaranteed || part.tier == kGuaranteedTier) && may_have(id, allowed, part);
  };
  const auto descend = [&](const Entry& entry) {
    const QueueId child{entry.key.who};
    const QueueSpec& spec = ledger_.cluster.at(child);
    if (order_.depths_[raw(child)] + 1 == order_.stale_queues_.size()) {
      order_.prefetch_standing(ledger_, child);
    }
    const ShapeSet its = allowed & entry.waiting.shapes;
    const bool passes_on =
        only_guaranteed && ledger_.min_in(child, partition_of_lane(lane_)).empty();
    if (!is_worth_a_look(entry.waiting) ||
        !(spec.is_leaf ? search_leaf(child, its) : search_parent(child, its, passes_on))) {
      return false;
    }
    path_.push_back(entry.key);
    return true;
  };
  bool is_first = true;
  bool found = false;
  // An earlier lane has found a turn that is better than any behind this key.
  const OrderKey* const bound =
      id == reach_.top && !best_path_.empty() ? &best_path_.back() : nullptr;
  order_.queues_[raw(id)].lanes[lane_].walk(is_worth_a_look, [&](const Entry& entry) {
    if (bound != nullptr && bound->who != entry.key.who && *bound < entry.key) return true;
    if (!is_worth_a_look(entry.waiting)) return false;
    const Entry* const lagging = std::exchange(is_first, false) ? find_lagging(id, entry) : nullptr;
    found = (lagging != nullptr && descend(*lagging)) || descend(entry);
    return found;
  });
  return found;
}

bool TurnSearch::search_leaf(QueueId id, const ShapeSet& allowed) {
  Order::Queue& queue = order_.queues_[raw(id)];
  if (!ledger_.cluster.at(id).rules.backfill) {
    std::optional<OrderKey> found = Order::first_of(queue.lanes[0])->key;
    if (!search_job(found->who, allowed)) found = search_started_idle(id, allowed);
    if (found) path_.push_back(*found);
    return found.has_value();
  }
  if (const std::optional<OrderKey> found = search_members(id, allowed)) {
    path_.push_back(*found);
    return true;
  }
  // With one leaf, nothing else could have a turn and make the search come here again.
  if (order_.queues_.size() > 2) {
    queue.spent |= allowed;
    order_.spent_leaves_.push_back(id);
    order_.touch(id);
  }
  return false;
}

std::optional<OrderKey> TurnSearch::search_started_idle(QueueId id, const ShapeSet& allowed) {
  const QueueAccount& leaf = ledger_.queue(id);
  std::optional<OrderKey> found;
  if (!leaf.limits_jobs && leaf.total(&PartitionAccount::masters)[kSlotKind] == 0) return found;
  const auto ask = [&](const Entry& job) {
    if (job.key.tier == kStartedIdleTier && search_job(job.key.who, allowed)) {
      found = job.key;
    }
    return found || job.key.tier > kStartedIdleTier;
  };
  order_.queues_[raw(id)].lanes[0].walk(Order::kEnterAll, [&](const Entry& user) {
    order_.members_[ledger_.jobs[user.key.who].member].jobs.walk(Order::kEnterAll, ask);
    return found.has_value();
  });
  return found;
}

// A user's entry has the key of their first job, so no later user can beat a job that is before it.
std::optional<OrderKey> TurnSearch::search_members(QueueId id, const ShapeSet& allowed) {
  std::optional<OrderKey> best;
  Turn best_turn;
  // Returns whether the user's later jobs need no look.
  const auto ask = [&](const Entry& job) {
    const MemberSlot member = ledger_.jobs[job.key.who].member;
    const ShapeSet its = allowed & ~order_.members_[member].barred;
    if (!may_have(id, its, job.waiting)) return false;
    const OrderKey key = key_in_leaf(ledger_, ledger_.members[member], job.key);
    if (best && *best < key) return true;
    if (!search_job(job.key.who, its)) return false;
    best = key;
    best_turn = turn_;
    return true;
  };
  bool is_first = true;
  bool is_lagging = false;
  order_.queues_[raw(id)].lanes[0].prefetch_items();
  const auto is_worth_a_look = [&](const Summary& part) { return may_have(id, allowed, part); };
  order_.queues_[raw(id)].lanes[0].walk(is_worth_a_look, [&](const Entry& user) {
    if (best && *best < user.key) return true;
    if (!is_worth_a_look(user.waiting)) return false;
    prefetch_job(ledger_, user.key.who);
    prefetch(order_.jobs_[user.key.who]);
    prefetch_member(ledger_, ledger_.jobs[user.key.who].member);
    const Order::Member& member = order_.members_[ledger_.jobs[user.key.who].member];
    prefetch(member);
    member.jobs.walk(
        [&](const Summary& part) { return may_have(id, allowed & ~member.barred, part); },
        [&](const Entry& job) {
          if (is_worth_a_look(job.waiting) && std::exchange(is_first, false)) {
            const Entry* const lagging = find_lagging(id, job);
            is_lagging = lagging != nullptr && ask(*lagging);
          }
          return is_lagging || ask(job);
        });
    return is_lagging;
  });
  turn_ = best_turn;
  return best;
}

bool TurnSearch::search_job(JobSlot slot, const ShapeSet& allowed) {
  Order::JobPlace& place = order_.jobs_[slot];
  const JobAccount& job = ledger_.jobs[slot];
  if (place.declined_in == order_.pass_) {
    if (++place.times_passed == kMostTimesPassed && ledger_.cluster.at(job.queue).rules.backfill) {
      order_.touch(slot);
      place.declined_in = order_.pass_;
      order_.jobs_aside_.push_back(slot);
    }
    return false;
  }
  bool left_out = false;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const std::optional<ShapeClass> member = job.groups[group].shape_class;
    if (!member || ruled_out_.for_all[*member]) continue;
    turn_ = {.job = slot, .group = group};
    if (!allowed[*member]) {
      left_out = true;
    } else if (judge_(turn_)) {
      return true;
    }
  }
  if (!left_out) {
    place.declined_in = order_.pass_;
    place.times_passed = 0;
  }
  return false;
}

}  // namespace heddle

#include "core/sched/order/usage.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <span>

#include "core/sched/order/shares.h"

namespace heddle {
namespace {

// With more queues and users than these, samples are a millisecond apart for each few of them.
constexpr std::size_t kFewAccounts = 64;
constexpr std::size_t kAccountsPerMillisecond = 4;
// A record is forgotten after so many half-lives without a job.
constexpr int kHalfLivesKept = 20;

// A queue that waits is due at least this much of what its own weight alone would give it. Under
// demand weights the others could otherwise keep it waiting as long as they liked, by asking for
// more.
constexpr double kLeastOfPlainShare = 0.125;

// A sibling that has had this much more of its due than another counts as using one more task.
constexpr double kGapForATask = 0.05;
constexpr double kMostTasksOfHandicap = 4;
// Just under a whole task, so that equal tasks still come to the present shares.
constexpr double kShortOfATask = 1e-3;
// Sums and ratios are compared in such steps, so that rounding breaks no tie.
constexpr double kSumStep = 1e-6;
constexpr double kRatioStep = 1e-5;

double in_steps(double amount, double step) {
  const double steps = std::round(1 / step);
  return std::round(amount * steps) / steps;
}

struct Sibling {
  Balance* balance = nullptr;
  double task_size = 0;
};

// Handicaps waiting siblings by how far each is ahead of the next. Only the gaps count, so one that
// can never reach its due does not hide the differences among the rest. The unit is the largest
// task: large ones take turns, and where all are small, catching up moves no more than a few.
void handicap(std::span<Sibling> siblings) {
  if (siblings.size() < 2) return;
  const auto [least, largest] = std::ranges::minmax(siblings, {}, &Sibling::task_size);
  if (largest.task_size <= 0) return;
  const double most =
      (largest.task_size / std::max(least.task_size, largest.task_size / kMostTasksOfHandicap)) -
      kShortOfATask;
  std::ranges::sort(siblings, {}, [](const Sibling& each) { return each.balance->ratio; });
  double tasks = 0;
  for (std::size_t at = 1; at < siblings.size(); ++at) {
    const double gap = siblings[at].balance->ratio - siblings[at - 1].balance->ratio;
    siblings[at].balance->handicap = tasks += std::min(gap / kGapForATask, most);
  }
  for (const Sibling& each : siblings) {
    each.balance->handicap *= largest.task_size * most / std::max(tasks, most);
  }
}

struct Sums {
  double use = 0;
  double share = 0;
  double level = 0;  // The most that a waiting sibling's share is for its weight.
};

double size_of(const Ledger& ledger, const Room& room) { return ledger.dominant(room).second; }

void raise_least_shares(Ledger& ledger, const std::vector<QueueId>& active) {
  std::vector<double> weights(ledger.queues.size());
  for (const QueueId id : active | std::views::drop(1)) {
    weights[raw(ledger.cluster.at(id).parent)] += ledger.cluster.at(id).weight;
  }
  for (const QueueId id : active | std::views::drop(1)) {
    const QueueSpec& spec = ledger.cluster.at(id);
    QueueAccount& queue = ledger.queue(id);
    if (spec.weight == 0) continue;
    const double least = kLeastOfPlainShare * spec.weight / weights[raw(spec.parent)] *
                         std::ranges::max(ledger.queue(spec.parent).share);
    if (std::ranges::max(queue.share) >= least) continue;
    Room demand = queue.used + queue.pending;
    demand.lower_to(queue.ceiling);
    for (Kind kind = 0; kind < kKinds; ++kind) {
      queue.share[kind] = std::min(least, ledger.part_of_cluster(demand, kind));
    }
  }
}

// A leaf's demand is taken as one shape for each appetite, which is far cheaper than a look at each
// job.
void estimate_shares(Ledger& ledger, const std::vector<QueueId>& active) {
  const auto demand_of = [&](QueueId id) {
    return ledger.queue(id).used + ledger.queue(id).pending;
  };
  const auto is_leaf = [&](QueueId id) { return ledger.cluster.at(id).is_leaf; };
  if (ledger.queue(kRootQueue).pending == Room{} || std::ranges::count_if(active, is_leaf) < 2) {
    for (const QueueId id : active) {
      Room share = demand_of(id);
      share.lower_to(ledger.queue(id).ceiling);
      ledger.queue(id).share = to_parts(ledger, share);
    }
    return;
  }
  std::vector<Contender> contenders;
  contenders.reserve(2 * active.size());
  for (const QueueId id : active) {
    contenders.push_back(contender_of(ledger, id, demand_of(id)));
    contenders.back().parent = static_cast<std::size_t>(
        std::ranges::lower_bound(active, ledger.cluster.at(id).parent) - active.begin());
  }
  for (std::size_t at = 0; at < active.size(); ++at) {
    if (!is_leaf(active[at])) continue;
    const QueueAccount& leaf = ledger.queue(active[at]);
    const Room for_cores = demand_of(active[at]) - leaf.demand_for_memory - leaf.demand_for_named;
    for (const Room& demand : {leaf.demand_for_memory, for_cores, leaf.demand_for_named}) {
      if (demand != Room{})
        contenders.push_back({.parent = at, .demand = to_parts(ledger, demand)});
    }
  }
  const std::vector<Parts> shares = fill(std::move(contenders));
  for (std::size_t at = 0; at < active.size(); ++at) {
    ledger.queue(active[at]).share = shares[at];
  }
  raise_least_shares(ledger, active);
}

double weight_of(const Ledger& ledger, QueueId id) {
  const QueueAccount& queue = ledger.queue(id);
  return ledger.cluster.at(id).weight == 0
             ? 0
             : standing_of(ledger, id, queue.used + queue.pending).weight;
}

// 0 unless it waits, and has its share by its weight.
double level_of(const Ledger& ledger, QueueId id) {
  const QueueAccount& queue = ledger.queue(id);
  const double share = std::ranges::max(queue.share);
  if (queue.pending == Room{} || share <= size_of(ledger, queue.guarantee) + kSumStep) return 0;
  const double weight = weight_of(ledger, id);
  return weight > 0 ? share / weight : 0;
}

// A queue that waits although its share covers all its demand is held up by something that shares
// know nothing of, such as a label or a user_max. A longer backlog must not win there.
double share_for_due(const Ledger& ledger, QueueId id, double level) {
  const QueueAccount& queue = ledger.queue(id);
  const double share = std::ranges::max(queue.share);
  if (queue.pending == Room{} || share < size_of(ledger, queue.used + queue.pending) - kSumStep) {
    return share;
  }
  return std::max(share, std::min(level * weight_of(ledger, id), size_of(ledger, queue.ceiling)));
}

// Calls `visit` with the slots of each leaf's users.
void for_each_leaf(const Ledger& ledger, const auto& visit) {
  std::vector<MemberSlot> slots;
  for (auto at = ledger.member_slots.begin(); at != ledger.member_slots.end();) {
    const QueueId leaf = at->first.first;
    slots.clear();
    for (; at != ledger.member_slots.end() && at->first.first == leaf; ++at) {
      slots.push_back(at->second);
    }
    visit(leaf, slots);
  }
}

}  // namespace

PastUse PastUse::as_of(Time now) const {
  if (now <= at) return *this;
  const double life_s = to_seconds(half_life) / std::numbers::ln2;
  const double faded = -std::expm1(-to_seconds(now - at) / life_s);
  PastUse later = *this;
  later.used += ((use_rate * life_s) - used) * faded;
  later.due += ((due_rate * life_s) - due) * faded;
  later.at = now;
  return later;
}

UsageMemory::Record UsageMemory::record_of(const PastUseKey& key) {
  const auto [known, is_new] = by_key_.try_emplace(key);
  if (is_new) {
    known->second = records_.allocate();
    records_[known->second] = {.at = sampled_at_.value_or(Time{})};
  }
  return known->second;
}

Balance UsageMemory::bring_up_to_date(Record record, Duration half_life) {
  PastUse& past = records_[record] = records_[record].as_of(sampled_at_.value_or(Time{}));
  past.half_life = half_life;
  return {.used = in_steps(past.used, kSumStep),
          .lead = in_steps(past.used - past.due, kSumStep),
          .ratio = in_steps((past.used + kSumStep) / (past.due + kSumStep), kRatioStep)};
}

void UsageMemory::recall(Ledger& ledger, MemberSlot slot) {
  MemberAccount& member = ledger.members[slot];
  const QueueSpec& leaf = ledger.cluster.at(member.queue);
  of_members_.resize(ledger.members.size());
  of_members_[slot] = record_of({leaf.path, member.name});
  member.balance = bring_up_to_date(of_members_[slot], leaf.rules.usage_half_life);
}

void UsageMemory::note_vacancy(QueueId id) {
  if (raw(id) < of_queues_.size()) of_queues_[raw(id)] = kNoRecord;
}

UsageMemory::Moved UsageMemory::begin_round(Ledger& ledger, Time now) {
  const std::size_t accounts = ledger.queues.size() + ledger.member_slots.size();
  if (accounts > kFewAccounts && sampled_at_ && now >= *sampled_at_) {
    due_at_ = *sampled_at_ + Duration(accounts / kAccountsPerMillisecond);
    if (now < *due_at_) return {};
  }
  due_at_.reset();
  sampled_at_ = now;
  is_sampling_ = true;
  for (const Record record : growing_) {
    PastUse& past = records_[record] = records_[record].as_of(now);
    past.use_rate = past.due_rate = 0;
  }
  growing_.clear();
  find_active(ledger);
  estimate_shares(ledger, active_);
  Moved moved;
  balance_queues(ledger, moved);
  balance_members(ledger, moved);
  if (by_key_.size() > 2 * std::max(kept_, kFewAccounts)) forget_faded();
  return moved;
}

void UsageMemory::find_active(Ledger& ledger) {
  of_queues_.resize(ledger.queues.size(), kNoRecord);
  active_.clear();
  for (std::uint32_t id = 0; id < ledger.queues.size(); ++id) {
    if (ledger.queues[id].jobs == 0) {
      of_queues_[id] = kNoRecord;
      ledger.queues[id].share = {};
      continue;
    }
    active_.push_back(QueueId{id});
    if (of_queues_[id] == kNoRecord) {
      of_queues_[id] = record_of({ledger.cluster.queues[id].path, {}});
    }
  }
}

void UsageMemory::balance_queues(Ledger& ledger, Moved& moved) {
  std::vector<Balance> before;
  before.reserve(active_.size());
  std::vector<QueueId> waiting;
  for (const QueueId id : active_) {
    const QueueSpec& spec = ledger.cluster.at(id);
    QueueAccount& queue = ledger.queue(id);
    before.push_back(std::exchange(
        queue.balance, bring_up_to_date(of_queues_[raw(id)], spec.rules.usage_half_life)));
    if (!spec.is_leaf) queue.task_size = 0;
    if (id != kRootQueue && queue.pending != Room{}) waiting.push_back(id);
  }
  // Children come before their parent, whose largest task is theirs.
  const auto parent_of = [&](QueueId id) { return ledger.cluster.at(id).parent; };
  std::ranges::stable_sort(waiting, std::greater{}, parent_of);
  std::vector<Sibling> siblings;
  for (auto at = waiting.begin(); at != waiting.end();) {
    const QueueId parent = parent_of(*at);
    double& largest = ledger.queue(parent).task_size;
    for (siblings.clear(); at != waiting.end() && parent_of(*at) == parent; ++at) {
      QueueAccount& queue = ledger.queue(*at);
      largest = std::max(largest, queue.task_size);
      if (std::ranges::max(queue.share) < kSumStep * kSumStep) continue;
      siblings.push_back({.balance = &queue.balance, .task_size = queue.task_size});
    }
    handicap(siblings);
  }
  for (std::size_t at = 1; at < active_.size(); ++at) {
    const Balance& balance = ledger.queue(active_[at]).balance;
    if (balance.handicap != before[at].handicap || balance.is_ahead() != before[at].is_ahead() ||
        ledger.cluster.at(parent_of(active_[at])).rules.share_by == ShareBy::kHistory) {
      moved.queues.push_back(active_[at]);
    }
  }
}

void UsageMemory::balance_members(Ledger& ledger, Moved& moved) {
  std::vector<Sibling> siblings;
  for_each_leaf(ledger, [&](QueueId leaf, const std::vector<MemberSlot>& slots) {
    const QueueRules& rules = ledger.cluster.at(leaf).rules;
    siblings.clear();
    for (const MemberSlot slot : slots) {
      MemberAccount& member = ledger.members[slot];
      member.balance = bring_up_to_date(of_members_[slot], rules.usage_half_life);
      if (member.waiting_jobs == 0 || rules.policy != Policy::kFair || slots.size() == 1) continue;
      moved.members.push_back(slot);
      siblings.push_back({.balance = &member.balance, .task_size = member.task_size});
    }
    if (rules.share_among == ShareAmong::kUsers) handicap(siblings);
  });
}

void UsageMemory::set_rates(Record record, double use, double due) {
  if (use == 0 && due == 0) return;
  records_[record].use_rate = use;
  records_[record].due_rate = due;
  growing_.push_back(record);
}

void UsageMemory::end_round(const Ledger& ledger) {
  if (!std::exchange(is_sampling_, false)) return;
  std::vector<Sums> of_children(ledger.queues.size());
  for (const QueueId id : active_ | std::views::drop(1)) {
    Sums& sums = of_children[raw(ledger.cluster.at(id).parent)];
    sums.use += size_of(ledger, ledger.queue(id).used);
    sums.share += std::ranges::max(ledger.queue(id).share);
    sums.level = std::max(sums.level, level_of(ledger, id));
  }
  for (const QueueId id : active_) {
    const Sums& all = of_children[raw(ledger.cluster.at(id).parent)];
    const double use = size_of(ledger, ledger.queue(id).used);
    if (id == kRootQueue || all.share == 0) {
      set_rates(of_queues_[raw(id)], use, use);
      continue;
    }
    set_rates(of_queues_[raw(id)], use, all.use * share_for_due(ledger, id, all.level) / all.share);
  }
  set_members_rates(ledger);
}

// A user who has less than an equal part and waits for nothing has their due.
void UsageMemory::set_members_rates(const Ledger& ledger) {
  for_each_leaf(ledger, [&](QueueId /*leaf*/, const std::vector<MemberSlot>& slots) {
    Sums all;
    for (const MemberSlot slot : slots) {
      all.use += size_of(ledger, ledger.members[slot].used);
      all.share += ledger.members[slot].weight;
    }
    const auto is_content = [&](const MemberAccount& member) {
      return member.waiting_jobs == 0 &&
             size_of(ledger, member.used) * all.share <= all.use * member.weight;
    };
    Sums rest;
    for (const MemberSlot slot : slots) {
      if (is_content(ledger.members[slot])) continue;
      rest.use += size_of(ledger, ledger.members[slot].used);
      rest.share += ledger.members[slot].weight;
    }
    for (const MemberSlot slot : slots) {
      const MemberAccount& member = ledger.members[slot];
      const double use = size_of(ledger, member.used);
      set_rates(of_members_[slot], use,
                is_content(member) ? use : rest.use * member.weight / rest.share);
    }
  });
}

// Every record that an account points to has just been brought up to date.
void UsageMemory::forget_faded() {
  std::erase_if(by_key_, [&](const auto& entry) {
    const PastUse& past = records_[entry.second];
    const bool is_blank = past.used == 0 && past.due == 0 && past.at < *sampled_at_;
    if (!is_blank && (*sampled_at_ - past.at) / kHalfLivesKept < past.half_life) return false;
    records_.free(entry.second);
    return true;
  });
  kept_ = by_key_.size();
}

std::map<PastUseKey, PastUse> UsageMemory::records(Time now) const {
  std::map<PastUseKey, PastUse> all;
  for (const auto& [key, record] : by_key_) all.emplace(key, records_[record].as_of(now));
  return all;
}

PastUse UsageMemory::of(const PastUseKey& key, Time now) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? PastUse{.at = now} : records_[found->second].as_of(now);
}

void UsageMemory::restore(const PastUseKey& key, const PastUse& past) {
  records_[record_of(key)] = {
      .used = past.used, .due = past.due, .at = past.at, .half_life = past.half_life};
}

UsageMemory UsageMemory::detached() const {
  UsageMemory other = *this;
  other.of_queues_.clear();
  other.of_members_.clear();
  return other;
}

}  // namespace heddle

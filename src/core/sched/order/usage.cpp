#include "core/sched/order/usage.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <span>

namespace heddle {
namespace {

// With more queues and users than these, samples are a millisecond apart for each few of them.
constexpr std::size_t kFewAccounts = 64;
constexpr std::size_t kAccountsPerMillisecond = 4;
// A record is forgotten after so many half-lives without a job.
constexpr int kHalfLivesKept = 20;

// A sibling that has had this much more of its due than another counts as using one more task.
constexpr double kGapForATask = 0.05;
constexpr double kMostTasksOfHandicap = 4;
// Just under a whole task, so that equal tasks still come to the present shares.
constexpr double kShortOfATask = 1e-3;
// Sums and ratios are compared in such steps, so that rounding breaks no tie.
constexpr double kSumStep = 1e-6;
constexpr double kRatioStep = 1e-5;

constexpr std::array kEachAppetite{Appetite::kForMemory, Appetite::kForCores, Appetite::kForNamed};

// Those that have records of their own.
std::span<const Appetite> appetites_apart(bool is_mixed) {
  return is_mixed ? std::span<const Appetite>(kEachAppetite) : std::span<const Appetite>();
}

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

void handicap_children(Ledger& ledger, Partition partition, QueueId parent,
                       std::span<const QueueId> waiting, bool is_mixed) {
  const auto account_of = [&](QueueId id) -> PartitionAccount& {
    return ledger.queue(id).in(partition);
  };
  double& largest = account_of(parent).task_size;
  for (const QueueId id : waiting) largest = std::max(largest, account_of(id).task_size);
  std::vector<Sibling> siblings;
  for (const Appetite appetite : std::span(kEachAppetite).first(is_mixed ? kAppetites : 1)) {
    siblings.clear();
    for (const QueueId id : waiting) {
      PartitionAccount& queue = account_of(id);
      const double own = queue.task_sizes[raw(appetite)];
      double& of_parent = account_of(parent).task_sizes[raw(appetite)];
      of_parent = std::max(of_parent, own);
      if (std::ranges::max(queue.share) < kSumStep * kSumStep) continue;
      siblings.push_back({.balance = &queue.balances[raw(appetite)],
                          .task_size = is_mixed && own > 0 ? own : queue.task_size});
    }
    handicap(siblings);
  }
  if (is_mixed) return;
  for (const QueueId id : waiting) account_of(id).balances.fill(account_of(id).balances[0]);
}

struct Sums {
  double use = 0;
  double share = 0;
};

double size_of(const Ledger& ledger, const Room& room) { return ledger.dominant(room).second; }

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

UsageMemory::Record UsageMemory::record_of(const PastUseKey& key, const std::string& label) {
  const auto [known, is_new] = by_key_.try_emplace({key, label});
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
  if (raw(id) < of_queues_.size()) of_queues_[raw(id)] = {};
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
  while (shares_.size() < ledger.count_partitions()) {
    shares_.emplace_back(static_cast<Partition>(shares_.size()));
  }
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    shares_[partition].estimate(ledger, active_);
  }
  is_mixed_ = has_several_appetites(ledger, active_);
  if (is_mixed_) find_records_by_appetite(ledger);
  Moved moved;
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    balance_queues(ledger, partition, moved);
  }
  balance_members(ledger, moved);
  if (by_key_.size() > 2 * std::max(kept_, kFewAccounts)) forget_faded();
  return moved;
}

void UsageMemory::find_active(Ledger& ledger) {
  of_queues_.resize(ledger.queues.size());
  active_.clear();
  for (std::uint32_t id = 0; id < ledger.queues.size(); ++id) {
    if (ledger.queues[id].jobs == 0) {
      of_queues_[id].overall.clear();
      of_queues_[id].by_appetite.reset();
      for (PartitionAccount& each : ledger.queues[id].partitions) each.share = {};
      continue;
    }
    active_.push_back(QueueId{id});
    for (auto& overall = of_queues_[id].overall; overall.size() < ledger.count_partitions();) {
      overall.push_back(record_of({ledger.cluster.queues[id].path, {}},
                                  ledger.label_of(static_cast<Partition>(overall.size()))));
    }
  }
}

// A new one starts from the queue's overall record if that is mostly of the same resource, and is
// otherwise even with its siblings.
void UsageMemory::find_records_by_appetite(const Ledger& ledger) {
  for (const QueueId id : active_) {
    QueueRecords& own = of_queues_[raw(id)];
    if (own.by_appetite) continue;
    const auto [known, is_new] = by_appetite_.try_emplace(ledger.cluster.at(id).path);
    const Parts& share = ledger.queue(id).in(kDefaultPartition).share;
    const Record overall = own.overall[kDefaultPartition];
    for (const Appetite appetite : std::span(kEachAppetite).first(is_new ? kAppetites : 0)) {
      const Record record = known->second[raw(appetite)] = records_.allocate();
      const bool is_most = largest_part(share, appetite) == std::ranges::max(share);
      records_[record] = is_most ? records_[overall] : PastUse{.at = records_[overall].at};
    }
    own.by_appetite = known->second;
  }
}

UsageMemory::Record UsageMemory::record_for(QueueId id, Appetite appetite) const {
  return of_queues_[raw(id)].by_appetite.value()[raw(appetite)];
}

void UsageMemory::balance_queues(Ledger& ledger, Partition partition, Moved& moved) {
  std::vector<Balances> before;
  before.reserve(active_.size());
  std::vector<QueueId> waiting;
  for (const QueueId id : active_) {
    const QueueSpec& spec = ledger.cluster.at(id);
    PartitionAccount& queue = ledger.queue(id).in(partition);
    before.push_back(queue.balances);
    const Balance overall =
        bring_up_to_date(of_queues_[raw(id)].overall[partition], spec.rules.usage_half_life);
    queue.balances.fill(overall);
    for (const Appetite appetite : appetites_apart(is_mixed_in(partition))) {
      const Balance own = bring_up_to_date(record_for(id, appetite), spec.rules.usage_half_life);
      // One that wants no GPU still competes with the tasks that do, for cores and memory.
      if (largest_part(queue.share, appetite) > 0) queue.balances[raw(appetite)] = own;
    }
    if (!spec.is_leaf) queue.task_sizes.fill(queue.task_size = 0);
    if (id != kRootQueue && queue.pending != Room{}) waiting.push_back(id);
  }
  // Children come before their parent, whose largest task is theirs.
  const auto parent_of = [&](QueueId id) { return ledger.cluster.at(id).parent; };
  std::ranges::stable_sort(waiting, std::greater{}, parent_of);
  for (auto first = waiting.begin(); first != waiting.end();) {
    const QueueId parent = parent_of(*first);
    const auto last =
        std::find_if(first, waiting.end(), [&](QueueId id) { return parent_of(id) != parent; });
    handicap_children(ledger, partition, parent, {first, last}, is_mixed_in(partition));
    first = last;
  }
  const auto stands_alike = [](const Balance& one, const Balance& other) {
    return one.handicap == other.handicap && one.is_ahead() == other.is_ahead();
  };
  for (std::size_t at = 1; at < active_.size(); ++at) {
    if (!std::ranges::equal(ledger.queue(active_[at]).in(partition).balances, before[at],
                            stands_alike) ||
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
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    shares_[partition].note_use(ledger, active_);
    const std::vector<UseRates> rates = find_use_rates(ledger, active_, partition, std::nullopt);
    for (std::size_t at = 0; at < active_.size(); ++at) {
      set_rates(of_queues_[raw(active_[at])].overall[partition], rates[at].use, rates[at].due);
    }
  }
  for (const Appetite appetite : appetites_apart(is_mixed_)) {
    const std::vector<UseRates> rates =
        find_use_rates(ledger, active_, kDefaultPartition, appetite);
    for (std::size_t at = 0; at < active_.size(); ++at) {
      set_rates(record_for(active_[at], appetite), rates[at].use, rates[at].due);
    }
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
  std::erase_if(by_appetite_, [&](const auto& entry) {
    if (by_key_.contains({{entry.first, {}}, {}})) return false;
    for (const Record record : entry.second) records_.free(record);
    return true;
  });
  kept_ = by_key_.size();
}

std::map<PastUseKey, PastUse> UsageMemory::records(Time now) const {
  std::map<PastUseKey, PastUse> all;
  visit([&](const PastUseKey& key, const PastUse& past) { all.emplace(key, past.as_of(now)); });
  return all;
}

PastUse UsageMemory::of(const PastUseKey& key, Time now) const {
  const auto found = by_key_.find({key, {}});
  return found == by_key_.end() ? PastUse{.at = now} : records_[found->second].as_of(now);
}

PastUse UsageMemory::of_queue(const std::string& path, Appetite appetite, Time now) const {
  const auto found = by_appetite_.find(path);
  if (!is_mixed_ || found == by_appetite_.end()) return of({path, {}}, now);
  return records_[found->second[raw(appetite)]].as_of(now);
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

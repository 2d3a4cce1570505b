#include "core/sched/order/order.h"

#include <algorithm>
#include <ranges>

#include "core/sched/ledger/prefetching.h"

namespace heddle {
namespace {

// Finding a leaf's eldest looks past no more jobs than these.
constexpr int kMostUnseated = 64;

// Each step of a search looks at them all.
constexpr std::size_t kMostLongBars = 16;

Kind lane_of(const Ledger& ledger, const Turn& turn) {
  const ShapeClass member = ledger.jobs[turn.job].groups[turn.group].shape_class.value();
  Kind lane = 0;
  while (!ledger.shapes.in_lane(lane)[member]) ++lane;
  return lane;
}

// The classes of which a task would take the queue past its guarantee.
ShapeSet past_guarantee(const Ledger& ledger, const QueueAccount& queue, Partition partition) {
  const Room& guarantee = queue.in(partition).guarantee;
  const Room left = guarantee - queue.in(partition).used;
  ShapeSet past;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (guarantee[kind] > 0) past |= ledger.shapes.needing_more_than(kind, left[kind]);
  }
  return past;
}

}  // namespace

Order::Entry Order::entry_of(const OrderKey& key, double weight, Summary waiting) {
  waiting.tier = key.tier;
  waiting.use = key.level * weight;
  waiting.weight = waiting.heaviest_weight = weight;
  waiting.heaviest = key.who;
  Entry entry{.key = key, .waiting = waiting};
  entry.key.oldest = waiting.oldest;
  return entry;
}

[[gnu::always_inline]] inline void Order::Summary::add(const Summary& other) {
  shapes |= other.shapes;
  within_share |= other.within_share;
  shortest = std::min(shortest, other.shortest);
  oldest = std::min(oldest, other.oldest);
  if (other.tier > tier) return;
  if (other.tier < tier) {
    tier = other.tier;
    use = weight = heaviest_weight = 0;
  }
  use += other.use;
  weight += other.weight;
  if (other.heaviest_weight > heaviest_weight) {
    heaviest_weight = other.heaviest_weight;
    heaviest = other.heaviest;
  }
}

// Most starts and ends change nothing but a use.
bool Order::Summary::exchange(const Summary& before, const Summary& after) {
  const auto all_but_use = [](const Summary& one) {
    return std::tie(one.shapes, one.within_share, one.shortest, one.oldest, one.tier, one.weight,
                    one.heaviest_weight, one.heaviest);
  };
  if (all_but_use(before) != all_but_use(after)) return false;
  if (after.tier != tier || after.weight == 0) return true;
  // Of several that are heaviest, the first in line is the one that is named.
  if (after.heaviest_weight == heaviest_weight &&
      (after.heaviest == heaviest || after.use < before.use)) {
    return false;
  }
  use += after.use - before.use;
  return true;
}

Order::Order(const Ledger& ledger) {
  queues_.reserve(ledger.queues.size());
  for (std::uint32_t id = 0; id < ledger.queues.size(); ++id) add(ledger, QueueId{id});
}

void Order::touch(JobSlot job) {
  if (job >= jobs_.size()) jobs_.resize(job + 1);
  jobs_[job].declined_in = 0;
  stale_jobs_.add(job);
}

void Order::touch_member(MemberSlot member) {
  if (member >= members_.size()) members_.resize(member + 1);
  stale_members_.add(member);
}

void Order::touch(QueueId queue) { stale_queues_[depths_[raw(queue)]].add(queue); }

void Order::remove(const Ledger& ledger, JobSlot job) {
  const QueueId leaf = ledger.jobs[job].queue;
  const MemberSlot member = ledger.jobs[job].member;
  touch_member(member);
  uncap(member);
  members_[member].jobs.erase(jobs_[job].handle);
  // The user's slot may pass to another before the next settle().
  queues_[raw(leaf)].lanes[0].erase(members_[member].handle);
  set_age(leaf, jobs_[job], std::nullopt);
  touch(leaf);
}

void Order::add(const Ledger& ledger, QueueId id) {
  if (raw(id) >= queues_.size()) {
    queues_.resize(raw(id) + 1);
    depths_.resize(queues_.size());
  }
  const Kind lanes = std::max(kKinds, ledger.count_lanes());
  queues_[raw(id)].places.resize(lanes);
  queues_[raw(id)].lanes.resize(ledger.cluster.at(id).is_leaf ? 1 : lanes);
  const std::size_t levels = ledger.queue(id).lineage.size();
  depths_[raw(id)] = static_cast<std::uint32_t>(levels - 1);
  if (levels > stale_queues_.size()) stale_queues_.resize(levels);
}

void Order::remove(const Ledger& ledger, QueueId id) {
  Queue& queue = queues_[raw(id)];
  const QueueId parent = ledger.cluster.at(id).parent;
  for (Kind lane = 0; lane < queue.places.size(); ++lane) {
    queues_[raw(parent)].lanes[lane].erase(queue.places[lane].plain);
    queues_[raw(parent)].lanes[lane].erase(queue.places[lane].guaranteed);
  }
  queue = {};
  barring_.erase(id);
  touch(parent);
}

void Order::bar(QueueId queue, const ShapeSet& classes) {
  queues_[raw(queue)].barred |= classes;
  barring_.insert(queue);
  touch(queue);
}

void Order::bar_if_long(QueueId queue, const ShapeSet& classes, Duration longest) {
  const auto same = std::ranges::find_if(
      long_bars_, [&](const LongBar& bar) { return bar.queue == queue && bar.longest == longest; });
  if (same != long_bars_.end()) {
    same->classes |= classes;
  } else if (long_bars_.size() < kMostLongBars) {
    long_bars_.push_back({.queue = queue, .classes = classes, .longest = longest});
  }
}

void Order::bar_member(MemberSlot member, ShapeClass stopped) {
  if (members_[member].barred.none() || members_[member].is_capped) {
    barred_members_.push_back(member);
  }
  members_[member].barred.set(stopped);
  touch_member(member);
}

void Order::cap_member(MemberSlot member, ShapeClass stopped) {
  caps_[member].set(stopped);
  members_[member].is_capped = true;
  members_[member].barred.set(stopped);
  touch_member(member);
}

void Order::uncap(MemberSlot member) {
  if (!std::exchange(members_[member].is_capped, false)) return;
  members_[member].barred &= ~caps_.extract(member).mapped();
}

void Order::mark_past_share(QueueId leaf, const ShapeSet& classes) {
  queues_[raw(leaf)].past_share |= classes;
  barring_.insert(leaf);
  touch(leaf);
}

void Order::unmark_all() {
  for (const QueueId id : barring_) {
    if (std::exchange(queues_[raw(id)].past_share, {}).any()) touch(id);
  }
}

void Order::unbar(const Ledger& ledger, QueueId leaf) {
  long_bars_.clear();
  if (barring_.empty()) return;
  for (const QueueId above : ledger.queue(leaf).lineage) {
    Queue& queue = queues_[raw(above)];
    if ((std::exchange(queue.barred, {}) | std::exchange(queue.past_share, {})).none()) continue;
    barring_.erase(above);
    touch(above);
  }
}

void Order::end_pass(Ledger& ledger) {
  ++pass_;
  long_bars_.clear();
  for (const MemberSlot member : barred_members_) {
    members_[member].barred = members_[member].is_capped ? caps_.at(member) : ShapeSet();
    touch_member(member);
  }
  barred_members_.clear();
  for (const JobSlot job : jobs_aside_) touch(job);
  jobs_aside_.clear();
  for (const QueueId leaf : spent_leaves_) {
    queues_[raw(leaf)].spent.reset();
    touch(leaf);
  }
  spent_leaves_.clear();
  settle(ledger);
}

void Order::settle(Ledger& ledger) {
  const ShapeSet changed = ledger.shapes.take_changed();
  const bool has_new_limits =
      std::exchange(limit_changes_, ledger.limit_changes) != ledger.limit_changes;
  for (auto at = has_new_limits || changed.any() ? caps_.begin() : caps_.end();
       at != caps_.end();) {
    const auto& [member, classes] = *at++;
    if (!has_new_limits && (classes & changed).none()) continue;
    touch_member(member);
    uncap(member);
  }
  if (changed.any()) {
    for (const QueueId id : barring_) {
      Queue& queue = queues_[raw(id)];
      if (((queue.barred | queue.past_share) & changed).any()) touch(id);
      queue.barred &= ~changed;
      queue.past_share &= ~changed;
    }
    for (LongBar& bar : long_bars_) bar.classes &= ~changed;
    for (const MemberSlot member : barred_members_) {
      members_[member].barred &= ~changed;
      touch_member(member);
    }
  }
  relist_stale(ledger);
}

// From the jobs up, since each change is one to the entry above too.
void Order::relist_stale(const Ledger& ledger) {
  for_each_ahead(
      stale_jobs_.ids(),
      [&](JobSlot slot) {
        if (ledger.jobs[slot].job) relist_job(ledger, slot);
      },
      [&](JobSlot slot) {
        prefetch_job(ledger, slot);
        prefetch(jobs_[slot]);
      },
      [&](JobSlot slot) {
        const JobAccount& job = ledger.jobs[slot];
        if (!job.job || job.member >= members_.size()) return;
        prefetch(job.job->id);
        prefetch(job.job->spec.time_limit);
        prefetch(members_[job.member]);
        prefetch(queues_[raw(job.queue)].spent);
        prefetch_settings(ledger, job.queue);
      });
  stale_jobs_.clear();
  for_each_ahead(
      stale_members_.ids(),
      [&](MemberSlot slot) {
        if (ledger.members[slot].jobs > 0) relist_member(ledger, slot);
      },
      [&](MemberSlot slot) { prefetch_member(ledger, slot); },
      [&](MemberSlot slot) { prefetch(queues_[raw(ledger.members[slot].queue)]); },
      [&](MemberSlot slot) {
        const MemberAccount& member = ledger.members[slot];
        if (member.jobs > 0) queues_[raw(member.queue)].lanes[0].prefetch_items();
      });
  stale_members_.clear();
  for (std::size_t depth = stale_queues_.size() - 1; depth > 0; --depth) {
    for_each_ahead(
        stale_queues_[depth].ids(), [&](QueueId id) { relist_queue(ledger, id); },
        [&](QueueId id) { prefetch_standing(ledger, id); });
    stale_queues_[depth].clear();
  }
  stale_queues_[0].clear();
}

void Order::prefetch_standing(const Ledger& ledger, QueueId id) const {
  prefetch(queues_[raw(id)]);
  prefetch_queue(ledger, id);
  prefetch_settings(ledger, id);
}

void Order::relist_job(const Ledger& ledger, JobSlot slot) {
  const JobAccount& job = ledger.jobs[slot];
  JobPlace& place = jobs_[slot];
  touch_member(job.member);
  uncap(job.member);
  Line& line = members_[job.member].jobs;
  ShapeSet shapes;
  for (const Request& request : job.groups) {
    if (request.shape_class) shapes.set(*request.shape_class);
  }
  if (shapes.none() || place.declined_in == pass_) line.erase(place.handle);
  if (shapes.none()) {
    set_age(job.queue, place, std::nullopt);
    return;
  }
  const auto [key, weight] = key_of_job(ledger, slot);
  if (!job.groups[0].is_idle) {
    const double age =
        ledger.cluster.at(job.queue).rules.policy == Policy::kFair
            ? to_seconds(job.unserved_since(*job.least_served_group()).time_since_epoch())
            : job.rank;
    set_age(job.queue, place, Age{key.tier, age, key.oldest, slot});
  }
  if (place.declined_in == pass_) return;

  queues_[raw(job.queue)].spent &= ~shapes;
  line.replace(place.handle,
               entry_of(key, weight,
                        {.shapes = shapes,
                         .within_share = shapes,
                         .shortest = job.job->spec.time_limit.value_or(Duration::max()),
                         .oldest = key.oldest}));
}

void Order::set_age(QueueId leaf, JobPlace& place, const std::optional<Age>& age) {
  if (place.age == age) return;
  std::set<Age>& by_age = queues_[raw(leaf)].by_age;
  if (place.age && age) {
    auto node = by_age.extract(*place.age);
    node.value() = *(place.age = age);
    by_age.insert(by_age.end(), std::move(node));
    return;
  }
  if (by_age.empty()) waiting_leaves_.insert(leaf);
  if (place.age) by_age.erase(*place.age);
  if (age) by_age.insert(*age);
  if (by_age.empty()) waiting_leaves_.erase(leaf);
  place.age = age;
}

void Order::relist_member(const Ledger& ledger, MemberSlot slot) {
  const MemberAccount& account = ledger.members[slot];
  Member& member = members_[slot];
  Line& line = queues_[raw(account.queue)].lanes[0];
  touch(account.queue);
  if (member.jobs.empty()) {
    line.erase(member.handle);
    return;
  }
  Entry entry{.key = key_in_leaf(ledger, account, first_of(member.jobs)->key),
              .waiting = member.jobs.summary()};
  entry.waiting.shapes &= ~member.barred;
  line.replace(member.handle, entry);
}

void Order::relist_queue(const Ledger& ledger, QueueId id) {
  if (queues_[raw(id)].lanes.empty()) return;  // It has been removed since it was touched.
  const QueueId parent = ledger.cluster.at(id).parent;
  touch(parent);
  for (Kind lane = 0; lane < ledger.count_lanes(); ++lane) {
    if (lane != kSlotKind) list_in_lane(ledger, id, lane, queues_[raw(parent)].lanes[lane]);
  }
}

void Order::list_in_lane(const Ledger& ledger, QueueId id, Kind lane, Line& line) {
  Queue& queue = queues_[raw(id)];
  Places& places = queue.places[lane];
  const bool is_leaf = queue.lanes.size() == 1;
  const Line& below = queue.lanes[is_leaf ? 0 : lane];
  ShapeSet shapes = below.empty() ? ShapeSet() : below.summary().shapes;
  shapes &= ~(queue.barred | queue.spent);
  if (is_leaf) shapes &= ledger.shapes.in_lane(lane);
  if (shapes.none()) {
    line.erase(places.guaranteed);
    line.erase(places.plain);
    return;
  }
  Summary own = below.summary();
  own.shapes = shapes;
  own.within_share &= ~queue.past_share;

  const std::optional<Entry> guaranteed = guaranteed_entry(ledger, id, lane, own);
  if (guaranteed) {
    line.replace(places.guaranteed, *guaranteed);
  } else {
    line.erase(places.guaranteed);
  }
  if (guaranteed && guaranteed->waiting.shapes == shapes) {
    line.erase(places.plain);
  } else {
    const auto [key, weight] = key_of_queue(ledger, id, lane);
    line.replace(places.plain, entry_of(key, weight, own));
  }
}

// For those of the waiting shapes that the queue's guarantee puts first, if there are any.
std::optional<Order::Entry> Order::guaranteed_entry(const Ledger& ledger, QueueId id, Kind lane,
                                                    const Summary& waiting) {
  const QueueAccount& account = ledger.queue(id);
  const Partition partition = partition_of_lane(lane);
  const unsigned kinds = account.in(partition).guarantee.kinds();
  if (kinds == 0) return std::nullopt;
  const OrderKey key = guaranteed_key_of(ledger, id, lane);
  // A parent with no `min` of its own passes on its children's, for as long as one is below it.
  const bool is_below =
      ledger.min_in(id, partition).empty() ? waiting.tier == kGuaranteedTier : key.level < 1;
  if (!is_below) return std::nullopt;
  Summary within = waiting;
  within.shapes &= ledger.shapes.needing(kinds);
  // A task that is larger than what is left of it would otherwise win every turn.
  if (account.balance_in_lane(lane).is_ahead()) {
    within.shapes &= ~past_guarantee(ledger, account, partition);
  }
  if (within.shapes.none()) return std::nullopt;
  return entry_of(key, 0, within);
}

const Order::Entry* Order::first_of(const Line& line) {
  const Entry* first = nullptr;
  line.walk(kEnterAll, [&](const Entry& entry) {
    first = &entry;
    return true;
  });
  return first;
}

std::vector<JobSlot> Order::jobs_above(const Ledger& ledger, QueueId leaf,
                                       std::int64_t priority) const {
  constexpr std::size_t kFew = 16;
  std::vector<JobSlot> found;
  for (const auto& [tier, rank, id, slot] : queues_[raw(leaf)].by_age) {
    if (tier >= -priority || found.size() == kFew) break;
    if (ledger.jobs[slot].priority > priority) found.push_back(slot);
  }
  return found;
}

std::optional<JobSlot> Order::first_in(QueueId leaf) const {
  const Entry* const first = first_of(queues_[raw(leaf)].lanes[0]);
  return first == nullptr ? std::nullopt : std::optional(first->key.who);
}

// A user's entry has the key of their first job, so no later user can beat a job that is before it.
std::optional<JobSlot> Order::first_in(const Ledger& ledger, QueueId leaf,
                                       Partition partition) const {
  if (ledger.queue(leaf).in(partition).pending == Room{}) return std::nullopt;
  std::optional<OrderKey> best;
  queues_[raw(leaf)].lanes[0].walk(kEnterAll, [&](const Entry& user) {
    if (best && *best < user.key) return true;
    const MemberSlot member = ledger.jobs[user.key.who].member;
    members_[member].jobs.walk(kEnterAll, [&](const Entry& job) {
      if (ledger.jobs[job.key.who].pending_in(partition) == Room{}) return false;
      const OrderKey key = key_in_leaf(ledger, ledger.members[member], job.key);
      if (!best || key < *best) best = key;
      return true;
    });
    return best && best->who == user.key.who;
  });
  return best ? std::optional(best->who) : std::nullopt;
}

std::optional<JobSlot> Order::eldest_in(const Ledger& ledger, QueueId leaf, Time now,
                                        std::optional<MemberSlot> of_user) const {
  int passed = 0;
  for (const auto& [tier, rank, id, slot] : queues_[raw(leaf)].by_age) {
    const JobAccount& job = ledger.jobs[slot];
    if (job.unseated_until <= now && of_user.value_or(job.member) == job.member) return slot;
    const QueueRules& rules = ledger.cluster.at(leaf).rules;
    if (++passed == kMostUnseated || (!rules.backfill && rules.policy != Policy::kFair)) break;
  }
  return std::nullopt;
}

bool Order::is_still_eldest(const Ledger& ledger, JobSlot slot, Time now) const {
  const JobAccount& job = ledger.jobs[slot];
  const std::optional<JobSlot> eldest = eldest_in(ledger, job.queue, now);
  if (!eldest || eldest == slot || job.unseated_until > now) return eldest == slot;
  return ledger.cluster.at(job.queue).rules.policy == Policy::kFair &&
         (job.priority >= ledger.jobs[*eldest].priority ||
          key_of_job(ledger, slot).key.tier <= key_of_job(ledger, *eldest).key.tier);
}

bool Order::precedes(const Ledger& ledger, const Turn& one, const Turn& other) {
  const JobAccount& mine = ledger.jobs[one.job];
  const JobAccount& theirs = ledger.jobs[other.job];
  if (mine.queue == theirs.queue) {
    return key_in_leaf(ledger, ledger.members[mine.member], key_of_job(ledger, one.job).key) <
           key_in_leaf(ledger, ledger.members[theirs.member], key_of_job(ledger, other.job).key);
  }
  const auto [my_side, their_side] =
      std::ranges::mismatch(std::views::reverse(ledger.queue(mine.queue).lineage),
                            std::views::reverse(ledger.queue(theirs.queue).lineage));
  OrderKey first = key_of_queue(ledger, *my_side, lane_of(ledger, one)).key;
  OrderKey second = key_of_queue(ledger, *their_side, lane_of(ledger, other)).key;
  first.who = second.who = 0;
  return first < second;
}

Duration Order::shortest_in(QueueId queue) const {
  Duration shortest = Duration::max();
  for (const Line& line : queues_[raw(queue)].lanes) {
    if (!line.empty()) shortest = std::min(shortest, line.summary().shortest);
  }
  return shortest;
}

}  // namespace heddle

#include "core/sched/order/order.h"

#include <algorithm>

#include "core/sched/order/filling.h"

namespace heddle {
namespace {

constexpr std::int64_t kGuaranteedTier = -1;
// Stepping over a job is far cheaper than taking it out of line and putting it back, but must not
// be repeated for every placement of a large round.
constexpr int kMostTimesPassed = 16;

constexpr auto kEnterAll = [](const auto& /*summary*/) { return true; };

double use_in_lane(const Ledger& ledger, const QueueAccount& queue, Kind lane) {
  const Kind beside = lane == kCoreKind ? kMemoryKind : lane;
  const double use = std::max(ledger.part_of_cluster(queue.used, lane),
                              ledger.part_of_cluster(queue.used, beside));
  return lane < kFirstNamedKind ? use
                                : std::max(use, ledger.dominant(queue.used_with_named).second);
}

// How much of its guarantee the queue uses, in that resource of the lane's of which it uses most.
double part_of_guarantee(const QueueAccount& queue, Kind lane) {
  double most = 0;
  for (const Kind kind : {kMemoryKind, lane == kMemoryKind ? lane : kCoreKind, lane}) {
    if (queue.guarantee[kind] == 0) continue;
    most = std::max(
        most, static_cast<double>(queue.used[kind]) / static_cast<double>(queue.guarantee[kind]));
  }
  return most;
}

}  // namespace

Order::Summary Order::Entry::summary() const {
  return {.shapes = shapes,
          .within_share = within_share,
          .shortest = shortest,
          .oldest = oldest,
          .tier = tier,
          .use = level * weight,
          .weight = weight,
          .heaviest_weight = weight,
          .heaviest = who};
}

void Order::Summary::add(const Summary& other) {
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

void Order::touch(JobSlot job) {
  if (job >= jobs_.size()) jobs_.resize(job + 1);
  jobs_[job].declined_in = 0;
  if (!std::exchange(jobs_[job].is_stale, true)) stale_jobs_.push_back(job);
}

void Order::touch(QueueId queue) {
  if (std::exchange(queues_[raw(queue)].is_stale, true)) return;
  stale_queues_.push_back(queue);
  std::ranges::push_heap(stale_queues_);
}

void Order::remove(const Ledger& ledger, JobSlot job) {
  const QueueId leaf = ledger.jobs[job].queue;
  queues_[raw(leaf)].lanes[0].erase(jobs_[job].handle);
  touch(leaf);
}

void Order::add(QueueId queue) {
  if (raw(queue) >= queues_.size()) queues_.resize(raw(queue) + 1);
}

void Order::remove(const Ledger& ledger, QueueId id) {
  Queue& queue = queues_[raw(id)];
  const QueueId parent = ledger.cluster.at(id).parent;
  for (Kind lane = 0; lane < kKinds; ++lane) {
    queues_[raw(parent)].lanes[lane].erase(queue.places[lane].plain);
    queues_[raw(parent)].lanes[lane].erase(queue.places[lane].guaranteed);
  }
  queue = {.is_stale = queue.is_stale};
  barring_.erase(id);
  touch(parent);
}

void Order::bar(QueueId queue, const ShapeSet& classes) {
  queues_[raw(queue)].barred |= classes;
  barring_.insert(queue);
  touch(queue);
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
  if (barring_.empty()) return;
  for (const QueueId above : ledger.queue(leaf).lineage) {
    Queue& queue = queues_[raw(above)];
    if ((std::exchange(queue.barred, {}) | std::exchange(queue.past_share, {})).none()) continue;
    barring_.erase(above);
    touch(above);
  }
}

void Order::end_round(Ledger& ledger) {
  ++round_;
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
  if (const ShapeSet changed = ledger.shapes.take_changed(); changed.any()) {
    for (const QueueId id : barring_) {
      Queue& queue = queues_[raw(id)];
      if (((queue.barred | queue.past_share) & changed).any()) touch(id);
      queue.barred &= ~changed;
      queue.past_share &= ~changed;
    }
  }
  for (const JobSlot job : stale_jobs_) {
    jobs_[job].is_stale = false;
    if (ledger.jobs[job].job) relist_job(ledger, job);
  }
  stale_jobs_.clear();
  while (!stale_queues_.empty()) {
    std::ranges::pop_heap(stale_queues_);
    const QueueId id = stale_queues_.back();
    stale_queues_.pop_back();
    queues_[raw(id)].is_stale = false;
    if (id != kRootQueue) relist_queue(ledger, id);
  }
}

void Order::relist_job(const Ledger& ledger, JobSlot slot) {
  const JobAccount& job = ledger.jobs[slot];
  JobPlace& place = jobs_[slot];
  Line& line = queues_[raw(job.queue)].lanes[0];
  line.erase(place.handle);
  touch(job.queue);
  Entry entry{.level = job.rank, .oldest = job.job->id, .who = slot};
  for (const Request& request : job.groups) {
    if (request.shape_class) entry.shapes.set(*request.shape_class);
  }
  if (entry.shapes.none() || place.declined_in == round_) return;

  queues_[raw(job.queue)].spent &= ~entry.shapes;
  entry.within_share = entry.shapes;
  entry.shortest = job.job->spec.time_limit.value_or(Duration::max());
  const Standing standing = standing_of(ledger, job, job.aged_priority);
  entry.tier = standing.tier;
  const QueueRules& rules = ledger.cluster.at(job.queue).rules;
  if (rules.policy == Policy::kFair) {
    entry.weight = standing.weight;
    // A master alone does no work, so it does not put its job behind every newcomer.
    entry.level =
        job.groups[0].need.passes_holds ? 0 : ledger.dominant(job.used).second / standing.weight;
  }
  // The first might otherwise wait for the end of a job that it does not let go on.
  if (!rules.backfill && job.has_started &&
      (job.running_masters > 0 || ledger.queue(job.queue).limits_jobs)) {
    entry.tier = -kUnlimited;
  }
  place.handle = line.insert(entry);
}

void Order::relist_queue(const Ledger& ledger, QueueId id) {
  const QueueSpec& spec = ledger.cluster.at(id);
  Queue& queue = queues_[raw(id)];
  touch(spec.parent);
  for (Kind lane = 0; lane < ledger.names.count(); ++lane) {
    Line& line = queues_[raw(spec.parent)].lanes[lane];
    line.erase(queue.places[lane].plain);
    line.erase(queue.places[lane].guaranteed);
    const Line& own = queue.lanes[spec.is_leaf ? 0 : lane];
    if (!own.empty()) list_in_lane(ledger, id, lane, own.summary());
  }
}

void Order::list_in_lane(const Ledger& ledger, QueueId id, Kind lane, const Summary& waiting) {
  Queue& queue = queues_[raw(id)];
  const QueueSpec& spec = ledger.cluster.at(id);
  ShapeSet shapes = waiting.shapes & ~(queue.barred | queue.spent);
  if (spec.is_leaf) shapes &= ledger.shapes.in_lane(lane);
  if (shapes.none()) return;
  const QueueAccount& account = ledger.queue(id);
  Line& line = queues_[raw(spec.parent)].lanes[lane];
  Entry entry{.oldest = waiting.oldest,
              .who = raw(id),
              .within_share = waiting.within_share & ~queue.past_share,
              .shortest = waiting.shortest};

  if (const unsigned kinds = account.guarantee.kinds(); kinds != 0) {
    entry.tier = kGuaranteedTier;
    entry.level = part_of_guarantee(account, lane);
    entry.shapes = shapes & ledger.shapes.needing(kinds);
    // A parent with no `min` of its own passes on its children's, for as long as one is below it.
    const bool is_below = spec.min.empty() ? waiting.tier == kGuaranteedTier : entry.level < 1;
    if (is_below && entry.shapes.any()) {
      queue.places[lane].guaranteed = line.insert(entry);
      if (entry.shapes == shapes) return;
    }
  }
  const Standing standing = standing_of(ledger, id);
  entry.tier = standing.tier;
  entry.weight = standing.weight;
  entry.level = use_in_lane(ledger, account, lane) / standing.weight;
  entry.shapes = shapes;
  queue.places[lane].plain = line.insert(entry);
}

const Order::Entry* Order::first_of(const Line& line) {
  const Entry* first = nullptr;
  line.walk(kEnterAll, [&](const Entry& entry) {
    first = &entry;
    return true;
  });
  return first;
}

std::vector<JobSlot> Order::jobs_above(Ledger& ledger, QueueId leaf, std::int64_t priority) {
  constexpr std::size_t kFew = 16;
  settle(ledger);
  std::vector<JobSlot> found;
  queues_[raw(leaf)].lanes[0].walk(kEnterAll, [&](const Entry& entry) {
    if (ledger.jobs[entry.who].priority > priority) found.push_back(entry.who);
    return entry.tier >= -priority || found.size() == kFew;
  });
  return found;
}

std::optional<JobId> Order::first_in(QueueId leaf) const {
  const Entry* const first = first_of(queues_[raw(leaf)].lanes[0]);
  return first == nullptr ? std::nullopt : std::optional(first->oldest);
}

std::optional<Turn> Order::next(Ledger& ledger, const RuledOut& ruled_out, const Judge& judge) {
  settle(ledger);
  std::optional<Turn> best;
  best_path_.clear();
  Search search{.ledger = ledger, .ruled_out = ruled_out, .judge = judge};
  for (; search.lane < ledger.names.count(); ++search.lane) {
    path_.clear();
    if (queues_[0].lanes[search.lane].empty() ||
        !search_queue(search, kRootQueue, ~queues_[0].barred)) {
      continue;
    }
    // Two paths are compared where they part, and two groups of one job by their position.
    const auto [mine, theirs] = std::ranges::mismatch(
        path_.rbegin(), path_.rend(), best_path_.rbegin(), best_path_.rend(),
        [](const Entry* one, const Entry* other) { return one->who == other->who; });
    if (best && (mine == path_.rend() ? best->group < search.turn.group : **theirs < **mine)) {
      continue;
    }
    best = search.turn;
    best_path_.swap(path_);
  }
  return best;
}

// Taking the lowest level first leaves each light sibling up to a task ahead, and many of them
// would add up to a large loss for a heavy one. So the heaviest goes first when it is owed more.
const Order::Entry* Order::find_lagging(const Search& search, QueueId id,
                                        const Entry& first) const {
  const bool is_leaf = search.ledger.cluster.at(id).is_leaf;
  const Line& line = queues_[raw(id)].lanes[is_leaf ? 0 : search.lane];
  const Summary& all = line.summary();
  if (first.tier != all.tier || all.heaviest_weight <= first.weight) return nullptr;
  const Entry& heaviest = line.at(is_leaf ? jobs_[all.heaviest].handle
                                          : queues_[all.heaviest].places[search.lane].plain);
  const auto owed = [&](const Entry& entry) {
    return (all.use / all.weight - entry.level) * entry.weight;
  };
  if (owed(heaviest) <= std::max(owed(first), 0.0)) return nullptr;

  // A sibling that is far ahead raises the average. So it may not pass where a task would put
  // `first`.
  const auto task_size = [&](const Entry& entry) {
    const Room& used =
        is_leaf ? search.ledger.jobs[entry.who].used : search.ledger.queue(QueueId{entry.who}).used;
    return entry.level * entry.weight /
           static_cast<double>(std::max<std::int64_t>(used[kSlotKind], 1));
  };
  const double step = std::max(task_size(first), task_size(heaviest)) / first.weight;
  return heaviest.level <= first.level + step ? &heaviest : nullptr;
}

bool Order::search_queue(Search& search, QueueId id, const ShapeSet& allowed) {
  const QueueSpec& spec = search.ledger.cluster.at(id);
  Queue& queue = queues_[raw(id)];
  const Line& line = queue.lanes[spec.is_leaf ? 0 : search.lane];
  const auto may_have = [&](const auto& part) {
    const RuledOut& out = search.ruled_out;
    ShapeSet left = part.shapes & allowed & ~(queue.barred | out.for_all);
    left &= (part.within_share & ~queue.past_share) | ~out.past_share;
    return (part.shortest > out.longest ? left & ~out.if_long : left).any();
  };
  const auto descend = [&](const Entry& entry) {
    if (!may_have(entry)) return false;
    if (spec.is_leaf ? !search_job(search, entry.who, allowed)
                     : !search_queue(search, QueueId{entry.who}, allowed & entry.shapes)) {
      return false;
    }
    path_.push_back(&entry);
    return true;
  };
  if (spec.is_leaf && !spec.rules.backfill) return descend(*first_of(line));

  bool is_first = true;
  bool found = false;
  // An earlier lane has found a turn that is better than any behind this entry.
  const Entry* const bound = id == kRootQueue && !best_path_.empty() ? best_path_.back() : nullptr;
  line.walk(may_have, [&](const Entry& entry) {
    if (bound != nullptr && bound->who != entry.who && *bound < entry) return true;
    if (!may_have(entry)) return false;
    const Entry* const lagging =
        std::exchange(is_first, false) ? find_lagging(search, id, entry) : nullptr;
    found = (lagging != nullptr && descend(*lagging)) || descend(entry);
    return found;
  });
  // With one leaf, nothing else could have a turn and make the search come here again.
  if (!found && spec.is_leaf && queues_.size() > 2) {
    queue.spent |= allowed;
    spent_leaves_.push_back(id);
    touch(id);
  }
  return found;
}

bool Order::search_job(Search& search, JobSlot slot, const ShapeSet& allowed) {
  JobPlace& place = jobs_[slot];
  const JobAccount& job = search.ledger.jobs[slot];
  if (place.declined_in == round_) {
    if (++place.times_passed == kMostTimesPassed &&
        search.ledger.cluster.at(job.queue).rules.backfill) {
      touch(slot);
      place.declined_in = round_;
      jobs_aside_.push_back(slot);
    }
    return false;
  }
  bool left_out = false;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const std::optional<ShapeClass> member = job.groups[group].shape_class;
    if (!member || search.ruled_out.for_all[*member]) continue;
    search.turn = {.job = slot, .group = group};
    if (!allowed[*member]) {
      left_out = true;
    } else if (search.judge(search.turn)) {
      return true;
    }
  }
  if (!left_out) {
    place = {.handle = place.handle, .is_stale = place.is_stale, .declined_in = round_};
  }
  return false;
}

}  // namespace heddle

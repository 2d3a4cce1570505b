#include "core/sched/order/dues.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "core/sched/order/shares.h"

namespace heddle {
namespace {

// A queue that waits is due at least this much of what its own weight alone would give it. Under
// demand weights the others could otherwise keep it waiting as long as they liked, by asking for
// more.
constexpr double kLeastOfPlainShare = 0.125;

// Where the waiting queues together use less than this part of their shares, those say nothing.
constexpr double kLittleOfShare = 0.25;
// Of the cluster: above the rounding in shares.
constexpr double kRoundingOfShare = 1e-6;

std::array<Room, kAppetites> demands_by_appetite(const PartitionAccount& leaf) {
  return {leaf.demand_for_memory, leaf.demand() - leaf.demand_for_memory - leaf.demand_for_named,
          leaf.demand_for_named};
}

void raise_least_shares(Ledger& ledger, const std::vector<QueueId>& active, Partition partition) {
  std::vector<double> weights(ledger.queues.size());
  for (const QueueId id : active | std::views::drop(1)) {
    weights[raw(ledger.cluster.at(id).parent)] += ledger.cluster.at(id).weight;
  }
  for (const QueueId id : active | std::views::drop(1)) {
    const QueueSpec& spec = ledger.cluster.at(id);
    PartitionAccount& queue = ledger.queue(id).in(partition);
    if (spec.weight == 0) continue;
    const double least = kLeastOfPlainShare * spec.weight / weights[raw(spec.parent)] *
                         std::ranges::max(ledger.queue(spec.parent).in(partition).share);
    if (std::ranges::max(queue.share) >= least) continue;
    Room demand = queue.demand();
    demand.lower_to(queue.ceiling);
    for (Kind kind = 0; kind < kKinds; ++kind) {
      queue.share[kind] = std::min(least, ledger.part_of_cluster(demand, kind));
    }
  }
}

// One for each active queue, with room for the leaves' demands.
std::vector<Contender> contenders_among(const Ledger& ledger, const std::vector<QueueId>& active,
                                        Partition partition) {
  std::vector<Contender> contenders;
  contenders.reserve(2 * active.size());
  for (const QueueId id : active) {
    contenders.push_back(
        contender_of(ledger, id, partition, ledger.queue(id).in(partition).demand()));
    contenders.back().parent = static_cast<std::size_t>(
        std::ranges::lower_bound(active, ledger.cluster.at(id).parent) - active.begin());
  }
  return contenders;
}

// Divides the partition or, for a bottleneck, that part of it among the leaves that wait.
// The others then have what they use.
void divide_among(Ledger& ledger, const std::vector<QueueId>& active, Partition partition,
                  std::optional<double> bottleneck) {
  std::vector<Contender> contenders = contenders_among(ledger, active, partition);
  if (bottleneck) contenders[0].limit.fill(*bottleneck);
  std::vector<QueueId> content;
  for (std::size_t at = 0; at < active.size(); ++at) {
    if (!ledger.cluster.at(active[at]).is_leaf) continue;
    const PartitionAccount& leaf = ledger.queue(active[at]).in(partition);
    if (bottleneck && leaf.pending == Room{}) {
      content.push_back(active[at]);
      continue;
    }
    for (const Room& demand : demands_by_appetite(leaf)) {
      if (demand != Room{}) {
        contenders.push_back({.parent = at, .demand = to_parts(ledger, demand)});
      }
    }
  }
  const std::vector<Parts> shares = fill(std::move(contenders));
  for (std::size_t at = 0; at < active.size(); ++at) {
    ledger.queue(active[at]).in(partition).share = shares[at];
  }
  for (const QueueId leaf : content) {
    const Parts use = to_parts(ledger, ledger.queue(leaf).in(partition).used);
    for (const QueueId id : ledger.queue(leaf).lineage) {
      add_to(ledger.queue(id).in(partition).share, use);
    }
  }
  raise_least_shares(ledger, active, partition);
}

// Sums over the leaves that wait.
struct Waiting {
  int leaves = 0;
  Room used;
  double share = 0;
  double largest_task = 0;
};

Waiting sum_waiting(const Ledger& ledger, const std::vector<QueueId>& active, Partition partition) {
  Waiting all;
  for (const QueueId id : active) {
    const PartitionAccount& leaf = ledger.queue(id).in(partition);
    if (!ledger.cluster.at(id).is_leaf || leaf.pending == Room{}) continue;
    ++all.leaves;
    all.used += leaf.used;
    all.share += std::ranges::max(leaf.share);
    all.largest_task = std::max(all.largest_task, leaf.task_size);
  }
  return all;
}

bool is_nearly_full(const Ledger& ledger, Partition partition) {
  const PartitionAccount& root = ledger.queue(kRootQueue).in(partition);
  for (Kind kind = 0; kind < kKinds; ++kind) {
    const auto size = static_cast<double>(ledger.partition_sizes[partition][kind]);
    const double whole =
        size / static_cast<double>(std::max<std::int64_t>(ledger.nodes.total()[kind], 1));
    if (size > 0 && ledger.part_of_cluster(root.used, kind) > (1 - kLittleOfShare) * whole) {
      return true;
    }
  }
  return false;
}

// One queue, in the resources of one appetite.
struct Figures {
  double use = 0;
  double share = 0;
  double weight = 0;  // 0 unless it waits.
  bool is_share_by_weight = false;
  bool is_share_its_demand = false;
  double ceiling = 0;
};

Figures figures_of(const Ledger& ledger, QueueId id, Partition partition,
                   std::optional<Appetite> appetite) {
  const PartitionAccount& queue = ledger.queue(id).in(partition);
  const auto size_of = [&](const Room& room) {
    return largest_part(to_parts(ledger, room), appetite);
  };
  Figures figures{.use = size_of(queue.used), .share = largest_part(queue.share, appetite)};
  if (size_of(queue.pending) == 0 || id == kRootQueue || ledger.cluster.at(id).weight == 0) {
    return figures;
  }
  const Room demand = queue.demand();
  figures.weight = standing_of(ledger, id, partition, demand).weight;
  figures.is_share_by_weight = figures.share > size_of(queue.guarantee) + kRoundingOfShare;
  figures.is_share_its_demand = figures.share >= size_of(demand) - kRoundingOfShare;
  figures.ceiling = size_of(queue.ceiling);
  return figures;
}

// The children of one queue.
class Family {
 public:
  void add(const Figures& child) {
    use_ += child.use;
    share_ += child.share;
    if (child.is_share_by_weight) level_ = std::max(level_, child.share / child.weight);
  }

  // A queue that waits although its share covers all its demand is held up by something that shares
  // know nothing of, such as a label or a user_max. The longer backlog must not win there.
  [[nodiscard]] double due_of(const Figures& child) const {
    if (share_ == 0) return child.use;
    const double least =
        child.is_share_its_demand ? std::min(level_ * child.weight, child.ceiling) : 0;
    return use_ * std::max(child.share, least) / share_;
  }

 private:
  double use_ = 0;
  double share_ = 0;
  double level_ = 0;  // The most that a waiting child's share is for its weight.
};

}  // namespace

void ShareEstimator::estimate(Ledger& ledger, const std::vector<QueueId>& active) {
  const auto is_leaf = [&](QueueId id) { return ledger.cluster.at(id).is_leaf; };
  if (ledger.queue(kRootQueue).in(partition_).pending == Room{} ||
      std::ranges::count_if(active, is_leaf) < 2) {
    bottleneck_ = waiting_share_ = 0;
    for (const QueueId id : active) {
      PartitionAccount& queue = ledger.queue(id).in(partition_);
      Room share = queue.demand();
      share.lower_to(queue.ceiling);
      queue.share = to_parts(ledger, share);
    }
    return;
  }
  divide_among(ledger, active, partition_, std::nullopt);
  waiting_share_ = sum_waiting(ledger, active, partition_).share;
  if (bottleneck_ > 0) divide_among(ledger, active, partition_, bottleneck_);
}

// Before the starts, use says nothing: all tasks may just have ended.
void ShareEstimator::note_use(const Ledger& ledger, const std::vector<QueueId>& active) {
  const Waiting waiting = sum_waiting(ledger, active, partition_);
  bottleneck_ = std::max({bottleneck_, ledger.dominant(waiting.used).second, waiting.largest_task});
  if (waiting.leaves < 2 || bottleneck_ >= kLittleOfShare * waiting_share_ ||
      is_nearly_full(ledger, partition_)) {
    bottleneck_ = 0;
  }
}

bool has_several_appetites(const Ledger& ledger, const std::vector<QueueId>& active) {
  unsigned seen = 0;
  for (const QueueId id : active) {
    if (!ledger.cluster.at(id).is_leaf) continue;
    const std::array<Room, kAppetites> demands =
        demands_by_appetite(ledger.queue(id).in(kDefaultPartition));
    for (std::size_t at = 0; at < kAppetites; ++at) seen |= demands[at] == Room{} ? 0 : 1U << at;
  }
  return std::popcount(seen) > 1;
}

double largest_part(const Parts& parts, std::optional<Appetite> appetite) {
  if (!appetite) return std::ranges::max(parts);
  if (appetite == Appetite::kForNamed) {
    return std::ranges::max(parts | std::views::drop(kFirstNamedKind));
  }
  return std::max(parts[kMemoryKind], appetite == Appetite::kForCores ? parts[kCoreKind] : 0);
}

std::vector<UseRates> find_use_rates(const Ledger& ledger, const std::vector<QueueId>& active,
                                     Partition partition, std::optional<Appetite> appetite) {
  std::vector<Figures> all;
  all.reserve(active.size());
  std::vector<Family> families(ledger.queues.size());
  for (const QueueId id : active) {
    const Figures& own = all.emplace_back(figures_of(ledger, id, partition, appetite));
    if (id != kRootQueue) families[raw(ledger.cluster.at(id).parent)].add(own);
  }
  std::vector<UseRates> rates;
  rates.reserve(active.size());
  for (std::size_t at = 0; at < active.size(); ++at) {
    const Figures& own = all[at];
    const Family& family = families[raw(ledger.cluster.at(active[at]).parent)];
    UseRates& rate = rates.emplace_back(UseRates{.use = own.use, .due = own.use});
    if (active[at] == kRootQueue) continue;
    // Other work may keep all tasks of an appetite out. Those that wait must still fall behind.
    rate.due = appetite && all[0].use == 0 ? own.share : family.due_of(own);
  }
  return rates;
}

}  // namespace heddle

#include "core/sched/place/shared_cores.h"

#include <algorithm>
#include <cmath>

#include "core/sched/order/shares.h"

namespace heddle {
namespace {

constexpr std::size_t kFewQueues = 64;
constexpr std::size_t kChangesPerQueue = 16;
constexpr Duration kLongestDelay = std::chrono::seconds(1);

bool is_short_of_cores(const Ledger& ledger, Partition partition) {
  const PartitionAccount& root = ledger.queue(kRootQueue).in(partition);
  return root.named_millicores != 0 && root.pending[kCoreKind] != 0 &&
         root.named_millicores + root.demand()[kCoreKind] >
             ledger.partition_sizes[partition][kCoreKind];
}

}  // namespace

void SharedCores::note_vacancy(QueueId id) {
  for (auto& [leaves, owed] : divisions_) {
    if (leaves.empty()) continue;
    if (raw(id) >= leaves.size()) leaves.resize(raw(id) + 1);
    owed -= std::exchange(leaves[raw(id)], {}).owed_millicores;
  }
}

bool SharedCores::refresh(const Ledger& ledger, Time now) {
  bool is_short = false;
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    is_short = is_short || is_short_of_cores(ledger, partition);
  }
  if (!is_short) {
    divisions_.clear();
    due_at_.reset();
    return false;
  }
  if (!divisions_.empty()) {
    if (changes_ == 0) return false;
    if (!due_at_) due_at_ = now + kLongestDelay;
    if (ledger.queues.size() > kFewQueues && changes_ < kChangesPerQueue * ledger.queues.size() &&
        now < *due_at_) {
      return false;
    }
  }
  changes_ = 0;
  due_at_.reset();

  divisions_.clear();
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    divisions_.push_back(is_short_of_cores(ledger, partition) ? divide(ledger, partition)
                                                              : Division{});
  }
  return true;
}

SharedCores::Division SharedCores::divide(const Ledger& ledger, Partition partition) {
  std::vector<Contender> contenders = contenders_of_queues(ledger, partition);
  for (std::size_t id = 0; id < ledger.queues.size(); ++id) {
    const PartitionAccount& queue = ledger.queues[id].in(partition);
    if (!ledger.cluster.queues[id].is_leaf) continue;
    const Room demand{{queue.demand()[kCoreKind] + queue.named_millicores}};
    contenders.push_back({.parent = id, .demand = to_parts(ledger, demand)});
  }
  const std::vector<Parts> shares = fill(contenders);
  const auto total = static_cast<double>(ledger.nodes.total()[kCoreKind]);
  Division division{.leaves = std::vector<Leaf>(ledger.queues.size())};
  for (std::size_t id = 0; id < ledger.queues.size(); ++id) {
    const PartitionAccount& queue = ledger.queues[id].in(partition);
    if (!ledger.cluster.queues[id].is_leaf) continue;
    const std::int64_t share = std::llround(shares[id][kCoreKind] * total);
    const std::int64_t owed =
        std::clamp<std::int64_t>(share - queue.demand()[kCoreKind], 0, queue.named_millicores);
    division.leaves[id] = {.share_millicores = share, .owed_millicores = owed};
    division.owed_millicores += owed;
  }
  return division;
}

std::optional<Breach> SharedCores::check(const Ledger& ledger, const JobAccount& job,
                                         const Need& need) const {
  return find_in_partitions(ledger, job, need, [&](const Need& part) {
    return check(ledger, job.queue, part.partition, part.shape[kCoreKind]);
  });
}

std::optional<Breach> SharedCores::check(const Ledger& ledger, QueueId leaf, Partition partition,
                                         std::int64_t millicores) const {
  if (divisions_.empty() || millicores == 0 || divisions_[partition].leaves.empty()) {
    return std::nullopt;
  }
  const auto [share, own] = divisions_[partition].leaves[raw(leaf)];
  const std::int64_t owed = divisions_[partition].owed_millicores - own;
  const std::int64_t used = ledger.queue(leaf).in(partition).used[kCoreKind];
  const std::int64_t unreserved = ledger.partition_sizes[partition][kCoreKind] -
                                  ledger.queue(kRootQueue).in(partition).used[kCoreKind];
  if (owed == 0 || used + millicores <= share || millicores <= unreserved - owed) {
    return std::nullopt;
  }
  return Breach{.limit = Limit::kCoreShare,
                .queue = leaf,
                .partition = partition,
                .kind = kCoreKind,
                .most = share,
                .needed = millicores,
                .for_others = owed};
}

}  // namespace heddle

#include "core/sched/place/shared_cores.h"

#include <algorithm>
#include <cmath>

#include "core/sched/order/shares.h"

namespace heddle {
namespace {

constexpr std::size_t kFewQueues = 64;
constexpr std::size_t kChangesPerQueue = 16;
constexpr Duration kLongestDelay = std::chrono::seconds(1);

}  // namespace

void SharedCores::note_vacancy(QueueId id) {
  if (leaves_.empty()) return;
  if (raw(id) >= leaves_.size()) leaves_.resize(raw(id) + 1);
  owed_millicores_ -= std::exchange(leaves_[raw(id)], {}).owed_millicores;
}

bool SharedCores::refresh(const Ledger& ledger, Time now) {
  const QueueAccount& root = ledger.queue(kRootQueue);
  const std::int64_t total = ledger.nodes.total()[kCoreKind];
  if (root.named_millicores == 0 || root.pending[kCoreKind] == 0 ||
      root.named_millicores + root.used[kCoreKind] + root.pending[kCoreKind] <= total) {
    leaves_.clear();
    due_at_.reset();
    return false;
  }
  if (!leaves_.empty()) {
    if (changes_ == 0) return false;
    if (!due_at_) due_at_ = now + kLongestDelay;
    if (ledger.queues.size() > kFewQueues && changes_ < kChangesPerQueue * ledger.queues.size() &&
        now < *due_at_) {
      return false;
    }
  }
  changes_ = 0;
  due_at_.reset();

  std::vector<Contender> contenders = contenders_of_queues(ledger);
  for (std::size_t id = 0; id < ledger.queues.size(); ++id) {
    const QueueAccount& queue = ledger.queues[id];
    if (!ledger.cluster.queues[id].is_leaf) continue;
    const Room demand{{queue.used[kCoreKind] + queue.pending[kCoreKind] + queue.named_millicores}};
    contenders.push_back({.parent = id, .demand = to_parts(ledger, demand)});
  }
  const std::vector<Parts> shares = fill(contenders);
  leaves_.assign(ledger.queues.size(), {});
  owed_millicores_ = 0;
  for (std::size_t id = 0; id < ledger.queues.size(); ++id) {
    const QueueAccount& queue = ledger.queues[id];
    if (!ledger.cluster.queues[id].is_leaf) continue;
    const std::int64_t share = std::llround(shares[id][kCoreKind] * static_cast<double>(total));
    const std::int64_t owed = std::clamp<std::int64_t>(
        share - queue.used[kCoreKind] - queue.pending[kCoreKind], 0, queue.named_millicores);
    leaves_[id] = {.share_millicores = share, .owed_millicores = owed};
    owed_millicores_ += owed;
  }
  return true;
}

std::optional<Breach> SharedCores::check(const Ledger& ledger, QueueId leaf,
                                         std::int64_t millicores) const {
  if (leaves_.empty() || millicores == 0) return std::nullopt;
  const auto [share, own] = leaves_[raw(leaf)];
  const std::int64_t owed = owed_millicores_ - own;
  const std::int64_t used = ledger.queue(leaf).used[kCoreKind];
  const std::int64_t unreserved =
      ledger.nodes.total()[kCoreKind] - ledger.queue(kRootQueue).used[kCoreKind];
  if (owed == 0 || used + millicores <= share || millicores <= unreserved - owed) {
    return std::nullopt;
  }
  return Breach{.limit = Limit::kCoreShare,
                .queue = leaf,
                .kind = kCoreKind,
                .most = share,
                .needed = millicores,
                .for_others = owed};
}

}  // namespace heddle

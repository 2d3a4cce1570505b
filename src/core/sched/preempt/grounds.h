#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/model/attempt.h"
#include "core/sched/ledger/ledger.h"
#include "core/sched/preempt/ranks.h"

namespace heddle {

// What a waiting job may take room on.
struct Footing {
  // Null for one that has not waited for its queue's preempt_after.
  const Ranks* ranks = nullptr;
  // Set if its master is one of these, which leave no room for each other's workers.
  std::span<const JobSlot> deadlocked;
  // Shares count on room on every node. So a guarantee that only some can serve, and that has found
  // no victim there, may take from any queue that is not within its own.
  bool passes_shares = false;
};

struct Right {
  Ground ground = Ground::kShare;
  bool skips_ranks = false;
};

// On what ground one waiting task, or gang, may take room from others. A ground goes by what each
// side uses now, and counts only if the victim is also of a worse rank. Each task has two
// exceptions from that in its life: one as the taker for a guarantee, and one as a victim.
class Grounds {
 public:
  // The taker's side is judged now, and each victim's when it is asked about.
  Grounds(const Ledger& ledger, Footing footing, JobSlot taker, std::uint32_t group);

  // For taking the last running task of the group, with all that would go with it.
  [[nodiscard]] std::optional<Right> against(JobSlot victim, std::uint32_t group) const;
  // Whether it stays within the guarantee of a queue that the other leaf is not in.
  [[nodiscard]] bool is_guaranteed_beside(QueueId leaf) const;
  // Whether it stays within the guarantee of any queue.
  [[nodiscard]] bool is_within_a_guarantee() const { return is_guaranteed_beside(kRootQueue); }
  [[nodiscard]] std::span<const JobSlot> deadlocked() const { return footing_.deadlocked; }

  // Enough to rule out whole subtrees. A level is a position in the taker's lineage.
  [[nodiscard]] bool takes_only_idle() const { return shares_ == nullptr; }
  [[nodiscard]] const Lineage& lineage() const { return ledger_.queue(taker_.queue).lineage; }
  [[nodiscard]] bool is_owed_at(std::size_t level) const;
  [[nodiscard]] bool may_take_beneath(std::size_t level, QueueId sibling) const;

 private:
  struct Level {
    bool within_guarantee = false;
    bool below_share = false;
    double lack = 0;  // By this part of the cluster.
  };

  // The taker's standing in one partition. Only a gang can want room in several.
  struct Side {
    Partition partition = kDefaultPartition;
    std::vector<Level> levels;  // For each queue of the taker's lineage.
  };

  [[nodiscard]] Side side_in(Partition partition, const Room& wanted) const;
  [[nodiscard]] Room use_for_guarantee(QueueId queue, Partition partition) const;
  [[nodiscard]] bool is_guaranteed(QueueId queue, Partition partition, const Room& use) const;
  [[nodiscard]] std::optional<Ground> within_leaf(JobSlot victim, const Room& room) const;
  [[nodiscard]] std::optional<Ground> across_queues(QueueId leaf, Partition partition,
                                                    const Room& room) const;
  [[nodiscard]] double excess(const Room& use, const Parts& share, Kind kind) const;
  [[nodiscard]] bool keeps_share(const Room& use, const Parts& share, const Room& room) const;

  const Ledger& ledger_;
  Footing footing_;
  const Shares* shares_;
  const JobAccount& taker_;
  boost::container::small_vector<Side, 1> sides_;
  bool job_below_share_ = false;
  bool user_below_share_ = false;
  Band band_ = Band::kBeyondShare;
  bool may_skip_ranks_ = false;
};

}  // namespace heddle

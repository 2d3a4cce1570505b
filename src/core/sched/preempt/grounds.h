#pragma once

#include <optional>
#include <vector>

#include "core/model/attempt.h"
#include "core/sched/ledger/ledger.h"
#include "core/sched/order/shares.h"

namespace heddle {

// On what ground one waiting task, or gang, may take room from others. The grounds are such that
// nobody can take the same room back in turn.
class Grounds {
 public:
  // The taker's side is judged now, and each victim's when it is asked about. `shares` is null for
  // a job that has not waited for its queue's preempt_after, which takes only from the idle class.
  Grounds(const Ledger& ledger, const Shares* shares, JobSlot taker, const Room& wanted);

  // For taking `room` from the job in one piece.
  [[nodiscard]] std::optional<Ground> against(JobSlot victim, const Room& room) const;

  // Enough to rule out whole subtrees. A level is a position in the taker's lineage.
  [[nodiscard]] bool takes_only_idle() const { return shares_ == nullptr; }
  [[nodiscard]] const std::vector<QueueId>& lineage() const {
    return ledger_.queue(taker_.queue).lineage;
  }
  [[nodiscard]] bool is_owed_at(std::size_t level) const {
    return levels_[level].within_guarantee || levels_[level].below_share;
  }
  [[nodiscard]] bool may_take_beneath(std::size_t level, QueueId sibling) const;

 private:
  struct Level {
    bool within_guarantee = false;
    bool below_share = false;
  };

  [[nodiscard]] bool is_guaranteed(QueueId queue, const Room& use) const;
  [[nodiscard]] std::optional<Ground> within_leaf(JobSlot victim, const Room& room) const;
  [[nodiscard]] std::optional<Ground> across_queues(QueueId leaf, const Room& room) const;
  [[nodiscard]] double excess(const Room& use, const Parts& share, Kind kind) const;
  [[nodiscard]] bool keeps_share(const Room& use, const Parts& share, const Room& room) const;

  const Ledger& ledger_;
  const Shares* shares_;
  const JobAccount& taker_;
  std::vector<Level> levels_;  // For each queue of the taker's lineage.
  bool job_below_share_ = false;
};

}  // namespace heddle

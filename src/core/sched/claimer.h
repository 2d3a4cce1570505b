#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "core/sched/scheduler_state.h"

namespace heddle {

// Decides which of the requests that cannot start in one pass get a claim, and makes it.
class Claimer {
 public:
  Claimer(SchedulerState& state, Time now) : state_(state), ledger_(state.ledger), now_(now) {}

  // The first limit that stops the request, beside the claims so far.
  [[nodiscard]] std::optional<Breach> find_limit(const Turn& turn) const;
  // Whether preemption is freeing room for all that the group waits for.
  [[nodiscard]] bool is_taking(const JobAccount& job, std::uint32_t group) const;
  [[nodiscard]] bool may_hold(const Turn& turn) const;
  [[nodiscard]] bool may_claim(const Turn& turn, const Breach& breach) const;
  [[nodiscard]] bool is_needless_claim(const Turn& turn, const Breach& breach) const;
  // Nothing if it waits for the limit rather than for a node.
  [[nodiscard]] std::optional<Time> holds_from(const Turn& turn,
                                               const std::optional<Breach>& breach) const;

  // Returns whether it has a claim.
  bool claim(const Turn& turn);
  // For a turn that has a node. Returns whether an earlier hold has taken that node instead.
  bool annex(const Turn& turn);
  // It is not to get a hold in this pass.
  void note_tried(const Turn& turn) { tried_.emplace(turn.job, turn.group); }
  [[nodiscard]] bool has_tried(const Turn& turn) const {
    return tried_.contains({turn.job, turn.group});
  }
  [[nodiscard]] bool any_has_tried() const { return !tried_.empty(); }
  [[nodiscard]] bool any_holds() const { return !holders_.empty(); }

 private:
  // Each hold keeps room idle, and costs every round some time.
  static constexpr std::size_t kMostHolders = 8;
  static constexpr std::int64_t kMostAnnexed = 64;
  // With more claims than these on a queue, those that would bind nobody are not made.
  static constexpr std::size_t kFewClaims = 32;

  struct Holder {
    Turn turn;
    QueueId leaf{};
    Partition partition = kDefaultPartition;
    unsigned kinds = 0;
    std::int64_t more = 0;  // How many further nodes its leaf may hold.
  };

  bool claim_limit(const Turn& turn, const Breach& breach);
  bool hold(const Turn& turn, Time from);
  [[nodiscard]] bool is_holding(const JobAccount& job, std::uint32_t group) const;

  SchedulerState& state_;
  Ledger& ledger_;
  Time now_;
  std::vector<Holder> holders_;
  std::int64_t annexed_ = 0;
  std::set<std::pair<JobSlot, std::uint32_t>> tried_;
};

}  // namespace heddle

#pragma once

#include <cstdint>
#include <optional>
#include <tuple>

#include "core/sched/ledger/ledger.h"

namespace heddle {

constexpr std::int64_t kGuaranteedTier = -1;  // Among queues.

// In a leaf without backfilling, of an idle job that has a place or a master which others wait for.
constexpr std::int64_t kStartedIdleTier = 2 * kMaxPriority;

// Where a job or a queue stands among its siblings. The lowest goes first.
struct OrderKey {
  std::int64_t tier = 0;
  double level = 0;
  double second = 0;
  double third = 0;
  JobId oldest{};  // Of the jobs that wait there, which makes ties go by arrival.
  // Two queues have the same `oldest` while a job that has moved is listed in both.
  std::uint32_t who = 0;

  bool operator<(const OrderKey& other) const {
    return std::tie(tier, level, second, third, oldest, who) <
           std::tie(other.tier, other.level, other.second, other.third, other.oldest, other.who);
  }
};

struct WeighedKey {
  OrderKey key;
  double weight = 0;  // 0 where the level is not a use over a weight.
};

// Among its user's jobs in the leaf.
WeighedKey key_of_job(const Ledger& ledger, JobSlot slot);
// Of that job among all of the leaf's. It keeps one user's jobs in their order.
OrderKey key_in_leaf(const Ledger& ledger, const MemberAccount& member, const OrderKey& job);
// These leave `oldest` to the caller.
WeighedKey key_of_queue(const Ledger& ledger, QueueId id, Kind lane);
OrderKey guaranteed_key_of(const Ledger& ledger, QueueId id, Kind lane);

}  // namespace heddle

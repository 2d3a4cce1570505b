#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/ids.h"
#include "base/time.h"
#include "core/sched/ledger/room.h"

namespace heddle {

constexpr Time kNoEnd = Time::max();

// A job's position in the ledger. It passes to another job once this one has left.
using JobSlot = std::uint32_t;

struct Spot {
  std::uint32_t group = 0;
  NodeId node{};
};

// The kinds of limit, in the order in which a task is put to them: the narrowest first.
enum class Limit : std::uint8_t {
  kUserJobs,
  kJobs,
  kUserMasters,
  kMasters,
  kUserMax,
  kUserFactor,
  kUserShare,
  kLabelMax,
  kMax,
  kCoreShare,  // See SharedCores.
};

constexpr bool is_on_room(Limit limit) { return limit >= Limit::kUserMax; }
constexpr bool is_on_user(Limit limit) {
  return limit == Limit::kUserJobs || limit == Limit::kUserMasters ||
         (limit >= Limit::kUserMax && limit <= Limit::kUserShare);
}

// Whether each partition has one of its own.
constexpr bool is_by_partition(Limit limit) {
  return limit > Limit::kJobs && limit != Limit::kLabelMax;
}

// One limit of one queue.
struct LimitId {
  QueueId queue{};
  Limit limit = Limit::kMax;
  std::string name;  // Of the user or the label, where it is on one.
  Partition partition = kDefaultPartition;

  auto operator<=>(const LimitId&) const = default;
};

// Room that is promised to a waiting task, or to a gang.
struct Claim {
  JobId owner{};
  JobSlot job = 0;
  std::uint32_t group = 0;
  Room room;
  // When enough time limits will have run out. Without one, the room is kept as it frees.
  std::optional<Time> start;

  // Whether a task that starts now and runs until `until` is still there at the claim's start.
  [[nodiscard]] bool meets(Time until) const { return !start || until > *start; }
};

// A claim on one node. It also counts toward each limit above its job.
struct Hold : Claim {
  NodeId node{};
  QueueId leaf{};
  std::uint64_t groups = 0;  // bit_of() each group that has a task in it.
  Time end = kNoEnd;
  Room spare;            // What the node has beside it at its start.
  bool is_firm = false;  // Preemption frees it, so nobody passes it and it never lapses.
  // Set for a further node that its leaf is owed, which counts toward no limit.
  std::optional<Time> annexed_until;

  static std::uint64_t bit_of(std::uint32_t group) { return std::uint64_t{1} << (group % 64); }
};

// The holds of one job and group as one, with all their room and the first one's node.
struct Reservation : Hold {
  // Of that room, what is on the nodes with each label. Kept only beneath a label_max.
  std::map<std::string, Room> by_label;
};

// A claim on one limit alone, by a job that the limit blocks.
struct LimitClaim : Claim {
  LimitId on;
  Kind lacking = 0;
  Room left;   // Of the limit, as far as it is known.
  Room freed;  // By time limits, before its start.
  // It stands until something changes beneath the queue. The others are made again in each pass.
  bool lasts = false;
};

}  // namespace heddle

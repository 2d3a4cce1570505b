#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/names.h"
#include "core/lifecycle/cluster_view.h"
#include "os/timers.h"

namespace heddle {

// Monitoring pauses for this many times as long as it has worked.
constexpr int kRestPerWork = 50;

// Counts this thread's CPU time, which other load on the machine does not stretch.
class WorkClock {
 public:
  [[nodiscard]] std::chrono::nanoseconds spent() const { return read() - began_; }

 private:
  static std::chrono::nanoseconds read() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  std::chrono::nanoseconds began_ = read();
};

// A figure that is fresh while it is cheap to make, and is otherwise kept for a while.
template <class Value>
class Rationed {
 public:
  const Value& get(const Timers& timers, const auto& make) {
    if (value_ && timers.uptime() < good_until_) return *value_;
    const WorkClock work;
    value_ = make();
    const auto cost = std::chrono::duration_cast<Duration>(work.spent());
    good_until_ = cost < kCheap ? Duration::zero() : timers.uptime() + cost * kRestPerWork;
    return *value_;
  }

 private:
  static constexpr Duration kCheap{5};

  std::optional<Value> value_;
  Duration good_until_{};
};

// The cluster at one moment, from one walk over its nodes.
struct Census {
  std::map<NodeState, std::int64_t> nodes;
  Room capacity;
  Room allocated;
  Headcount work;
};

Census take_census(const ClusterView& view);

// A WaitReason without its names and numbers.
enum class WaitKind : std::uint8_t {
  kNoNodes,
  kNodesClosed,
  kFitsNoNode,
  kQueueLimit,
  kUserLimit,
  kJobLimit,
  kMasterLimit,
  kShare,
  kOutbid,
  kBehind,
  kPreferredNode,
  kPreempting,
  kGang,
  kBackoff,
  kLacksMemory,
  kLacksCores,
  kLacksResource,
  kMaxTasks,
  kHeld,
  kPlacementRule,
  kStore,
  kOther,
};
NAMES_OF(WaitKind, "no_nodes", "nodes_closed", "fits_no_node", "queue_limit", "user_limit",
         "job_limit", "master_limit", "share", "outbid", "behind", "preferred_node", "preempting",
         "gang", "backoff", "memory", "cores", "resource", "max_tasks", "held", "placement_rule",
         "store", "other");
std::string_view label_of(WaitKind kind);

struct Reasons {
  struct Count {
    WaitKind kind = WaitKind::kOther;
    std::int64_t jobs = 0;
    std::int64_t tasks = 0;
  };

  std::vector<Count> counts;  // The commonest first.
  std::int64_t waiting_jobs = 0;
  std::int64_t examined_jobs = 0;  // If that is fewer, the counts are estimates.
};

// Asks the scheduler about a few hundred jobs at most. While the store fails, all wait for that.
Reasons count_reasons(const ClusterView& view, Time now, bool store_fails);

}  // namespace heddle

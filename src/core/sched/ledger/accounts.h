#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/id_table.h"
#include "base/tally.h"
#include "core/model/job.h"
#include "core/sched/ledger/claim.h"
#include "core/sched/ledger/node_tasks.h"
#include "core/sched/ledger/places.h"
#include "core/sched/ledger/room.h"
#include "core/sched/ledger/shape_table.h"
#include "core/sched/ledger/waiting_users.h"

namespace heddle {

// How long a task waits for one of its prefer_nodes while another node has room.
constexpr Duration kLocalityWait = std::chrono::seconds(3);

// The position of one user's account in one leaf. It passes to another once they have no job there.
using MemberSlot = std::uint32_t;

// All the tasks of one group.
struct Request {
  Need need;
  std::int64_t load_millicores = 0;   // What a task that reserves nothing would like to use.
  std::int64_t named_millicores = 0;  // The same, if it is a shared task and says so.
  std::int64_t waiting = 0;
  bool fits_a_node = false;  // Were the node empty.
  bool is_idle = false;
  bool is_stuck = false;  // Its rules leave it no node until some task starts or ends.
  std::int64_t running = 0;
  Time last_start = Time::min();
  // Its first so many unfinished tasks have had their one chance to skip the test of ranks.
  std::int64_t rank_skips = 0;
  // It has never been preempted down to fewer running tasks than these.
  std::int64_t never_preempted = kUnlimited;
  bool is_listed = false;  // Its tasks may be placed.
  bool has_rules = false;  // Or preferences, or tags.
  // Set while it is listed. A gang has its turn by its first group.
  std::optional<ShapeClass> shape_class;
  // Its tasks, counted only where a rule asks.
  Tally<NodeId> on_nodes;
  Tally<Place> spread_places;
};

// How often work that may pass a senior's hold has taken the room on one node, and when last.
struct Overruns {
  int count = 0;
  Time last = Time::min();
};

// For how long a job's claims have gained nothing.
struct Stall {
  Time since;
  Time lapses_at = kNoEnd;  // None while it has no claim, or one with a known start.
  double lacking = 0;       // The least that they have lacked since.
  bool is_claiming = false;
  // These two count from when a task of the job last started.
  int lapses = 0;
  int suspensions = 0;  // How often it has had to give up its seat as a senior.
};

// The scarcest sort of resource that a job's tasks need. Each sort can run out by itself.
enum class Appetite : std::uint8_t { kForMemory, kForCores, kForNamed };
constexpr std::size_t kAppetites = 3;

// Of the tasks that stand in this lane of the order.
constexpr Appetite appetite_in(Kind lane) {
  if (lane == kMemoryKind) return Appetite::kForMemory;
  return lane == kCoreKind ? Appetite::kForCores : Appetite::kForNamed;
}

// What one job has and wants. What each start and end reads comes first, down to `groups`.
struct JobAccount {
  std::shared_ptr<const Job> job;  // Null while the slot is unused.
  QueueId queue{};
  MemberSlot member = 0;
  std::int64_t priority = 0;
  std::int64_t aged_priority = 0;
  double rank = 0;  // In a `turnaround` leaf.
  std::optional<Time> waiting_since;
  Time last_start = Time::min();
  Time review_at = kNoEnd;  // When it ages, or has waited long enough for something.
  Time ranked_until = kNoEnd;
  bool has_started = false;
  Appetite appetite = Appetite::kForCores;
  std::uint64_t last_serial = 0;
  Room used;
  Room pending;  // Of the tasks that may be placed.
  std::int64_t running_masters = 0;
  std::int64_t gang_size = 0;     // 0 for a job that is no gang.
  bool spans_partitions = false;  // A gang with tasks in several.
  bool is_senior = false;         // See Seniority, for these five.
  bool is_on_credit = false;
  Time seated_at;
  Time unseated_until = Time::min();
  std::map<NodeId, Overruns> overruns;  // While it is senior.
  Stall stall;
  // Set from when preemption takes the last task of a group until one ends by itself. Lower is
  // earlier.
  std::optional<std::uint64_t> setback;
  std::optional<JobId> yields_to;      // The older job that its master was evicted for.
  std::optional<NodeId> workers_node;  // The only one for its workers, if its master must keep off.
  // The nodes of its tasks, by serial, if one of them can cost it the others.
  IdTable<std::uint64_t, NodeId> members;
  boost::container::small_vector<Request, 1> groups;

  std::vector<std::string> avoided_nodes;  // By its workers.
  std::vector<NodeId> failed_nodes;  // While a retry waits: where not to, the latest failure last.
  // For a job with a master: the cores that its workers name on each node, without reserving them.
  IdTable<NodeId, std::int64_t> worker_millicores;
  Tally<Place> near_places;
  Tally<Place> preferred_places;
  std::vector<bool> possible_places;  // For `near`. Empty where any will do.
  std::optional<Place> pinned;        // While a gang is tried in one place.

  std::vector<Room> pending_apart;  // By partition, if there are several.
  Room gang_room;
  std::vector<Spot> spots_if_empty;
  std::vector<Spot> claimed_spots;  // Where room was last held for it, in an order that can start.
  bool is_misfit = false;           // A gang that even empty nodes could not take.

  [[nodiscard]] std::int64_t worker_millicores_on(NodeId node) const {
    const std::int64_t* const named = worker_millicores.find(node);
    return named == nullptr ? 0 : *named;
  }

  [[nodiscard]] Room used_in(Partition partition) const {
    Room room;
    for (const Request& request : groups) {
      if (request.need.partition == partition) room += request.need.shape * request.running;
    }
    return room;
  }
  [[nodiscard]] const Room& pending_in(Partition partition) const {
    return pending_apart.empty() ? pending : pending_apart[partition];
  }

  // A gang's holds are for all its tasks, so they are in the way of none.
  [[nodiscard]] std::optional<JobId> id_if_gang() const {
    return gang_size > 0 ? std::optional(job->id) : std::nullopt;
  }

  [[nodiscard]] bool prefers_nodes() const {
    return std::ranges::any_of(job->spec.groups,
                               [](const GroupSpec& group) { return !group.prefer_nodes.empty(); });
  }

  // Of a task of the group, or of the whole gang.
  [[nodiscard]] Need need_at_once(std::uint32_t group) const {
    Need need = groups[group].need;
    if (gang_size > 0) need.shape = gang_room;
    return need;
  }

  // The same, of the part that is in one partition.
  [[nodiscard]] Room room_at_once_in(std::uint32_t group, Partition partition) const {
    if (gang_size == 0) {
      return groups[group].need.partition == partition ? groups[group].need.shape : Room{};
    }
    Room room;
    for (std::size_t each = 0; each < groups.size(); ++each) {
      const Need& need = groups[each].need;
      if (need.partition == partition) room += need.shape * job->spec.groups[each].count;
    }
    return room;
  }

  // Of `room`, which is for tasks of the group or for the whole gang, what counts toward the limit.
  [[nodiscard]] Room part_toward(Limit limit, Partition partition, std::uint32_t group,
                                 const Room& room) const {
    if (!is_by_partition(limit)) return room;
    if (spans_partitions) return room_at_once_in(group, partition);
    return groups[group].need.partition == partition ? room : Room{};
  }

  // Of those that have a turn, the one that has gone longest without a start.
  [[nodiscard]] std::optional<std::uint32_t> least_served_group() const {
    std::optional<std::uint32_t> least;
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
      if (groups[group].shape_class &&
          (!least || groups[group].last_start < groups[*least].last_start)) {
        least = group;
      }
    }
    return least;
  }

  [[nodiscard]] Time unserved_since(std::uint32_t group) const {
    // A small job keeps its place, so that it does not queue again for each task.
    constexpr std::int64_t kFewTasks = 8;
    if (static_cast<std::int64_t>(last_serial) + groups[group].waiting <= kFewTasks &&
        !job->spec.master) {
      return job->submitted;
    }
    return std::max(waiting_since.value_or(job->submitted), groups[group].last_start);
  }

  [[nodiscard]] Time end_of_task_started(Time start) const {
    return job->spec.time_limit ? start + *job->spec.time_limit : kNoEnd;
  }
};

// How a queue, or a user in a leaf, stands with its siblings by past use. UsageMemory works it out.
struct Balance {
  double used = 0;   // Dominant-resource seconds, with the whole cluster as the unit.
  double lead = 0;   // What it has used, less its due.
  double ratio = 1;  // What it has used, over its due.
  // A part of the cluster that is added to its use when it is put in order.
  double handicap = 0;

  // Within this, a difference is only the rounding of whole tasks.
  static constexpr double kEven = 0.02;
  [[nodiscard]] bool is_ahead() const { return ratio > 1 + kEven; }
  [[nodiscard]] bool is_behind() const { return ratio < 1 - kEven; }
};

using Balances = std::array<Balance, kAppetites>;

// One user in one leaf.
struct MemberAccount {
  Room used;
  QueueId queue{};
  std::int64_t jobs = 0;  // 0 while the slot is unused.
  std::int64_t waiting_jobs = 0;
  double weight = 1;
  double task_size = 0;  // As in PartitionAccount.
  Time last_start = Time::min();
  Balance balance;
  std::string name;
};

// Running tasks of one group whose time limits run out together.
struct Ending {
  Time when;
  JobSlot job = 0;
  std::uint32_t group = 0;
  NodeId node{};  // Set only under a label_max, since no other limit depends on it.

  auto operator<=>(const Ending&) const = default;
};

// One user beneath one queue, in one partition.
struct UserAccount {
  Room used;
  Room masters;
  std::int64_t running_jobs = 0;  // In any partition.
};

// What a queue holds on the nodes with a label for which it has a label_max.
struct LabelAccount {
  std::string label;
  Room used;
  Room limit = Room::each(kUnlimited);  // None where it would be all that those nodes have.
  Room ceiling;

  [[nodiscard]] bool is_among(const std::vector<std::string>& labels) const {
    return std::ranges::find(labels, label) != labels.end();
  }
};

// What a queue, with all that is beneath it, has and wants in one partition. What each start and
// end reads comes first, down to `guarantee`.
struct PartitionAccount {
  Room used;
  Room pending;
  std::int64_t named_millicores = 0;
  // In a leaf: the dominant share of the latest task or gang to wait or to start, and of
  // the latest of each appetite.
  double task_size = 0;
  std::array<double, kAppetites> task_sizes{};
  Balances balances;  // As of the last sample of use.

  // Its quotas as amounts, for the nodes that there are now.
  Room guarantee;
  Room limit = Room::each(kUnlimited);  // Its `max`, or its `label_max` for the partition's label.
  Room user_limit = Room::each(kUnlimited);
  Room ceiling;   // The most that it could get, under the limits above it too.
  Room capacity;  // Its guarantee, or else its weight's part of the parent's capacity.

  Room used_with_named;  // By the tasks that have a named resource.
  // In a leaf: what its jobs of these two appetites use and wait for.
  Room demand_for_memory;
  Room demand_for_named;
  Room used_by_idle;
  Room masters;
  std::map<std::string, UserAccount> users;  // Kept only where users have a limit.
  mutable WaitingUsers waiting_users;        // Brought up to date when a min_user_share is checked.
  Parts share{};                             // As of the last sample of use.

  [[nodiscard]] Room demand() const { return used + pending; }
  [[nodiscard]] const UserAccount& user(const std::string& name) const;
};

// A queue, and then each one above it.
using Lineage = boost::container::small_vector<QueueId, 4>;

// Every figure covers the queue and all that is beneath it. What each start and end reads comes
// first.
struct QueueAccount {
  Lineage lineage;
  bool limits_users = false;
  bool divides_among_users = false;  // A leaf with a user_limit_factor or a min_user_share.
  bool limits_labels = false;        // It, or a queue above it, has a label_max.
  bool limits_jobs = false;          // It, or a queue above it, limits the running jobs.
  bool limits_room = false;          // It limits what it, a user or a label may have.
  bool is_stirred = false;
  // Its weight and its siblings' are counted in this, which keeps the heaviest within range.
  double weight_unit = 1;
  std::int64_t jobs = 0;
  std::int64_t running_jobs = 0;
  std::vector<LimitClaim> claims;  // On its own limits.
  boost::container::small_vector<PartitionAccount, 1> partitions;

  // By user, the jobs with tasks that may be placed. Kept only in a leaf with a min_user_share.
  std::map<std::string, std::map<JobId, JobSlot>> waiting;
  std::vector<LabelAccount> labels;
  std::int64_t made_children = 0;
  std::map<Ending, std::int64_t> endings;  // How many of each. Kept only if it limits room.

  [[nodiscard]] PartitionAccount& in(Partition partition) { return partitions[partition]; }
  [[nodiscard]] const PartitionAccount& in(Partition partition) const {
    return partitions[partition];
  }
  [[nodiscard]] const Balance& balance_in_lane(Kind lane) const {
    return in(partition_of_lane(lane)).balances[raw(appetite_in(lane))];
  }
  // These are sums over the partitions.
  [[nodiscard]] Room total(Room PartitionAccount::* figure) const {
    Room sum;
    for (const PartitionAccount& each : partitions) sum += each.*figure;
    return sum;
  }
  [[nodiscard]] Room used() const { return total(&PartitionAccount::used); }
  [[nodiscard]] Room pending() const { return total(&PartitionAccount::pending); }
};

// What placement rules need to know of a node.
struct Site {
  bool is_exclusive = false;
  Tally<std::string> tags;
  Tally<std::string> avoided;
  Room masters;
};

}  // namespace heddle

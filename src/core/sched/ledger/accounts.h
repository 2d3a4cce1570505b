#pragma once

#include <algorithm>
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
#include "core/sched/ledger/places.h"
#include "core/sched/ledger/room.h"
#include "core/sched/ledger/shape_table.h"

namespace heddle {

constexpr Time kNoEnd = Time::max();
// How long a task waits for one of its prefer_nodes while another node has room.
constexpr Duration kLocalityWait = std::chrono::seconds(3);

// A job's position in the ledger. It passes to another job once this one has left.
using JobSlot = std::uint32_t;

struct Spot {
  std::uint32_t group = 0;
  NodeId node{};
};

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
  bool is_listed = false;  // Its tasks may be placed.
  bool has_rules = false;  // Or preferences, or tags.
  // Set while it is listed. A gang has its turn by its first group.
  std::optional<ShapeClass> shape_class;
  // Its tasks, counted only where a rule asks.
  Tally<NodeId> on_nodes;
  Tally<Place> spread_places;
};

// What one job has and wants.
struct JobAccount {
  std::shared_ptr<const Job> job;  // Null while the slot is unused.
  QueueId queue{};
  std::int64_t priority = 0;
  std::int64_t aged_priority = 0;
  double rank = 0;  // In a `turnaround` leaf.
  std::optional<Time> waiting_since;
  Time last_start = Time::min();
  Time review_at = kNoEnd;  // When it ages, or has waited long enough for something.
  Time ranked_until = kNoEnd;
  bool has_started = false;
  std::uint64_t last_serial = 0;
  std::vector<Request> groups;
  Room used;
  Room pending;  // Of the tasks that may be placed.
  std::int64_t running_masters = 0;
  std::int64_t gang_size = 0;  // 0 for a job that is no gang.
  // The nodes of its tasks, by serial, if one of them can cost it the others.
  IdTable<std::uint64_t, NodeId> members;

  std::vector<std::string> avoided_nodes;  // By its workers.
  // For a job with a master: the cores that its workers name on each node, without reserving them.
  IdTable<NodeId, std::int64_t> worker_millicores;
  Tally<Place> near_places;
  Tally<Place> preferred_places;
  std::vector<bool> possible_places;  // For `near`. Empty where any will do.
  std::optional<Place> pinned;        // While a gang is tried in one place.

  Room gang_room;
  std::vector<Spot> spots_if_empty;
  bool is_misfit = false;  // A gang that even empty nodes could not take.

  [[nodiscard]] std::int64_t worker_millicores_on(NodeId node) const {
    const std::int64_t* const named = worker_millicores.find(node);
    return named == nullptr ? 0 : *named;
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

  [[nodiscard]] Time end_of_task_started(Time start) const {
    return job->spec.time_limit ? start + *job->spec.time_limit : kNoEnd;
  }
};

struct UserAccount {
  Room used;
  Room masters;
  std::int64_t running_jobs = 0;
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

// Every figure covers the queue and all that is beneath it. What each start and end reads comes
// first.
struct QueueAccount {
  std::vector<QueueId> lineage;  // The queue, then each one above it.
  bool limits_users = false;
  bool divides_among_users = false;  // A leaf with a user_limit_factor or a min_user_share.
  bool limits_labels = false;        // It, or a queue above it, has a label_max.
  bool limits_jobs = false;          // It, or a queue above it, limits the running jobs.
  bool is_stirred = false;
  // Its weight and its siblings' are counted in this, which keeps the heaviest within range.
  double weight_unit = 1;
  std::int64_t named_millicores = 0;
  std::int64_t jobs = 0;
  std::int64_t running_jobs = 0;
  Room used;
  Room pending;

  // Its quotas as amounts, for the nodes that there are now.
  Room guarantee;
  Room limit = Room::each(kUnlimited);
  Room user_limit = Room::each(kUnlimited);
  Room ceiling;   // The most that it could get, under the limits above it too.
  Room capacity;  // Its guarantee, or else its weight's part of the parent's capacity.

  Room used_with_named;  // By tasks that have a named resource.
  Room masters;
  std::map<std::string, UserAccount> users;  // Kept only where users have a limit.
  // By user, the jobs with tasks that may be placed. Kept only in a leaf with a min_user_share.
  std::map<std::string, std::map<JobId, JobSlot>> waiting;
  std::vector<LabelAccount> labels;
  std::int64_t made_children = 0;

  [[nodiscard]] const UserAccount& user(const std::string& name) const;
};

struct Task {
  Time end;  // By its time limit.
  AttemptId id;
  JobSlot job = 0;
  std::uint32_t group = 0;
  Time saved;  // Its start, or its last checkpoint.
  std::optional<double> cost;
  bool is_noticed = false;
  bool is_gone = false;  // In a TrialState.
};

// What placement rules need to know of a node.
struct Site {
  bool is_exclusive = false;
  Tally<std::string> tags;
  Tally<std::string> avoided;
  // The groups that preemption is freeing room for here.
  std::vector<std::pair<std::shared_ptr<const Job>, std::uint32_t>> promised;
};

// A node's tasks, in the order in which their time limits run out.
using NodeTasks = std::vector<Task>;

// Room on one node, kept for waiting tasks of one job.
struct Hold {
  JobId owner{};
  JobSlot job = 0;  // Good only during the round.
  std::uint32_t group = 0;
  NodeId node{};
  Room room;
  // When enough time limits will have run out. Without one, the room is kept as it frees.
  std::optional<Time> start;
  Time end = kNoEnd;
  Room spare;            // What the node has beside it at its start.
  bool is_firm = false;  // Preemption frees it, so nobody passes it and it is never lifted.

  // Whether a task that starts now and runs until `until` is still there at the hold's start.
  [[nodiscard]] bool meets(Time until) const { return !start || until > *start; }
};

}  // namespace heddle

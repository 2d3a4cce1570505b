#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/cluster.h"
#include "model/id_map.h"
#include "sched/node_index.h"
#include "sched/room.h"
#include "sched/shape_table.h"

namespace heddle {

constexpr Time kNoEnd = Time::max();

// A job's position in the books. It passes to another job once this one has left.
using JobSlot = std::uint32_t;

// All the tasks of one group.
struct Request {
  Need need;
  std::int64_t load_millicores = 0;   // What a task that reserves nothing would like to use.
  std::int64_t named_millicores = 0;  // The same, if it is a shared task and says so.
  std::int64_t waiting = 0;
  bool fits_a_node = false;               // Were the node empty.
  std::optional<ShapeClass> shape_class;  // Set while its tasks may be placed.
};

struct JobAccount {
  std::shared_ptr<const Job> job;  // Null while the slot is unused.
  QueueId queue{};
  std::int64_t priority = 0;
  std::int64_t aged_priority = 0;
  double rank = 0;  // In a `turnaround` leaf.
  std::optional<Time> waiting_since;
  Time ages_at = kNoEnd;
  Time ranked_until = kNoEnd;
  bool has_started = false;
  std::uint64_t last_serial = 0;
  std::vector<Request> groups;
  std::vector<std::string> avoided_nodes;  // By its workers.
  // For a job with a master: the cores that its workers name on each node, without reserving them.
  std::map<NodeId, std::int64_t> worker_millicores;
  Room used;
  Room pending;  // Of the tasks that may be placed.
  std::int64_t running_masters = 0;

  [[nodiscard]] Time end_of_task_started(Time start) const {
    return job->spec.time_limit ? start + *job->spec.time_limit : kNoEnd;
  }
};

struct UserAccount {
  Room used;
  std::int64_t running_jobs = 0;
};

// Every figure covers the queue and all that is beneath it.
struct QueueAccount {
  std::vector<QueueId> lineage;  // The queue, then each one above it.
  Room used;
  Room pending;
  Room masters;
  std::int64_t named_millicores = 0;
  std::int64_t jobs = 0;
  std::int64_t running_jobs = 0;
  std::map<std::string, UserAccount> users;  // Kept only where users have a limit.

  // Its quotas as amounts, for the nodes that there are now.
  Room guarantee;
  Room limit = Room::each(kUnlimited);
  Room user_limit = Room::each(kUnlimited);
  Room ceiling;  // The most that it could get, under the limits above it too.
  bool limits_users = false;
  bool limits_jobs = false;  // It, or a queue above it, limits the running jobs.
};

struct Task {
  Time end;  // By its time limit.
  AttemptId id;
  JobSlot job = 0;
  std::uint32_t group = 0;
};

// A node's tasks, in the order in which their time limits run out.
using NodeTasks = std::vector<Task>;

// Who has what, and who wants what. It decides nothing.
struct Books {
  explicit Books(ClusterSpec spec);

  JobSlot add_job(std::shared_ptr<const Job> job, QueueId queue);
  // It must have no task.
  void remove_job(JobSlot slot);
  // Works out the job's requests again, from its spec and the nodes.
  void shape_requests(JobAccount& job) const;
  // Brings the job's classes, and the pending room above it, in line with its waiting counts.
  void list_requests(JobAccount& job);
  void count_as_running(JobAccount& job, bool running);

  void add_task(NodeId node, const Task& task);
  Task remove_task(NodeId node, AttemptId id);
  [[nodiscard]] const Request& request_of(const Task& task) const {
    return jobs[task.job].groups[task.group];
  }

  [[nodiscard]] QueueAccount& queue(QueueId id) { return queues[raw(id)]; }
  [[nodiscard]] const QueueAccount& queue(QueueId id) const { return queues[raw(id)]; }
  // The resource of which `room` is the largest part of the cluster, and that part.
  [[nodiscard]] std::pair<Kind, double> dominant(const Room& room) const;
  [[nodiscard]] double part_of_cluster(const Room& room, Kind kind) const {
    return static_cast<double>(room[kind]) * part_per_unit[kind];
  }

  // Recounts every sum, and stops the process if one differs.
  void audit() const;

  ClusterSpec cluster;
  ResourceNames names;
  NodeIndex nodes;
  std::vector<NodeTasks> tasks;  // By node.
  std::array<double, kKinds> part_per_unit{};
  std::vector<QueueAccount> queues;
  std::vector<JobAccount> jobs;
  IdMap<JobId, JobSlot> slots;
  ShapeTable shapes;

 private:
  void charge(NodeId node, const Task& task, std::int64_t count);

  std::vector<JobSlot> unused_slots_;
};

}  // namespace heddle

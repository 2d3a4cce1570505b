#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/id_map.h"
#include "base/large_vector.h"
#include "base/slab.h"
#include "core/sched/ledger/node_index.h"
#include "core/sched/ledger/queue_tree.h"

namespace heddle {

// Who has what, and who wants what. To the queues it adds the nodes, the jobs and their tasks, and
// it keeps the sums of all of them in step. It decides nothing.
struct Ledger : QueueTree {
  using QueueTree::QueueTree;

  // The same nodes with nothing on them, and no queues.
  [[nodiscard]] Ledger bare() const;
  void set_node(NodeId id, const NodeSpec& spec, Presence presence);

  JobSlot add_job(std::shared_ptr<const Job> job, QueueId queue);
  // It must have no task.
  void remove_job(JobSlot slot);
  // Works out the job's requests again, from its spec and the nodes.
  void shape_requests(JobAccount& job) const;
  void note_rules(JobSlot slot);
  // Brings the job's classes, and the pending room above it, in line with its waiting counts.
  void list_requests(JobAccount& job);
  void count_as_running(JobAccount& job, bool running);

  void add_task(NodeId node, const Task& task);
  Task remove_task(NodeId node, AttemptId id);
  // Null if it is not there.
  [[nodiscard]] Task* find_task(NodeId node, AttemptId id);
  [[nodiscard]] const Task* find_task(NodeId node, AttemptId id) const {
    return const_cast<Ledger*>(this)->find_task(node, id);
  }
  // The task or gang is the latest to wait or to start in its leaf.
  void note_task_size(const JobAccount& job, std::uint32_t group);
  // For trials. Each counts `count` tasks, which may be negative, in more figures than the one
  // before.
  void count_for_rules(NodeId node, JobSlot slot, std::uint32_t group, std::int64_t count);
  void take_room(NodeId node, JobSlot slot, std::uint32_t group, std::int64_t count);
  void charge(NodeId node, JobSlot slot, std::uint32_t group, std::int64_t count);
  [[nodiscard]] const Request& request_of(const Task& task) const {
    return jobs[task.job].groups[task.group];
  }

  // The resource of which `room` is the largest part of the cluster, and that part.
  [[nodiscard]] std::pair<Kind, double> dominant(const Room& room) const;
  [[nodiscard]] double part_of_cluster(const Room& room, Kind kind) const {
    return static_cast<double>(room[kind]) * part_per_unit[kind];
  }

  // Of the order.
  [[nodiscard]] Kind count_lanes() const {
    return partition_labels.empty() ? names.count() : kKinds + partition_labels.size();
  }

  // As of the last sample of use. Shares are not whole amounts.
  [[nodiscard]] double share_of(QueueId id, Partition partition, Kind kind) const {
    constexpr double kSteps = 1000;
    const double share =
        queue(id).in(partition).share[kind] * static_cast<double>(nodes.total()[kind]);
    return std::round(share * kSteps) / kSteps;
  }

  ResourceNames names;
  NodeIndex nodes;
  Places places;
  LargeVector<NodeTasks> tasks;  // By node.
  std::vector<Site> sites;       // By node.
  Tally<std::string> tags;
  std::set<JobSlot> seekers;  // The jobs with a `with`.
  // The jobs that depend on how many nodes there are and where, and not only on their sorts.
  std::set<JobSlot> counting_nodes;
  std::int64_t idle_tasks = 0;
  bool has_node_managers = false;
  bool is_bare = false;
  std::array<double, kKinds> part_per_unit{};
  // What the nodes of each partition have, closed ones too.
  std::vector<Room> partition_sizes = std::vector<Room>(count_partitions());
  // What the open nodes of each partition have, and those of the default one that are exclusive.
  std::vector<Room> partition_totals = std::vector<Room>(count_partitions());
  Room exclusive_total;
  Slab<JobAccount> jobs;
  IdMap<JobId, JobSlot> slots;
  Slab<MemberAccount> members;
  std::map<std::pair<QueueId, std::string>, MemberSlot> member_slots;
  // The jobs that run nothing but their master, whether or not they wait for a worker.
  std::map<JobId, JobSlot> lone_masters;
  std::uint64_t lone_changes = 0;   // Counts the times that one of them was listed, or left.
  std::uint64_t limit_changes = 0;  // Counts the times that some queue's user_max was worked out.
  ShapeTable shapes;

 private:
  MemberSlot join(QueueId leaf, const std::string& user);
  void note_pending(JobAccount& job, const Room& pending, std::vector<Room> apart);
  void note_demand(const JobAccount& job, Partition partition, const Room& more);
  void count_ending(NodeId node, const Task& task, std::int64_t count);
  void note_user(const JobAccount& job);
  void note_if_waiting(const JobAccount& job, bool waits);
};

}  // namespace heddle

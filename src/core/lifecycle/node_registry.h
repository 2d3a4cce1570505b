#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/lifecycle/round.h"
#include "core/lifecycle/state/node_life.h"
#include "core/sched/scheduler.h"

namespace heddle {

// Owns what is known of each node: its name and key, whether it is connected, draining or set
// aside, and which of its GPUs are busy. It tells the scheduler which nodes take tasks, but never
// touches a task itself: that is NodeReconciler's job.
class NodeRegistry {
 public:
  NodeRegistry(Scheduler& scheduler, Round& round) : scheduler_(scheduler), round_(round) {}

  // Gives the name to the agent that holds `key`.
  Result<> enroll(const std::string& name, const std::string& key);
  // At the deadline its tasks are stopped, to run elsewhere. Without one they are left to end.
  Result<> drain(const std::string& name, std::optional<Time> deadline);
  Result<> resume(const std::string& name);
  // Its link has broken. It keeps its tasks, and gets no more.
  void observe_silence(const std::string& name);

  // By NodeId, removed ones included.
  [[nodiscard]] const std::vector<NodeLife>& all() const { return nodes_; }
  [[nodiscard]] const std::map<std::string, NodeId>& by_name() const { return ids_; }
  [[nodiscard]] const NodeLife& at(NodeId id) const { return nodes_[raw(id)]; }
  // Null if there is none.
  [[nodiscard]] const NodeLife* find(const std::string& name) const;
  [[nodiscard]] NodeId id_of(const std::string& name) const { return ids_.at(name); }
  [[nodiscard]] const NodeTasks& tasks_on(NodeId id) const {
    return scheduler_.ledger().tasks[raw(id)];
  }

  // The rest is for Control and its other parts.
  void restore(const NodeRecord& record);
  // Adds the name if it is new.
  NodeId id_for(const std::string& name);
  void save(NodeId id);
  void update_presence(NodeId id);
  // The nodes are about to hear of a longer timeout, which the next leader must then keep to.
  void promise_timeout();

  // The node's tasks are reconciled between the two calls of each pair. A loss ends with save().
  void begin_report(NodeId id, const NodeReport& report);
  void finish_report(NodeId id, bool was_lost, bool has_leased_tasks);
  Result<NodeId> begin_removal(const std::string& name);
  void finish_removal(const std::string& name);
  void begin_loss(NodeId id) { nodes_[raw(id)].record.is_lost = true; }

  // An attempt that is given up with its node is a stray until the node says that it is gone.
  void add_stray(NodeId id, AttemptId attempt);
  void forget_stray(NodeId id, AttemptId attempt);
  [[nodiscard]] std::vector<NodeId> with_strays_of(JobId job) const;

  // Rings the alarms that are due, up to the first that ends a drain, and returns that node.
  std::optional<NodeId> take_overdue_drain(Time now);
  [[nodiscard]] Time next_alarm() const {
    return alarms_.empty() ? kNoEnd : alarms_.begin()->first;
  }

  [[nodiscard]] std::vector<std::int64_t> pick_gpus(NodeId id, const GroupSpec& group) const;
  void note_start(NodeId id, const Attempt& attempt);
  // Frees the attempt's GPUs, and sets the node aside if it is to blame for a streak of failures.
  void note_end(Time now, NodeId id, const Attempt& attempt, const GroupStatus& group,
                bool is_nodes_fault);

 private:
  [[nodiscard]] Result<NodeId> existing(const std::string& name) const;
  [[nodiscard]] Presence presence_of(NodeId id) const;
  void judge(Time now, NodeId id, const Attempt& attempt, const GroupStatus& group,
             bool is_nodes_fault);

  Scheduler& scheduler_;
  Round& round_;
  std::vector<NodeLife> nodes_;
  std::map<std::string, NodeId> ids_;
  std::set<std::pair<Time, NodeId>> alarms_;  // Drains' deadlines, and the ends of times aside.
  std::map<NodeId, FailureStreak> streaks_;   // Most nodes have none.
  std::set<NodeId> had_strays_;
  std::int64_t successes_ = 0;
};

}  // namespace heddle

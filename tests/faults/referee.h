#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "core/lifecycle/control.h"
#include "faults/bookkeeper.h"
#include "faults/etcd.h"
#include "faults/stage.h"
#include "manager/manager.h"

namespace heddle::faults {

// Sees what truly happens, on the nodes and in the store, and holds it against the promises.
class Referee {
 public:
  Referee(Stage& stage, const Etcd& etcd) : money(stage), stage_(stage), etcd_(etcd) {}

  // Users.
  void on_acknowledged(JobId id, const std::string& name);
  void on_cancel_acknowledged(JobId id);

  // Nodes.
  void on_order_to_start(const std::string& node, const Launch& launch);
  void on_process_start(const Launch& launch);
  void on_process_end(const Launch& launch);
  // It starts or is thawed, and it is frozen.
  void on_process_runs(const Launch& launch);
  void on_process_rests(const Launch& launch);
  // `is_own_result` unless a signal or its machine ended it.
  void on_outcome(AttemptId id, const Outcome& outcome, bool is_own_result);
  void on_forget(AttemptId id);
  // Two attempts alive need many faults at once, so these check the steps that rule that out.
  // `ends` is in true time.
  void on_lease(const std::string& key, Duration ends, Duration length);
  void check_fence(AttemptId id, Duration lease_length);

  // The leader.
  void on_heard_by_true_leader(const std::string& key) { last_heard_[key] = stage_.now(); }
  void before_write(const Batch& batch);
  void check_ledger(const ClusterView& view);
  void check_list(Manager& manager);

  // What has yet to come to rest in the store. Empty if nothing has.
  [[nodiscard]] std::string find_unsettled() const;
  void check_acknowledged();

  Bookkeeper money;
  bool only_managers_fail = false;
  bool has_one_clock = false;  // There is one manager, whose machine never reboots.

 private:
  using TaskKey = std::tuple<JobId, std::uint32_t, std::int64_t>;

  struct Truth {
    std::optional<Outcome> outcome;
    bool is_own_result = false;
  };

  void check_end(const Job& job, const Attempt& attempt);
  void check_result(const Job& job, const Attempt& attempt, const Truth& truth);
  void check_time_limit(const Attempt& attempt);
  void check_cancelled(const ClusterView& view);
  void note_node(const std::string& name, const std::optional<NodeRecord>& node);
  void check_queues(const ClusterView& view);
  void expect(bool holds, AttemptId id, std::string_view otherwise);

  Stage& stage_;
  const Etcd& etcd_;
  std::map<JobId, std::string> acknowledged_;
  std::set<JobId> cancelled_;
  std::map<AttemptId, Truth> ordered_;
  std::map<TaskKey, std::set<AttemptId>> running_;
  std::set<AttemptId> processes_;  // Running or frozen.
  std::map<AttemptId, Duration> placed_at_;
  // An operator who removes a node vouches that its tasks are gone. One who gives its name to
  // another machine cannot be told of them any more.
  std::set<AttemptId> on_removed_nodes_;
  std::set<AttemptId> on_replaced_nodes_;
  std::map<std::string, Duration> last_heard_;  // By the agent's key.
};

}  // namespace heddle::faults

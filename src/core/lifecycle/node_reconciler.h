#pragma once

#include <string>

#include "core/lifecycle/admission.h"
#include "core/lifecycle/app_masters.h"
#include "core/lifecycle/node_registry.h"
#include "core/lifecycle/task_runner.h"

namespace heddle {

// Brings the tasks that are booked on a node in line with what has become of the node: it has
// reported, is lost or removed, or its drain has run out. It keeps nothing between calls.
class NodeReconciler {
 public:
  NodeReconciler(NodeRegistry& nodes, JobTable& jobs, TaskRunner& tasks, AppMasters& masters,
                 Admission& admission, Round& round)
      : nodes_(nodes),
        jobs_(jobs),
        tasks_(tasks),
        masters_(masters),
        admission_(admission),
        round_(round) {}

  // A report may come late or more than once.
  NodeId observe_node(Time now, const NodeReport& report);
  // It has been silent for its timeout.
  void lose_node(Time now, const std::string& name);
  Result<> remove_node(Time now, const std::string& name);
  // A NodeManager no longer honours the grants of the workers that it has not started.
  void void_grants(Time now, const std::string& name);
  void enforce_drains(Time now);

 private:
  void skip_ids_in(const NodeReport& report);
  bool end_missing(Time now, NodeId node, const NodeReport& report);
  void stop_unwanted(Time now, NodeId node, const NodeReport& report);
  void lose_attempt(Time now, NodeId node, AttemptId id, std::string note);
  void lose_all_on(Time now, NodeId id, const std::string& note);

  NodeRegistry& nodes_;
  JobTable& jobs_;
  TaskRunner& tasks_;
  AppMasters& masters_;
  Admission& admission_;
  Round& round_;
};

}  // namespace heddle

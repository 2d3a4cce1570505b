#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/model/node_link.h"
#include "os/timers.h"

namespace heddle {

// The nodes that the manager can reach, and how long each of the others has been silent.
class NodeLinks {
 public:
  using Overdue = std::function<void(const std::string& name)>;

  NodeLinks(Timers& timers, Overdue on_overdue);

  void connect(const std::string& name, NodeLink& link);
  void disconnect(const std::string& name) { links_.erase(name); }
  // Starts the node's time, unless it is running already.
  void await(const std::string& name, Duration timeout);
  void stop_awaiting(const std::string& name) { time_left_.erase(name); }

  // Null unless it is connected.
  [[nodiscard]] NodeLink* find(const std::string& name) const;
  [[nodiscard]] const std::map<std::string, NodeLink*>& all() const { return links_; }

  // So that the application's files can be removed there when its job is over.
  void note_host(JobId job, const std::string& application, const std::string& node);
  void end_application(JobId job);
  // Tells every node, soon.
  void discard_logs(const std::vector<JobId>& jobs);

 private:
  struct Application {
    std::string external_id;
    std::vector<const std::string*> hosts;  // In `names_`, sorted, and each once.
  };

  void tick();

  Timers& timers_;
  Overdue on_overdue_;
  std::map<std::string, NodeLink*> links_;
  std::map<std::string, Duration> time_left_;
  Subscription next_tick_;
  std::map<JobId, Application> applications_;
  std::set<std::string> names_;  // Of every host so far.
  std::vector<JobId> expired_;
  Subscription next_discard_;
};

}  // namespace heddle

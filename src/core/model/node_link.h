#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/shared_text.h"
#include "core/model/attempt.h"
#include "core/model/cluster.h"
#include "core/model/job.h"

namespace heddle {

// The weight of each CPU group on a node, by path: class, then queues, then perhaps a user, then
// job, joined by '/'. Only the ratios between siblings mean anything. Weight 0 gets what nobody
// else wants.
using CpuPlan = std::map<std::string, double>;

// What runs in place of a group's command and a job's environment and workdir.
struct Program {
  std::vector<std::string> command;
  Environment env;
  std::string input;
};

// A task's place in its gang. Ranks count through the groups in order.
struct GangPlace {
  std::int64_t rank = 0;
  std::shared_ptr<const std::vector<std::string>> nodes;  // By rank.
  std::string first_address;                              // Of the node of rank 0.
  std::vector<std::int64_t> gpus_on_node;                 // Of all members on this one's node.
};

struct Launch {
  AttemptId attempt;
  std::shared_ptr<const Job> job;
  std::uint32_t group = 0;
  std::int64_t index = 0;
  std::int64_t count = 0;
  std::int64_t number = 0;
  std::vector<std::int64_t> gpus;
  std::optional<GangPlace> gang;
  SharedText cpu_group;  // The job's path in the node's CpuPlan.
  // The task's weight in that group, above 0 and at most 1. None where all tasks weigh the same.
  std::optional<double> cpu_weight;
  // In a job with a master: which of its attempts this belongs to, and what to run, first in the
  // master's protocol and then as that protocol's translation.
  std::int64_t master_number = 0;
  std::string request;
  std::optional<Program> program;
};

// The limits of a task that has been resized.
struct NewSize {
  AttemptId attempt;
  std::int64_t memory_mib = 0;
  std::optional<double> cpu_weight;  // As in Launch.
};

// The whole truth about a node: an attempt that is not listed does not run there, and never will.
struct NodeReport {
  NodeSpec spec;
  bool accepts_tasks = true;
  std::string trouble;      // What its health checks found wrong, if anything.
  std::string key;          // See NodeRecord.
  JobId last_logged_job{};  // The highest id that it may have logs of.
  std::map<AttemptId, std::optional<Outcome>> attempts;  // No outcome while it runs.
  std::vector<std::string> applications;                 // See Leftovers.
  // A drain is to wait, since applications that still run may fetch their shuffle data from it.
  bool serves_applications = false;
};

// How long a node's fenced tasks may run without further word from a leader.
struct Lease {
  Duration until{};  // On the node's uptime.
  Duration length{};
};

// Files that outlast their tasks on a node.
struct Leftovers {
  std::vector<JobId> logs;
  JobId logs_before{};                    // And those of all jobs with a lower id.
  std::vector<std::string> applications;  // Of jobs with a master, by external id.
};

// What the manager asks of an agent. Each order is given only after it is durable, and all but
// start() are safe to repeat.
class NodeLink {
 public:
  virtual ~NodeLink() = default;

  [[nodiscard]] virtual NodeReport report() const = 0;
  // Comes before the start() of any task whose group it brings.
  virtual void weigh(const CpuPlan& plan) = 0;
  virtual void start(const Launch& launch) = 0;
  virtual void stop(AttemptId attempt, Urgency urgency) = 0;
  virtual void resize(const NewSize& /*size*/) {}
  // Sends the task its notice signal, with no kill to follow. Not safe to repeat.
  virtual void warn(AttemptId attempt) = 0;
  // SIGQUIT to the task's process group, on which a JVM prints its threads.
  virtual void dump_threads(AttemptId attempt) = 0;
  // The outcome is in the store, so the node may drop it.
  virtual void forget(AttemptId attempt) = 0;
  // Those logs have expired, and those applications are over.
  virtual void discard(const Leftovers& leftovers) = 0;
  // The node is no longer one of the cluster's.
  virtual void dismiss() {}
  [[nodiscard]] virtual Usage usage(AttemptId attempt) const = 0;
  // The jobs with ended attempts whose logs it has yet to aggregate.
  [[nodiscard]] virtual std::vector<JobId> unsent_logs() const { return {}; }
};

// Which limits a node can enforce on its tasks. Its agent finds out, and the API tells.

struct Capability {
  std::string name;
  bool enforced = false;
  std::string detail;
};

struct Enforcement {
  int cgroup_version = 0;
  std::vector<std::string> cgroups;  // The folders above all tasks.
  std::vector<Capability> capabilities;
  std::string remedy;  // Empty if all is enforced.
};

}  // namespace heddle

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/lifecycle/control.h"
#include "manager/stored_usage.h"
#include "store/store.h"

namespace heddle::testing {

struct Ask {
  std::int64_t count = 1;
  std::optional<std::int64_t> millicores;
  std::int64_t gib = 1;
  std::string queue = "default";
  std::optional<std::int64_t> priority;
  std::optional<Duration> limit;
  std::int64_t gpus = 0;
};

JobSpec job_of(const Ask& ask);
// From the text of a config file.
ClusterSpec cluster_of(std::string_view toml);

// Control with a real store, make-believe nodes and a virtual clock. Each step runs a round and
// checks the ledger.
class Scenario {
 public:
  struct Running {
    std::string node;
    Launch launch;
    std::optional<Urgency> stop;
    int warnings = 0;
    std::optional<Outcome> outcome;  // Until it is forgotten.
  };

  explicit Scenario(std::vector<NodeSpec> nodes = {node("n", 4, 8, 0)}, ClusterSpec cluster = {});
  static NodeSpec node(std::string name, std::int64_t cores, std::int64_t gib,
                       std::int64_t gpus = 0);

  // A template, so that braces mean an Ask.
  JobId submit(const std::same_as<JobSpec> auto& spec) { return submit_as("ann", spec); }
  JobId submit_as(const std::string& user, JobSpec spec);
  JobId submit(const Ask& ask) { return submit(job_of(ask)); }
  void cancel(JobId job, Urgency urgency = Urgency::kWithGrace);
  // Ends the job's oldest running attempt.
  void end(JobId job, const Outcome& outcome = {.exit_code = 0});
  void end(AttemptId id, const Outcome& outcome);
  void advance(Duration span);
  void join(const NodeSpec& spec, const std::string& trouble = "");
  // The node gets no orders until it joins again.
  void silence(const std::string& name);
  Result<Warnings> reload(const ClusterSpec& cluster);
  Result<Warnings> change(JobId job, const JobChange& wanted);
  // Builds a new Control from the store, and has the nodes report that are not silent.
  void restart();
  void restart_with(const ClusterSpec& cluster);
  void restart_with_all_nodes_silent();
  void step();

  [[nodiscard]] std::vector<AttemptId> running(JobId job) const;
  [[nodiscard]] JobStatus status(JobId job) const;
  [[nodiscard]] State state(JobId job) const { return status(job).state; }
  [[nodiscard]] std::vector<Attempt> attempts(JobId job) const;
  [[nodiscard]] std::string why(JobId job) const;
  [[nodiscard]] Headcount headcount_of(std::string_view queue) const;
  [[nodiscard]] NodeView view_of(const std::string& node) const;
  [[nodiscard]] Store& store() const { return *store_; }

  Time now;
  std::unique_ptr<Control> control;
  std::map<AttemptId, Running> on_nodes;
  std::optional<Time> wake_at;

 private:
  void report(const NodeSpec& spec, const std::string& trouble = "");

  ClusterSpec cluster_;
  std::map<std::string, NodeSpec> nodes_;
  std::map<std::string, NodeId> node_ids_;
  std::set<std::string> silent_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<StoredUsage> usage_;
  std::set<AttemptId> ever_started_;
};

}  // namespace heddle::testing

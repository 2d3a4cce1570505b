#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "core/lifecycle/control.h"

namespace heddle::testing {

// Control under random queues, nodes, jobs and events, all drawn from one seed. It keeps books of
// its own from the decisions alone, and checks them after each round.
class RandomCluster {
 public:
  // `rich` adds gangs, placement rules and preemption. `has_site_limits` adds limits on users and
  // labels, and queues that are made on demand.
  RandomCluster(unsigned seed, bool rich, bool has_site_limits = false);

  // Some events at one instant, and a round.
  void step();
  // From now on nothing arrives and no task ends by itself. Returns once nothing more happens, or
  // false if that seems not to come.
  bool come_to_rest();
  [[nodiscard]] const std::string& history() const { return history_; }
  [[nodiscard]] std::int64_t kills() const { return kills_; }

 private:
  struct Task {
    NodeId node{};
    std::uint32_t group = 0;
    Time ends;
    std::optional<Time> warned;
    bool stopped = false;
  };

  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(random_()) % end; }
  bool one_in(std::int64_t n) { return below(n) == 0; }
  ClusterSpec draw_queues();
  QueueSpec draw_queue(std::string path, QueueId parent);
  void draw_site_limits(ClusterSpec& cluster);
  void draw_site_limits(QueueSpec& queue);
  GroupSpec draw_group();
  void draw_rules(JobSpec& spec);
  void submit();
  void disturb();
  void report(std::size_t node);
  void end_due_tasks();
  void decide();
  void take_in(const Start& start);
  void take_in(const Warn& warn);
  void take_in(const Stop& stop);
  void take_in(const Forget& /*forget*/) {}

  [[nodiscard]] Amounts size_of(AttemptId id) const;
  [[nodiscard]] const GroupSpec& group_of(AttemptId id) const;
  void check_nodes() const;
  void check_limits() const;
  void check_site_limits(AttemptId id) const;
  void check_shares() const;
  void check_reasons() const;
  void check_gangs() const;
  void check_rules(AttemptId id) const;
  void check_takers();

  std::mt19937 random_;
  bool rich_;
  bool has_site_limits_;
  std::vector<std::string> leaves_;
  Control control_;
  Time now_;
  std::optional<Time> wake_at_;
  std::vector<NodeReport> nodes_;
  std::map<JobId, JobRecord> jobs_;
  std::map<AttemptId, Task> tasks_;
  std::vector<AttemptId> started_;  // In the last round.
  std::map<JobId, Time>
      owed_;  // Jobs for which a task was killed, and that have not started one since.
  bool is_resting_ = false;
  std::int64_t kills_ = 0;
  std::string history_;
};

}  // namespace heddle::testing

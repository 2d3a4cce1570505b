#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "control/control.h"

namespace heddle::testing {

// Control under random queues, nodes, jobs and events, all drawn from one seed. It keeps books of
// its own from the decisions alone, and checks them after each round.
class RandomCluster {
 public:
  explicit RandomCluster(unsigned seed);

  // Some events at one instant, and a round.
  void step();
  [[nodiscard]] const std::string& history() const { return history_; }

 private:
  struct Task {
    NodeId node{};
    std::uint32_t group = 0;
    Time ends;
  };

  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(random_()) % end; }
  bool one_in(std::int64_t n) { return below(n) == 0; }
  ClusterSpec draw_queues();
  QueueSpec draw_queue(std::string path, QueueId parent);
  GroupSpec draw_group();
  void submit();
  void disturb();
  void report(std::size_t node);
  void end(AttemptId id, const Outcome& outcome);
  void decide();

  [[nodiscard]] Amounts size_of(AttemptId id) const;
  void check_nodes() const;
  void check_limits(const std::vector<AttemptId>& started) const;
  void check_shares() const;
  void check_reasons() const;

  std::mt19937 random_;
  std::vector<std::string> leaves_;
  Control control_;
  Time now_;
  std::optional<Time> wake_at_;
  std::vector<NodeReport> nodes_;
  std::map<JobId, JobRecord> jobs_;
  std::map<AttemptId, Task> tasks_;
  std::string history_;
};

}  // namespace heddle::testing

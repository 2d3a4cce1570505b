// How fast the core places tasks, on one thread: Control with no store and no agent.

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "control/control.h"
#include "model/text.h"

namespace heddle {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kNodes = 10'000;
constexpr int kFanOut = 10;  // Three levels of it make 1,000 leaves.
constexpr int kJobs = 10'000;
constexpr std::int64_t kTasksPerJob = 100;

class Bench {
 public:
  Bench() : control_(make_queues(), {}) {
    for (int i = 0; i < kNodes; ++i) {
      const std::int64_t cores = i % 3 == 0 ? 64 : 32;
      NodeSpec node{
          .name = compose("n{}", i),
          .capacity = {
              .millicores = cores * 1000, .memory_mib = cores * 4096, .tasks = cores * 16}};
      if (i % 10 == 0) node.resources["gpu"] = 8;
      control_.observe_node(now_, {.spec = node});
    }
  }

  // Each round brings a hundredth of the jobs.
  void fill() {
    const Clock::time_point start = Clock::now();
    std::int64_t placed = 0;
    for (int job = 1; job <= kJobs; ++job) {
      submit();
      if (job % (kJobs / 100) == 0) placed += decide();
    }
    report("filling the empty cluster", placed, Clock::now() - start);
  }

  // The cluster stays full: each job that ends is replaced by a new one.
  void churn(int ends_per_round, int rounds) {
    std::int64_t placed = 0;
    std::vector<Clock::duration> times;
    const Clock::time_point start = Clock::now();
    for (int round = 0; round < rounds; ++round) {
      const Clock::time_point round_start = Clock::now();
      now_ += Duration(1 + (ends_per_round / 100));
      for (int i = 0; i < ends_per_round; ++i) {
        std::swap(running_[below(running_.size())], running_.back());
        control_.observe_end(now_, running_.back().first, running_.back().second, {.exit_code = 0});
        running_.pop_back();
      }
      placed += decide();
      times.push_back(Clock::now() - round_start);
    }
    report(compose("full cluster, {} a round", counted(ends_per_round, "end")), placed,
           Clock::now() - start);
    std::ranges::sort(times);
    std::printf("  99 %% of rounds within %.3f ms; %zu tasks run\n",
                to_seconds(times[times.size() * 99 / 100]) * 1000, running_.size());
  }

  void audit() const { control_.audit(); }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  ClusterSpec make_queues() {
    ClusterSpec cluster;
    cluster.queues.resize(1);
    for (std::uint32_t parent = 0; parent <= kFanOut + (kFanOut * kFanOut); ++parent) {
      for (int i = 0; i < kFanOut; ++i) {
        QueueSpec queue{.path = compose("q{}", cluster.queues.size()),
                        .parent = QueueId{parent},
                        .is_leaf = parent > kFanOut,
                        .weight = static_cast<double>(1 + below(4))};
        if (i == 0) queue.min.fraction_of_each = 0.1;
        if (i == 1) queue.max.fraction_of_each = 0.05;
        if (i == 2) queue.rules.policy = Policy::kFifo;
        if (i == 3) queue.rules.demand_weight = DemandWeight::kSqrt;
        if (queue.is_leaf) leaves_.push_back(queue.path);
        cluster.queues.push_back(std::move(queue));
      }
    }
    return cluster;
  }

  void submit() {
    JobSpec spec{.queue = leaves_[below(leaves_.size())],
                 .priority = static_cast<std::int64_t>(below(3)),
                 .groups = {{.count = kTasksPerJob, .memory_mib = std::int64_t{512} << below(6)}}};
    const std::size_t sort = below(20);
    if (sort >= 4) spec.groups[0].millicores = std::int64_t{500} << below(5);
    if (sort == 3) spec.groups[0].millicores = 1000;
    if (sort <= 3) spec.cpu = CpuClass::kShared;
    if (sort == 4) spec.groups[0].resources["gpu"] = std::int64_t{1} << below(3);
    if (below(2) == 0) spec.time_limit = std::chrono::hours(1 + below(24));
    // A few are larger than their queue's maximum.
    if (!control_.submit(now_, {.name = compose("u{}", below(500))}, std::move(spec))) submit();
  }

  std::int64_t decide() {
    const Round round = control_.decide(now_);
    const std::size_t before = running_.size();
    for (const Decision& decision : round.decisions) {
      if (const auto* const start = std::get_if<Start>(&decision)) {
        running_.emplace_back(start->node, start->launch.attempt);
      }
    }
    for (const auto& [id, status] : round.writes.statuses) {
      if (is_over(status.state)) submit();
    }
    return static_cast<std::int64_t>(running_.size() - before);
  }

  static void report(const std::string& what, std::int64_t placed, Clock::duration took) {
    std::printf("%s: %.0f placements a second (%ld in %.2f s)\n", what.c_str(),
                static_cast<double>(placed) / to_seconds(took), placed, to_seconds(took));
  }

  std::mt19937 random_{1};
  std::vector<std::string> leaves_;
  Control control_;
  Time now_;
  std::vector<std::pair<NodeId, AttemptId>> running_;
};

}  // namespace
}  // namespace heddle

int main() {
  heddle::Bench bench;
  bench.fill();
  bench.churn(1000, 200);
  bench.churn(100, 1000);
  bench.churn(1, 20'000);
  bench.audit();
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  std::printf("peak memory: %ld MB\n", usage.ru_maxrss / 1000);
}

// What ten times as much of one thing does to the cost of a placement.

#include <cstdio>

#include "churn.h"
#include "os/huge_pages.h"

namespace heddle::bench {
namespace {

// A tenth of placement_bench's cluster in every way.
constexpr Scale kSmall{.nodes = 5000, .fan_out = 8, .jobs = 2500, .tasks_per_job = 100};
constexpr int kEndsPerRound = 100;
constexpr int kMeasuredRounds = 2000;

// After as many ends as there are tasks, for the cluster to settle.
Pace pace_at(Scale scale, bool has_everything) {
  scale.has_everything = has_everything;
  Churn cluster(scale);
  cluster.fill();
  const auto rounds = static_cast<int>(cluster.count_running() / kEndsPerRound);
  cluster.churn(kEndsPerRound, rounds);
  return cluster.churn(kEndsPerRound, kMeasuredRounds);
}

void measure_growth(bool has_everything) {
  const Pace base = pace_at(kSmall, has_everything);
  std::printf("%s gangs, rules and preemption: %.1f us for a placement; %.1f %% are preempted\n",
              has_everything ? "With" : "Without", 1e6 / base.placements_per_s,
              100 * base.kills_per_placement);
  std::fflush(stdout);
  const auto report = [&](const char* what, const auto& grow) {
    Scale scale = kSmall;
    grow(scale);
    const Pace pace = pace_at(scale, has_everything);
    const double ratio = base.placements_per_s / pace.placements_per_s;
    std::printf("  ten times the %-16s%6.2f x: %s (2 x); %.1f %% are preempted\n", what, ratio,
                ratio <= 2 ? "met" : "MISSED", 100 * pace.kills_per_placement);
    std::fflush(stdout);
  };
  report("nodes", [](Scale& scale) {
    scale.nodes *= 10;
    scale.tasks_per_job *= 10;  // To keep them full.
  });
  report("queues", [](Scale& scale) { scale.fan_out = 17; });
  report("jobs", [](Scale& scale) {
    scale.jobs *= 10;
    scale.tasks_per_job /= 10;
  });
  report("waiting tasks", [](Scale& scale) { scale.tasks_per_job *= 10; });
}

}  // namespace
}  // namespace heddle::bench

int main() {
  heddle::use_huge_pages();
  heddle::bench::measure_growth(false);
  heddle::bench::measure_growth(true);
}

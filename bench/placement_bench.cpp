// How fast the core places tasks, on one thread.

#include <sys/resource.h>

#include <cstdio>

#include "churn.h"
#include "os/huge_pages.h"

int main() {
  heddle::use_huge_pages();
  heddle::bench::Churn cluster(
      {.nodes = 50'000, .fan_out = 17, .jobs = 25'000, .tasks_per_job = 100});
  const auto report = [&](const char* what, const heddle::bench::Pace& pace) {
    std::printf("%-28s%9.0f placements a second; 99 %% of rounds within %.2f ms; %ld tasks run\n",
                what, pace.placements_per_s, pace.slow_round_ms, cluster.count_running());
  };
  report("filling", cluster.fill());
  report("full, 1,000 ends a round", cluster.churn(1000, 200));
  report("full, 100 ends a round", cluster.churn(100, 1000));
  report("full, one end a round", cluster.churn(1, 10'000));
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  std::printf("peak memory: %ld MB\n", usage.ru_maxrss / 1000);
  cluster.audit();
}

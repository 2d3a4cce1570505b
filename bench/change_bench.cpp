// What a change of one node, or a queue that is made for one job, costs as the jobs grow in number.

#include <cstdio>
#include <ctime>

#include "base/text.h"
#include "driving.h"

namespace heddle::bench {
namespace {

constexpr int kNodes = 2000;
constexpr int kChanges = 200;

// In microseconds of CPU time.
double cost_of_each(int times, const auto& work) {
  const std::clock_t start = std::clock();
  for (int i = 0; i < times; ++i) work(i);
  return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / times;
}

void add_nodes(Control& control) {
  for (int i = 0; i < kNodes; ++i) {
    control.reconciler().observe_node({}, {.spec = node_of(compose("n{}", i), 32)});
  }
}

// One job in a hundred is a gang.
double cost_of_a_node(int jobs) {
  Control control({}, {});
  add_nodes(control);
  for (int job = 0; job < jobs; ++job) {
    must_submit(control, {},
                {.gang = job % 100 == 0, .groups = {{.count = 8, .millicores = 8000}}});
  }
  (void)control.decide({});
  return cost_of_each(kChanges, [&](int i) {
    control.reconciler().observe_node({}, {.spec = node_of(compose("new{}", i), 32)});
    (void)control.decide({});
  });
}

// With `has_parents`, each queue is beneath one that is made for it too.
std::pair<double, double> cost_of_a_queue(int jobs, bool has_parents) {
  ClusterSpec cluster;
  cluster.queues[0].max_on_demand = std::int64_t{2} * jobs;
  cluster.short_queue_names = true;
  cluster.mappings.push_back({.who = {.users = {"user"}},
                              .queue = has_parents ? "%job_name.work" : "%job_name",
                              .create = true,
                              .create_parent = has_parents});
  Control control(cluster, {});
  add_nodes(control);
  const auto submit = [&](int i) {
    must_submit(control, {}, {.name = compose("j{}", i), .groups = {{.millicores = 100}}});
    (void)control.decide({});
  };
  for (int job = 0; job < jobs; ++job) submit(kChanges + job);
  const double submission = cost_of_each(kChanges, submit);
  const double reload = cost_of_each(1, [&](int /*i*/) {
    ensure(control.reconfigure(cluster).has_value(), "a benchmark's queues are kept");
  });
  return {submission, reload / jobs};
}

}  // namespace
}  // namespace heddle::bench

int main() {
  using namespace heddle::bench;
  std::printf("Microseconds for  a node  a queue, and its reload  two queues, and their reload\n");
  for (const int jobs : {2000, 20'000}) {
    const auto [one, one_again] = cost_of_a_queue(jobs, false);
    const auto [two, two_again] = cost_of_a_queue(jobs, true);
    std::printf("%6d jobs %12.0f %8.1f %15.1f %12.1f %16.1f\n", jobs, cost_of_a_node(jobs), one,
                one_again, two, two_again);
  }
}

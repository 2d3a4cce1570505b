// How long one round takes to place a large gang in one rack, or to find its victims.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "base/text.h"
#include "driving.h"

namespace heddle::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kNodes = 10'000;
constexpr std::int64_t kCoresPerNode = 32;
constexpr std::int64_t kGangTasks = 1000;
constexpr int kRuns = 9;

struct Layout {
  int nodes_per_rack = 0;
  std::int64_t cores_per_member = 0;
};

class GangBench {
 public:
  explicit GangBench(Layout layout) : layout_(layout), control_(batch_and_urgent(), {}) {
    for (int i = 0; i < kNodes; ++i) {
      NodeSpec node = node_of(compose("n{}", i), kCoresPerNode);
      node.rack = compose("r{}", i / layout.nodes_per_rack);
      control_.reconciler().observe_node(now_, {.spec = node});
    }
    (void)control_.decide(now_);
  }

  void run() {
    std::printf("racks of %d nodes, %s a member\n", layout_.nodes_per_rack,
                counted(layout_.cores_per_member, "core").c_str());
    measure("placing, on an empty cluster");
    fill(kNodes * kCoresPerNode);
    turn_over();
    measure("finding victims, on a full cluster");
    free_some();
    measure("placing, where only the last rack has room");
    control_.view().audit();
  }

 private:
  // Jobs of 1 to 8 cores a task, a second apart.
  void fill(std::int64_t cores) {
    while (cores > 0) {
      const std::int64_t each = cores < 8 ? 1 : std::int64_t{1} << (random_() % 4);
      const std::int64_t count = std::min<std::int64_t>(cores / each, 50);
      must_submit(control_, now_,
                  {.queue = "batch", .groups = {{.count = count, .millicores = each * 1000}}});
      cores -= count * each;
      now_ += std::chrono::seconds(1);
      for (const Start& start : all_of_kind<Start>(control_.decide(now_))) {
        running_.push_back(start);
      }
    }
  }

  template <class Choose>
  std::int64_t end_those(const Choose& choose) {
    std::int64_t cores = 0;
    std::erase_if(running_, [&](const Start& task) {
      if (!choose(task)) return false;
      control_.tasks().observe_end(now_, task.node, task.launch.attempt, {.exit_code = 0});
      cores += task.launch.job->shape(0).millicores / 1000;
      return true;
    });
    return cores;
  }

  // Otherwise the youngest tasks would all be in one rack, which makes the choice easy.
  void turn_over() {
    fill(end_those([&](const Start& /*task*/) { return random_() % 2 == 0; }));
  }

  void free_some() {
    const auto last_rack = static_cast<std::uint32_t>(kNodes - layout_.nodes_per_rack);
    end_those([&](const Start& task) { return raw(task.node) >= last_rack || random_() % 4 == 0; });
    (void)control_.decide(now_);
  }

  void measure(const char* what) {
    std::vector<double> times_ms;
    std::size_t victims = 0;
    for (int run = 0; run < kRuns; ++run) {
      now_ += std::chrono::minutes(1);
      const JobId gang = must_submit(
          control_, now_,
          {.queue = "urgent",
           .gang = true,
           .near = Scope::kRack,
           .groups = {{.count = kGangTasks, .millicores = layout_.cores_per_member * 1000}}});
      const Clock::time_point start = Clock::now();
      const Round round = control_.decide(now_);
      times_ms.push_back(to_seconds(Clock::now() - start) * 1000);
      victims = all_of_kind<Warn>(round).size();
      ensure(victims > 0 || std::ssize(all_of_kind<Start>(round)) == kGangTasks,
             "the round places the gang or finds victims");
      cancel_at_once(control_, now_, gang);
      (void)control_.decide(now_);
    }
    std::ranges::sort(times_ms);
    std::printf("  %s: median %.1f ms (%.1f to %.1f); %zu tasks run, %zu get notice\n", what,
                times_ms[kRuns / 2], times_ms.front(), times_ms.back(), running_.size(), victims);
  }

  Layout layout_;
  std::mt19937 random_{1};
  Control control_;
  Time now_;
  std::vector<Start> running_;
};

}  // namespace
}  // namespace heddle::bench

int main() {
  using heddle::bench::GangBench;
  GangBench({.nodes_per_rack = 40, .cores_per_member = 1}).run();
  GangBench({.nodes_per_rack = 1000, .cores_per_member = 32}).run();
}

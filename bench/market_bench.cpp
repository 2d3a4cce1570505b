// How long a tick of the market takes over 10,000 queues, with its round and its commit.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>

#include "base/text.h"
#include "driving.h"
#include "store/sqlite/sqlite_store.h"
#include "support/scratch.h"

namespace heddle::bench {
namespace {

using testing::must;

constexpr int kQueues = 10'000;
constexpr std::int64_t kCoresPerNode = 32;
constexpr int kTicks = 100;
constexpr Duration kDay = std::chrono::days(1);

struct Case {
  const char* name;
  ChargeMode charge;
  int busy_queues;
};

// No queue sets a rate, so every weight changes with every charge.
ClusterSpec market_of(ChargeMode charge) {
  ClusterSpec cluster{.market = MarketSpec{.charge = charge}};
  cluster.queues.resize(1);
  for (int i = 0; i < kQueues; ++i) {
    cluster.queues.push_back(
        {.path = compose("q{}", i), .opening = {.budget = (10'000 + (7 * i)) * kOneCredit}});
  }
  return cluster;
}

class MarketBench {
 public:
  // Each busy queue runs about one task, and has more that wait.
  explicit MarketBench(const Case& which) : control_(market_of(which.charge), {}) {
    for (int i = 0; i < which.busy_queues / kCoresPerNode; ++i) {
      control_.reconciler().observe_node(now_, {.spec = node_of(compose("n{}", i), kCoresPerNode)});
    }
    for (int i = 0; i < which.busy_queues; ++i) {
      must_submit(control_, now_,
                  {.queue = compose("q{}", i * (kQueues / which.busy_queues)),
                   .groups = {{.count = 4, .millicores = 1000, .memory_mib = 1024}}});
    }
    tick();
  }

  void run() {
    const std::uintmax_t before = stored_bytes();
    measure("in the first day");
    const auto ticks_a_day = static_cast<double>(kDay / control_.view().market().spec()->interval);
    std::printf("  a day of ticks stores %.0f MB\n",
                static_cast<double>(stored_bytes() - before) / kTicks * ticks_a_day / 1e6);
    now_ += kDay;
    measure("while it sums day-old charges");
    control_.view().audit();
    ensure(must(store_->load()).market.balances == control_.view().market().record().balances,
           "the store has every charge");
  }

 private:
  void tick() {
    control_.billing().tick(now_, {.cpu_time = [&](AttemptId /*id*/) { return now_ - Time{}; }});
    const Round round = control_.decide(now_);
    must(store_->commit(round.writes));
    for (const NodeId node : round.reweigh) std::ignore = control_.view().cpu_plan(node);
  }

  void measure(const char* what) {
    std::vector<double> times_ms;
    times_ms.reserve(kTicks);
    for (int i = 0; i < kTicks; ++i) {
      now_ += control_.view().market().spec()->interval;
      const auto start = std::chrono::steady_clock::now();
      tick();
      times_ms.push_back(1000 * to_seconds(std::chrono::steady_clock::now() - start));
    }
    std::ranges::sort(times_ms);
    std::printf("  %s: median %.1f ms, longest %.1f ms\n", what, times_ms[kTicks / 2],
                times_ms.back());
  }

  // Closing the store folds its log into the file.
  std::uintmax_t stored_bytes() {
    store_.reset();
    store_ = must(open_sqlite_store(path_));
    return std::filesystem::file_size(path_);
  }

  testing::Scratch scratch_;
  std::string path_ = scratch_ / "state.db";
  std::unique_ptr<Store> store_ = must(open_sqlite_store(path_));
  Time now_;
  Control control_;
};

}  // namespace
}  // namespace heddle::bench

int main() try {
  using heddle::ChargeMode;
  using heddle::bench::Case;
  for (const Case& which : {Case{"flat, with no queue busy", ChargeMode::kFlat, 0},
                            Case{"used, with 1,000 queues busy", ChargeMode::kUsed, 1000},
                            Case{"used, with all queues busy", ChargeMode::kUsed, 10'000}}) {
    std::printf("%s\n", which.name);
    heddle::bench::MarketBench(which).run();
    std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}

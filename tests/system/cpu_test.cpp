// How real, busy processes split the real CPU.

#include <numeric>

#include "system/system_test.h"

namespace heddle::testing {

class Cpu : public ::testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_ENFORCED(daemon, "CPU weights and caps");
    cores = daemon.json({"nodes"})[0]["cores"];
  }

  std::string spin(int tasks, const Words& flags) {
    return daemon.submit(Words{"--count", std::to_string(tasks), "--memory", "8MiB"} + flags +
                         workload({"spin"}));
  }

  // Measures in windows until the cores that each job used are as expected. Other load on the
  // machine can spoil a window, but cannot make wrong weights look right.
  ::testing::AssertionResult settles(
      const Words& ids, const std::function<bool(const std::vector<double>&)>& expected) {
    std::string seen;
    for (int window = 0; window < 15; ++window) {
      const Json running = daemon.json({"top", "--interval", "2s"});
      std::vector<double> used;
      for (const std::string& id : ids) {
        for (const Json& job : running) {
          if (job["id"] == id) used.push_back(job["used_cores"]);
        }
      }
      seen += " " + write_json(used);
      if (used.size() == ids.size() && expected(used)) {
        std::cout << "cores used:" << seen << '\n';
        return ::testing::AssertionSuccess();
      }
    }
    return ::testing::AssertionFailure() << "cores used:" << seen;
  }

  ::testing::AssertionResult splits(const Words& ids, const std::vector<double>& percent) {
    return settles(ids, [&](const std::vector<double>& used) {
      const double total = std::accumulate(used.begin(), used.end(), 0.0);
      return total > 0.8 * cores &&
             std::ranges::equal(used, percent, [&](double got, double wanted) {
               return std::abs((100 * got / total) - wanted) <= 2;
             });
    });
  }

  Daemon daemon;
  int cores = 0;
};

TEST_F(Cpu, SharesSplitItAndEitherJobAloneUsesEveryCore) {
  const std::string weekly = spin(cores, {"--cpu-shares", "1"});
  EXPECT_TRUE(splits({weekly}, {100}));
  const std::string hourly = spin(cores, {"--cpu-shares", "9"});
  EXPECT_TRUE(splits({weekly, hourly}, {10, 90}));
  EXPECT_EQ(daemon.show(weekly)["tasks"][0]["attempt"], 1) << "nothing is killed";
  daemon.ok({"cancel", weekly});
  EXPECT_TRUE(splits({hourly}, {100}));
}

TEST_F(Cpu, MoreTasksBuyNoMore) {
  const std::string many = spin(4 * cores, {"--cpu-shares", "1"});
  const std::string few = spin(cores, {"--cpu-shares", "9"});
  EXPECT_TRUE(splits({many, few}, {10, 90}));

  daemon.ok({"set", many, "--cpu-shares", "81"});
  EXPECT_TRUE(splits({many, few}, {90, 10})) << "changed shares reach running jobs";
}

TEST_F(Cpu, ChangedSharesSurviveTheDaemon) {
  const std::string first = spin(cores, {});
  const std::string second = spin(cores, {});
  daemon.ok({"set", second, "--cpu-shares", "3"});
  daemon.stop(SIGKILL);
  daemon.start();
  const std::string third = spin(cores, {"--cpu-shares", "4"});
  EXPECT_TRUE(splits({first, second, third}, {12.5, 37.5, 50}));
}

TEST_F(Cpu, RatesSplitItAndARaisedRateMovesItAtTheNextTick) {
  daemon.files.write("config.toml", R"(
    local = { memory = "64GiB" }
    market = { interval = "500ms" }
    queue = [{ path = "queue1", budget = 1e6, rate = 45 }, { path = "queue2", budget = 1e6, rate = 55 }])");
  daemon.ok({"reload"});
  const Words ids{spin(cores, {"--queue", "queue1"}), spin(cores, {"--queue", "queue2"})};
  EXPECT_EQ(daemon.json({"budget", "show"})["shares"], "queue1,45.0,queue2,55.0");
  EXPECT_TRUE(splits(ids, {45, 55}));

  daemon.ok({"budget", "rate", "queue1", "220"});
  EXPECT_TRUE(splits(ids, {80, 20}));
  for (const std::string& id : ids) {
    for (const Json& task : daemon.show(id).value("tasks", Json())) EXPECT_EQ(task["attempt"], 1);
  }
}

TEST_F(Cpu, ReservedJobKeepsItsCoreBesideGreedySharedOnes) {
  if (cores < 2) GTEST_SKIP() << "this test needs two cores";
  const Words greedy{spin(2 * cores, {"--cpu-shares", "10000"}),
                     spin(2 * cores, {"--cpu-shares", "10000"})};
  const std::string reserved = spin(1, {"--cores", "1"});
  EXPECT_TRUE(settles(Words{reserved} + greedy, [&](const std::vector<double>& used) {
    return used[0] > 0.95 && used[1] + used[2] > 0.8 * (cores - 1);
  }));
}

TEST_F(Cpu, SharedJobKeepsFivePercentOfAFullyReservedNode) {
  const std::string reserved = spin(cores, {"--cores", "1"});
  const std::string shared = spin(cores, {});
  EXPECT_TRUE(splits({reserved, shared}, {95, 5}));
}

TEST_F(Cpu, IdleJobGetsNextToNothingBesideEitherClass) {
  const std::string idle = spin(2 * cores, {"--cpu", "idle", "--cpu-shares", "10000"});
  EXPECT_TRUE(splits({idle}, {100}));
  for (const Words& flags : {Words{"--cpu", "shared"}, Words{"--cores", "0.1"}}) {
    const std::string other = spin(cores, flags);
    EXPECT_TRUE(splits({idle, other}, {0, 100})) << flags[0];
    daemon.ok({"cancel", other});
  }
}

TEST_F(Cpu, CapHoldsOnAnIdleMachine) {
  const std::string capped = spin(1, {"--cpu-cap", "0.25"});
  EXPECT_TRUE(settles(
      {capped}, [](const std::vector<double>& used) { return std::abs(used[0] - 0.25) < 0.03; }));
}

TEST_F(Cpu, SleepingJobHoldsNone) {
  const std::string asleep =
      daemon.submit({"--cpu-shares", "10000", "--memory", "8MiB", "--", "sleep", "1000"});
  EXPECT_TRUE(splits({asleep, spin(cores, {})}, {0, 100}));
}

}  // namespace heddle::testing

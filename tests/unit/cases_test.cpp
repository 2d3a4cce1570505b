// Cases of shares and priority that other schedulers got wrong, and the demand weights.

#include "played.h"
#include "unit_test.h"

namespace heddle::testing {
namespace {

using ::testing::AllOf;

TEST(Cases, SmallJobsDoNotStarveABigOne) {
  std::string toml = R"(
    node = [{ cores = 16, memory = "8GiB" }]
    [[job]]
    name = "big"
    at = "62s"
    priority = 9
    group = [{ cores = 1, memory = "6GiB" }]
  )";
  for (int at = 0; at <= 150; at += 5) {
    toml += compose(R"([[job]]
      at = "{}s"
      priority = 1
      group = [{{ cores = 1, memory = "1GiB", duration = "40s" }}]
    )",
                    at);
  }
  EXPECT_THAT(Played(toml).times("start", "big"), ElementsAre(90));
}

TEST(Cases, HungerForOneResourceDoesNotCostASiblingAnother) {
  std::string toml = R"(
    sim.until = "300s"
    queue = [{ path = "A" }, { path = "B.b1" }, { path = "B.b2" }]
    node = [{ cores = 10, memory = "1TiB", resources = { gpu = 10 } }]
  )";
  for (int seconds = 8; seconds <= 12; ++seconds) {
    toml += compose(R"([[job]]
      queue = "B.b1"
      group = [{{ count = 500, cores = 1, memory = "1MiB", duration = "{0}s" }}]
      [[job]]
      queue = "B.b2"
      group = [{{ count = 500, resources.gpu = 1, memory = "1MiB", duration = "{0}s" }}]
      [[job]]
      queue = "A"
      group = [{{ count = 500, resources.gpu = 1, memory = "1MiB", duration = "{0}s" }}]
    )",
                    seconds);
  }
  constexpr int kSamples = 20;
  for (int sample = 1; sample <= kSamples; ++sample) {
    toml += compose("[[event]]\nat = '{}s'\nsnapshot = true\n", sample * 15);
  }
  const Played played(toml);
  double gpus_of_a = 0;
  double gpus_of_b2 = 0;
  for (int sample = 1; sample <= kSamples; ++sample) {
    EXPECT_EQ(played.queue(sample * 15, "B.b1").at("used").at("cores"), 10);
    gpus_of_a += played.queue(sample * 15, "A").at("used").value("gpu", 0.0);
    gpus_of_b2 += played.queue(sample * 15, "B.b2").at("used").value("gpu", 0.0);
  }
  EXPECT_NEAR(gpus_of_a / kSamples, 5, 0.25);
  EXPECT_NEAR(gpus_of_b2 / kSamples, 5, 0.25);
}

TEST(Cases, ACapOnMastersAdmitsOne) {
  const Played played(R"(
    queue = [{ path = "default", max_master_share = 0.1 }]
    node = [{ cores = 100, memory = "10GiB" }]
    job = [
      { name = "first", group = [{ master = true, cores = 1, memory = "2GiB", duration = "50s" }] },
      { name = "second", group = [{ master = true, cores = 1, memory = "2GiB" }] },
    ]
    event = [{ at = "1s", snapshot = true }]
  )");
  EXPECT_THAT(played.times("start", "first"), ElementsAre(0));
  EXPECT_THAT(played.times("start", "second"), ElementsAre(50));
  EXPECT_THAT(played.job(1, "second").value("why", ""),
              AllOf(HasSubstr("max_master_share"), HasSubstr("1 GiB"), HasSubstr("2 GiB")));
}

TEST(Cases, MastersLeaveRoomForWorkers) {
  std::string toml = "node = [{ cores = 3, memory = '1TiB' }]\n";
  for (const std::string_view name : {"one", "two"}) {
    toml += compose(R"([[job]]
      name = "{}"
      group = [{{ name = "master", master = true, cores = 1, duration = "30s" }},
               {{ name = "worker", cores = 2, duration = "20s" }}]
    )",
                    name);
  }
  const Played played(toml);
  EXPECT_THAT(played.times("start", "one"), ElementsAre(0, 0));
  EXPECT_THAT(played.times("start", "two"), ElementsAre(30, 30));
  EXPECT_EQ(played.summary.at("succeeded"), 2);
}

TEST(Cases, AReloadForgetsNothing) {
  const Played played(R"(
    queue = [{ path = "P", max.memory = "4GiB" }, { path = "P.A" }, { path = "P.B" }]
    node = [{ cores = 8, memory = "64GiB" }]
    job = [
      { name = "a", queue = "P.A", group = [{ cores = 1, memory = "4GiB", duration = "100s" }] },
      { name = "b", queue = "P.B", at = "1s", group = [{ cores = 1, memory = "2GiB" }] },
    ]
    event = [{ at = "10s", set_queue = { path = "P", max.memory = "2GiB" }, snapshot = true }]
  )");
  EXPECT_THAT(played.history.warnings, IsEmpty());
  EXPECT_EQ(played.queue(10, "P").at("used").at("memory_mib"), 4096);
  EXPECT_THAT(played.times("finish", "a"), ElementsAre(100));
  EXPECT_THAT(played.times("start", "b"), ElementsAre(100));
}

TEST(Cases, ReasonsHaveNumbers) {
  const Played played(R"(
    queue = [{ path = "A", max.memory = "4GiB" }, { path = "B" }]
    node = [{ count = 2, cores = 4, memory = "64GiB" }]
    job = [
      { name = "user", queue = "A", group = [{ cores = 1, memory = "3GiB" }] },
      { name = "over", queue = "A", at = "1s", group = [{ cores = 1, memory = "2GiB" }] },
      { name = "wide", queue = "B", at = "2s", group = [{ cores = 6 }] },
      { name = "small", queue = "B", at = "3s", group = [{ cores = 1 }] },
    ]
    event = [{ at = "3s", snapshot = true }]
  )");
  EXPECT_THAT(played.job(3, "over").value("why", ""),
              AllOf(HasSubstr("'A'"), HasSubstr("4 GiB"), HasSubstr("3 GiB"), HasSubstr("2 GiB")));
  EXPECT_THAT(played.job(3, "wide").value("why", ""),
              AllOf(HasSubstr("6 cores"), HasSubstr("4 cores")));
  EXPECT_THAT(played.times("start", "small"), ElementsAre(3));
}

struct WeightCase {
  const char* function;
  double percent;
};

// Nine want 20 GiB each and one wants 1024 GiB, of 100 GiB, in tasks of a quarter of a per cent.
class DemandWeights : public ::testing::TestWithParam<WeightCase> {
 protected:
  static Played play(bool own_queues) {
    std::string toml = compose(R"(
      node = [{{ cores = 1000, memory = "100GiB" }}]
      event = [{{ snapshot = true }}]
      [[queue]]
      path = "all"
      demand_weight = "{}"
    )",
                               GetParam().function);
    for (int number = 0; number < 10; ++number) {
      const std::string queue = own_queues ? compose("all.q{}", number) : "all";
      if (own_queues) toml += compose("[[queue]]\npath = '{}'\n", queue);
      toml += compose(R"([[job]]
        name = "j{}"
        queue = "{}"
        group = [{{ count = {}, memory = "256MiB" }}]
      )",
                      number, queue, number == 9 ? 4096 : 80);
    }
    return Played(toml);
  }

  static void expect_percent(const Json& large) {
    EXPECT_NEAR(large.at("share").value("memory_mib", 0.0) / 1024, GetParam().percent, 0.005);
    // Each of the nine may be a task above its share.
    EXPECT_NEAR(large.at("used").value("memory_mib", 0.0) / 1024, GetParam().percent, 9 * 0.25);
  }
};

TEST_P(DemandWeights, BetweenJobs) { expect_percent(play(/*own_queues=*/false).job(0, "j9")); }

TEST_P(DemandWeights, BetweenSiblingQueues) {
  expect_percent(play(/*own_queues=*/true).queue(0, "all.q9"));
}

INSTANTIATE_TEST_SUITE_P(Each, DemandWeights,
                         ::testing::Values(WeightCase{"none", 10}, WeightCase{"log", 13.43},
                                           WeightCase{"sqrt", 44.29}, WeightCase{"linear", 85.05}),
                         [](const auto& each) { return each.param.function; });

}  // namespace
}  // namespace heddle::testing

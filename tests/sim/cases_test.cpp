// Cases of shares, priority, gangs and preemption that other schedulers got wrong, and the demand
// weights.

#include "sim/played.h"
#include "support/unit/unit_test.h"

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

TEST(Cases, TwoGangsDoNotSplitTheCluster) {
  const Played played(R"(
    queue = [{ path = "default", preempt_after = "0s" }]
    node = [{ count = 4, cores = 4, memory = "1TiB" }]
    job = [{ name = "a", gang = true, group = [{ count = 4, cores = 4, duration = "60s" }] },
           { name = "b", gang = true, group = [{ count = 4, cores = 4, duration = "60s" }] }]
  )");
  EXPECT_THAT(played.times("start", "a"), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(played.times("start", "b"), ElementsAre(60, 60, 60, 60));
  EXPECT_THAT(played.times("done", "b"), ElementsAre(120));
  EXPECT_THAT(played.all("notice"), IsEmpty());
}

TEST(Cases, AGangThatCannotFitSaysSo) {
  const Played played(R"(
    queue = [{ path = "default", preempt_after = "0s" }]
    node = [{ count = 2, cores = 4, memory = "1TiB" }]
    job = [{ name = "gang", priority = 9, gang = true, group = [{ count = 3, cores = 3 }] },
           { name = "picky", priority = 9, group = [{ cores = 1, labels = ["ssd"] }] },
           { name = "filler", at = "1s", group = [{ count = 2, cores = 4 }] }]
    event = [{ at = "0s", snapshot = true }]
  )");
  EXPECT_THAT(played.why(0, "gang"), HasSubstr("2 of its gang's 3 tasks fit"));
  EXPECT_THAT(played.why(0, "picky"), HasSubstr("ssd"));
  EXPECT_THAT(played.times("start", "filler"), ElementsAre(1, 1));
  EXPECT_THAT(played.all("notice"), IsEmpty());
}

TEST(Cases, NoPingPong) {
  const Played played(R"(
    sim.until = "1h"
    queue = [{ path = "root", preempt_after = "0s" },
             { path = "A", min.cores = 5, max.cores = 10 }, { path = "B", min.cores = 5, max.cores = 10 }]
    node = [{ cores = 11, memory = "1TiB" }]
    job = [{ name = "a", queue = "A", grace = "10s", group = [{ count = 5, cores = 2 }] },
           { name = "b", queue = "B", grace = "10s", at = "10s", group = [{ count = 5, cores = 2 }] }]
    event = [{ at = "20s", snapshot = true }, { at = "1h", snapshot = true }]
  )");
  EXPECT_EQ(played.all("notice").size(), 2);
  EXPECT_THAT(played.times("preempt", "a"), ElementsAre(20, 20));
  for (const double t : {20, 3600}) {
    EXPECT_EQ(played.queue(t, "A").at("used").at("cores"), 6);
    EXPECT_EQ(played.queue(t, "B").at("used").at("cores"), 4);
  }
}

constexpr std::string_view kTwoVictimsOfOneTask = R"(
  queue = [{ path = "root", preempt_after = "0s" }, { path = "A" }, { path = "B" },
           { path = "P", min.cores = 8 }]
  node = [{ cores = 8, memory = "1TiB" }]
  job = [{ name = "a", queue = "A", grace = "30s", group = [{ cores = 4, checkpoint = "2s" }] },
         { name = "b", queue = "B", grace = "30s", group = [{ cores = 4 }] },
         { name = "p", queue = "P", at = "10s", group = [{ cores = 8 }] }]
)";

TEST(Cases, FreedRoomIsHeld) {
  const Played played(kTwoVictimsOfOneTask);
  EXPECT_THAT(played.times("preempt", "a"), ElementsAre(12));
  EXPECT_THAT(played.times("start", "a"), ElementsAre(0));
  EXPECT_THAT(played.times("preempt", "b"), ElementsAre(40));
  EXPECT_THAT(played.times("start", "p"), ElementsAre(40));
}

TEST(Cases, HeldRoomIsGivenBackWhenTheTakerIsCancelled) {
  const Played played(compose("{}event = [{{ at = '20s', cancel = 'p' }}]", kTwoVictimsOfOneTask));
  EXPECT_THAT(played.times("start", "a"), ElementsAre(0, 20));
  EXPECT_THAT(played.times("notice", "b"), ElementsAre(10));
  EXPECT_THAT(played.times("preempt", "b"), IsEmpty());
}

Played with_priority_five(std::string_view keys) {
  return Played(compose(R"(
    queue = [{{ path = "default", preempt_after = "0s" }}]
    node = [{{ count = 2, cores = 4, memory = "1TiB" }}]
    job = [{{ name = "low", priority = 1, grace = "10s", group = [{{ count = 2, cores = 2, spread = "node" }}] }},
           {{ name = "high", priority = 9, group = [{{ count = 2, cores = 2, spread = "node" }}] }},
           {{ name = "new", priority = 5, at = "10s", {} }}]
  )",
                        keys));
}

TEST(Cases, NoKillWithoutAGain) {
  EXPECT_THAT(with_priority_five("group = [{ cores = 3 }]").all("notice"), IsEmpty());
  EXPECT_THAT(with_priority_five("gang = true, group = [{ count = 3, cores = 2 }]").all("notice"),
              IsEmpty());
  const Played fits = with_priority_five("group = [{ cores = 2 }]");
  EXPECT_EQ(fits.all("notice").size(), 1);
  EXPECT_THAT(fits.times("preempt", "low"), ElementsAre(20));
  EXPECT_THAT(fits.times("start", "new"), ElementsAre(20));
}

TEST(Cases, RulesCountInChoosingVictims) {
  const Played played(R"(
    queue = [{ path = "default", preempt_after = "0s" }]
    node = [{ name = "n", count = 2, cores = 4, memory = "1TiB" }]
    job = [
      { name = "a", priority = 1, grace = "10s", group = [{ cores = 1, tags = ["batch"], prefer_nodes = ["n1"] }] },
      { name = "b", priority = 1, grace = "10s", at = "1s", group = [{ cores = 1, tags = ["batch"], prefer_nodes = ["n2"] }] },
      { name = "new", priority = 9, at = "10s", group = [{ cores = 1, avoid = ["batch"] }] },
    ]
  )");
  EXPECT_EQ(played.all("notice").size(), 1);
  EXPECT_THAT(played.times("start", "new"), ElementsAre(20));
  EXPECT_THAT(played.nodes("start", "new"), ElementsAre("n2"));
  EXPECT_THAT(played.nodes("start", "b"), ElementsAre("n2", "n1"));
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

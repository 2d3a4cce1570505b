// The market in the simulator: rates as placement and preemption see them.

#include "sim/played.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

// 100 cores, and in each of the leaves an endless job that wants them all.
std::string rivals(std::string_view config, const std::vector<std::string>& leaves = {"a", "b"}) {
  std::string text = compose("{}\n[[node]]\ncount = 10\ncores = 10\nmemory = '1TiB'\n", config);
  for (const std::string& leaf : leaves) {
    text += compose(
        "[[job]]\nname = '{0}'\nqueue = '{0}'\ngrace = '5s'\ngroup = [{{ count = 100, cores = 1 "
        "}}]\n",
        leaf);
  }
  return text;
}

double cores_of(const Played& played, double t, const std::string& queue) {
  return played.queue(t, queue).at("used").at("cores");
}

TEST(SimMarket, RatesSplitTheRoomOverEveryLeafPolicy) {
  for (const char* const policy : {"fair", "fifo", "turnaround"}) {
    const Played played(rivals(compose(R"(
      sim = {{ until = "2m" }}
      market = {{}}
      queue = [{{ path = "root", policy = "{}" }}, {{ path = "queue1", budget = 1000, rate = 45 }},
               {{ path = "queue2", budget = 1000, rate = 55 }}]
      event = [{{ at = "20s", snapshot = true }}])",
                                       policy),
                               {"queue1", "queue2"}));
    EXPECT_EQ(played.all("snapshot").at(0).at("shares"), "queue1,45.0,queue2,55.0");
    EXPECT_EQ(cores_of(played, 20, "queue1"), 45) << policy;
    EXPECT_EQ(played.queue(20, "queue2").at("budget"), 945);
    EXPECT_EQ(played.queue(20, "root").at("budget"), nullptr);
  }
}

TEST(SimMarket, OnlyTheRatioOfTheRatesCounts) {
  for (const char* const scale : {"e-6", "e11"}) {
    const Played played(rivals(compose(R"(
      sim = {{ until = "2m" }}
      market = {{ charge = "none" }}
      queue = [{{ path = "a", budget = 1e12, rate = 1{0} }}, {{ path = "b", budget = 1e12, rate = 3{0} }}]
      event = [{{ snapshot = true }}])",
                                       scale)));
    EXPECT_EQ(cores_of(played, 0, "a"), 25) << scale;
    EXPECT_EQ(played.queue(0, "a").at("share").at("cores"), 25) << scale;
  }
}

TEST(SimMarket, ItWorksBesideFixedWeightsAndAboveThem) {
  const Played played(rivals(R"(
    sim = { until = "2m" }
    market = { queue = "lab", charge = "flat" }
    queue = [{ path = "prod" }, { path = "lab", weight = 4 }, { path = "lab.a", budget = 9, rate = 1 },
             { path = "lab.b", budget = 9, rate = 3 }, { path = "lab.b.x", weight = 2 }, { path = "lab.b.y" }]
    event = [{ snapshot = true }])",
                             {"prod", "lab.a", "lab.b.x", "lab.b.y"}));
  EXPECT_EQ(played.all("snapshot").at(0).at("shares"), "lab.a,25.0,lab.b,75.0");
  EXPECT_EQ(cores_of(played, 0, "prod"), 20);
  EXPECT_EQ(cores_of(played, 0, "lab.a"), 20);
  EXPECT_EQ(cores_of(played, 0, "lab.b.x"), 40);
}

TEST(SimMarket, ARaisedRatePreemptsAtTheNextTick) {
  const Played played(rivals(R"(
    sim = { until = "2m" }
    market = { charge = "none" }
    queue = [{ path = "root", preempt_after = "0s" }, { path = "a", budget = 9, rate = 1 },
             { path = "b", budget = 9, rate = 1 }]
    event = [{ at = "30s", set_queue = { path = "a", rate = 3 } }, { at = "1m", snapshot = true }])"));
  EXPECT_EQ(played.times("notice", "b"), std::vector<double>(25, 40));
  EXPECT_EQ(cores_of(played, 60, "a"), 75);
  EXPECT_THAT(played.why(60, "b"), HasSubstr("is outbid"));
}

TEST(SimMarket, ARateThatFallsBackCallsTheKillsOff) {
  const Played played(rivals(R"(
    sim = { until = "2m" }
    market = { charge = "none", interval = "2s" }
    queue = [{ path = "root", preempt_after = "0s" }, { path = "a", budget = 9, rate = 1 },
             { path = "b", budget = 9, rate = 1 }]
    event = [{ at = "10s", set_queue = { path = "a", rate = 3 } },
             { at = "12s", set_queue = { path = "a", rate = 1 } }])"));
  EXPECT_EQ(played.times("notice", "b").size(), 25);
  EXPECT_THAT(played.all("preempt"), IsEmpty());
}

TEST(SimMarket, WithNoUntilItGoesOnToWhereAQueueRunsOutOfCredit) {
  const Played played(rivals(R"(
    market = {}
    queue = [{ path = "root", preempt_after = "0s" }, { path = "a", budget = 10, rate = 1 },
             { path = "b", budget = 1e9, rate = 1 }])"));
  EXPECT_EQ(played.times("preempt", "a"), std::vector<double>(50, 205));
  EXPECT_THAT(played.history.left_waiting.at(0).text, HasSubstr("out of credit"));
  EXPECT_EQ(played.summary["market"]["queues"]["a"]["spent"], 10);
  EXPECT_EQ(played.summary["market"]["queues"]["b"]["spent"], 10.875)
      << "in the last interval it has half the cores for 5 s, and all of them for 15 s";
}

TEST(SimMarket, WithNoUntilItEndsEvenIfTheMarketNeverSettles) {
  const Played played(R"(
    market = { charge = "flat", allowance = 4, allowance_every = "40s" }
    queue = [{ path = "root", preempt_after = "0s" }, { path = "a", rate = 4 }, { path = "b", budget = 9, rate = 1 }]
    node = [{ cores = 5, memory = "64GiB" }]
    job = [{ queue = "a", grace = "1s", group = [{ cores = 1 }] },
           { queue = "b", grace = "1s", group = [{ count = 5, cores = 1 }] }])");
  EXPECT_THAT(played.history.warnings, ElementsAre(HasSubstr("the market was stopped")));
}

TEST(SimMarket, TheLastPartOfAnIntervalIsCharged) {
  const Played played(R"(
    market = {}
    queue = [{ path = "default", budget = 100, rate = 8 }]
    node = [{ cores = 2, memory = "64GiB" }]
    job = [{ group = [{ cores = 1, duration = "30s" }] }])");
  EXPECT_EQ(played.summary["market"]["queues"]["default"]["spent"], 6);
  EXPECT_EQ(played.summary["market"]["timeline"].back()["t"], 40);
  EXPECT_EQ(played.summary["span_s"], 30);
}

TEST(SimMarket, SetQueueSetsABudgetOrAddsAMember) {
  const Played played(R"(
    market = { charge = "flat" }
    queue = [{ path = "a", budget = 100, rate = 10 }]
    event = [{ at = "10s", set_queue = { path = "b", budget = 50, rate = 30 } },
             { at = "15s", set_queue = { path = "a", budget = 500 } }, { at = "30s", snapshot = true }])");
  EXPECT_EQ(played.all("snapshot").at(0).at("shares"), "a,33.3333,b,66.6667") << "b has 20 left";
  EXPECT_EQ(played.queue(30, "a").at("budget"), 490);
  EXPECT_EQ(played.queue(30, "b").at("budget"), 20);
}

}  // namespace
}  // namespace heddle::testing

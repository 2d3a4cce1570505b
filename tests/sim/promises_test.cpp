// The scheduler's promises, each as a story on an ordinary config: preemption comes to rest, every
// runnable job runs, and shares are fair over time.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sim/played.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

using ::testing::Each;
using ::testing::SizeIs;

// A job of one 1 GiB task of a minute, every 6 s until 240 s. Ten of them run at once.
std::string stream_of_small_jobs(std::string_view keys, std::string_view group_keys = "") {
  std::string toml;
  for (int at = 0; at <= 240; at += 6) {
    toml += compose("[[job]]\nat = '{}s'\n{}\n[[job.group]]\nduration = '60s'\n{}\n", at, keys,
                    group_keys);
  }
  return toml;
}

// A job of more tasks, of a minute each, than any of these stories gets through.
std::string backlog_of_tasks(std::string_view name, std::string_view keys, int gib) {
  return compose(R"([[job]]
    name = "{}"
    {}
    group = [{{ count = 2000, memory = "{}GiB", duration = "60s" }}]
  )",
                 name, keys, gib);
}

// Each of `a` and, a second later, `b` submits eight gangs that fill two 8 GiB nodes. `key` says
// whether they are users or queues. Returns whose gang ran in each of the first eight turns.
std::string turns_at_the_whole_cluster(std::string toml, std::string_view key) {
  toml += "node = [{ count = 2, cores = 8, memory = '8GiB' }]\n";
  for (const std::string_view owner : {"a", "b"}) {
    for (int number = 0; number < 8; ++number) {
      toml += compose(R"([[job]]
        name = "{0}{1}"
        {2} = "{0}"
        at = "{3}s"
        gang = true
        group = [{{ count = 2, memory = "8GiB", duration = "10m" }}]
      )",
                      owner, number, key, owner == "a" ? 0 : 1);
    }
  }
  std::string turns;
  for (const Json& start : Played(toml).all("start")) {
    if (start.at("index") == 0) turns += start.value("job", "").front();
  }
  return turns.substr(0, 8);
}

// An application with a 3 GiB master that lasts two minutes, and a 6 GiB worker that lasts one.
std::string master_and_worker_in(std::string_view queue) {
  return compose(R"([[job]]
    name = "{0}"
    queue = "{0}"
    group = [{{ name = "master", master = true, memory = "3GiB", duration = "120s" }},
             {{ name = "worker", memory = "6GiB", duration = "60s" }}]
  )",
                 queue);
}

std::map<std::string, double> worker_starts_by_job(const Played& played) {
  std::map<std::string, double> starts;
  for (const Json& start : played.all("start")) {
    if (start.at("group") == "worker") starts[start.value("job", "")] = start.at("t");
  }
  return starts;
}

TEST(Promises, GuaranteesDoNotChaseEachOther) {
  std::string toml = R"(
    sim.until = "2h"
    node = [{ cores = 8, memory = "10GiB" }]
    queue = [{ path = "a", min = "50%", preempt_after = "30s" },
             { path = "b", min = "50%", preempt_after = "30s" }]
  )";
  for (const std::string_view queue : {"a", "b"}) {
    toml += compose(R"([[job]]
      queue = "{0}"
      priority = 5
      group = [{{ memory = "9GiB", duration = "10m" }}]
      [[job]]
      queue = "{0}"
      group = [{{ memory = "2GiB", duration = "10m" }}]
    )",
                    queue);
  }
  const Played played(toml);
  EXPECT_EQ(played.summary.at("succeeded"), 4);
  EXPECT_LE(played.all("preempt").size(), 2U);
}

// The queue 'p' has a limit of 10 GiB, which is the parameter, and the nodes have room to spare.
class PromisesUnderALimit : public ::testing::TestWithParam<std::string> {
 protected:
  // Of the ten tasks that run when `big` arrives, the eighth ends at 150 s.
  static void expect_no_later_job_to_delay(std::string_view big, std::string_view stream_keys) {
    const Played played(compose(R"(
      node = [{{ count = 2, cores = 8, memory = "32GiB", labels = ["ssd"] }}]
      queue = [{{ path = "p", {} }}, {{ path = "p.a" }}, {{ path = "p.deep.b" }},
               {{ path = "p.quick", policy = "turnaround" }}]
      {}
      [[job]]
      name = "big"
      at = "103s"
      {}
    )",
                                GetParam(), stream_of_small_jobs(stream_keys), big));
    EXPECT_THAT(played.times("start", "big"),
                ::testing::AllOf(SizeIs(::testing::Ge(1U)), Each(150)));
  }
};

TEST_P(PromisesUnderALimit, SmallJobsOfItsQueueDoNotKeepItFull) {
  expect_no_later_job_to_delay("queue = 'p.a'\ngroup = [{ memory = '8GiB', duration = '60s' }]",
                               "queue = 'p.a'");
}

TEST_P(PromisesUnderALimit, NorDoThoseOfAnotherQueueWithTimeLimits) {
  expect_no_later_job_to_delay(
      "queue = 'p.deep.b'\ngroup = [{ memory = '8GiB', duration = '60s' }]",
      "queue = 'p.a'\ntime_limit = '60s'");
}

TEST_P(PromisesUnderALimit, NorDoTheyInATurnaroundLeaf) {
  expect_no_later_job_to_delay(
      "queue = 'p.quick'\ngroup = [{ memory = '8GiB', labels = ['ssd'], duration = '60s' }]",
      "queue = 'p.quick'");
}

TEST_P(PromisesUnderALimit, AGangGathersItToo) {
  expect_no_later_job_to_delay(
      "queue = 'p.a'\ngang = true\ngroup = [{ count = 2, memory = '4GiB', duration = '60s' }]",
      "queue = 'p.a'");
}

INSTANTIATE_TEST_SUITE_P(Each, PromisesUnderALimit,
                         ::testing::Values("max.memory = '10GiB'", "user_max.memory = '10GiB'",
                                           "label_max.ssd.memory = '10GiB'"));

TEST(Promises, AJobKeepsItsPlaceUnderMaxRunningJobsWhileRoomGathers) {
  const Played played(R"(
    node = [{ cores = 8, memory = "8GiB" }]
    queue = [{ path = "default", max_running_jobs = 3 }]
    job = [{ name = "big", at = "13s", group = [{ memory = "8GiB", duration = "60s" }] },
           { group = [{ duration = "60s" }] },
           { at = "10s", group = [{ duration = "60s" }] },
           { at = "20s", group = [{ duration = "60s" }] },
           { at = "65s", group = [{ duration = "60s" }] }]
  )");
  EXPECT_THAT(played.times("start", "big"), ElementsAre(70));
}

TEST(Promises, ATaskFarAboveItsQueuesShareStarts) {
  std::string toml = R"(
    sim.until = "10m"
    node = [{ cores = 16, memory = "16GiB" }]
    queue = [{ path = "a" }, { path = "b" }, { path = "c" }, { path = "d" }]
    [[job]]
    name = "big"
    at = "90s"
    queue = "d"
    group = [{ memory = "14GiB", duration = "60s" }]
  )";
  for (const std::string_view queue : {"a", "b", "c"}) {
    toml += backlog_of_tasks(queue, compose("queue = '{}'", queue), 1);
  }
  EXPECT_THAT(Played(toml).times("start", "big"), ElementsAre(120));
}

TEST(Promises, AStreamOfTasksThatAJobAvoidsDoesNotStarveIt) {
  const Played played("node = [{ cores = 16, memory = '16GiB' }]\n" +
                      stream_of_small_jobs("", "tags = ['noisy']") + R"(
    [[job]]
    name = "quiet"
    at = "103s"
    group = [{ avoid = ["noisy"], duration = "60s" }]
  )");
  EXPECT_THAT(played.times("start", "quiet"), ElementsAre(162));
}

TEST(Promises, AHoldThatLapsesStillGathersRoomFromLongTasks) {
  std::string toml = R"(
    node = [{ cores = 16, memory = "16GiB" }]
    queue = [{ path = "a" }, { path = "b" }]
    [[job]]
    name = "big"
    at = "14500s"
    queue = "b"
    group = [{ memory = "14GiB", duration = "60s" }]
  )";
  // A task ends every 15 minutes, which is longer than max_hold.
  for (int at = 0; at < 40000; at += 900) {
    toml += compose("[[job]]\nat = '{}s'\nqueue = 'a'\ngroup = [{{ duration = '4h' }}]\n", at);
  }
  // The last task that runs when it arrives ends at 28,800 s.
  EXPECT_THAT(Played(toml).times("start", "big"), ElementsAre(::testing::Le(28800)));

  for (int hour = 1; hour < 12; ++hour) {
    toml += compose("[[event]]\nat = '{0}h'\nset_queue = {{ path = 'b', cpu = 'shared' }}\n", hour);
  }
  EXPECT_THAT(Played(toml).times("start", "big"), ElementsAre(::testing::Le(28800)))
      << "with a reload in each hour";
}

TEST(Promises, TheOlderOfTwoDeadlockedApplicationsGoesFirst) {
  const Played played(R"(
    node = [{ count = 2, cores = 8, memory = "8GiB" }]
    queue = [{ path = "a" }, { path = "b" }]
  )" + master_and_worker_in("a") +
                      master_and_worker_in("b"));
  EXPECT_THAT(worker_starts_by_job(played), ElementsAre(std::pair("a", 15), std::pair("b", 75)));
  EXPECT_THAT(played.times("preempt", "a"), SizeIs(0));
  EXPECT_THAT(played.times("preempt", "b"), ElementsAre(15));
  EXPECT_EQ(played.summary.at("succeeded"), 2);
}

TEST(Promises, OneEvictionEndsADeadlockOfThreeMasters) {
  const Played played(R"(
    node = [{ count = 3, cores = 8, memory = "8GiB" }]
    queue = [{ path = "a" }, { path = "b" }, { path = "c" }]
  )" + master_and_worker_in("a") +
                      master_and_worker_in("b") + master_and_worker_in("c"));
  EXPECT_EQ(worker_starts_by_job(played).at("a"), 15);
  EXPECT_THAT(played.all("preempt"), SizeIs(1));
  EXPECT_EQ(played.summary.at("succeeded"), 3);
}

TEST(Promises, ADeadlockUnderAMaxEnds) {
  const Played played(R"(
    node = [{ cores = 8, memory = "64GiB" }]
    queue = [{ path = "p", max.memory = "10GiB", max_master_share = 1 },
             { path = "p.a" }, { path = "p.b" }]
  )" + master_and_worker_in("p.a") +
                      master_and_worker_in("p.b"));
  EXPECT_EQ(worker_starts_by_job(played).at("p.a"), 15);
  EXPECT_THAT(played.all("preempt"), SizeIs(1));
  EXPECT_EQ(played.summary.at("succeeded"), 2);
}

TEST(Promises, ASecondUserSharesEquallyFromTheNextFreeSlot) {
  std::string toml = "sim.until = '200s'\nnode = [{ cores = 10, memory = '10GiB' }]\n";
  for (int number = 0; number < 1000; ++number) {
    toml += "[[job]]\nuser = 'ann'\ngroup = [{ duration = '60s' }]\n";
  }
  for (int number = 0; number < 10; ++number) {
    toml += compose(
        "[[job]]\nname = 'bob{}'\nuser = 'bob'\nat = '90s'\ngroup = [{{ duration = '60s' }}]\n",
        number);
  }
  const Played played(toml);
  for (int number = 0; number < 10; ++number) {
    EXPECT_THAT(played.times("start", compose("bob{}", number)),
                ElementsAre(number < 5 ? 120 : 180));
  }
}

TEST(Promises, UsersTakeTurnsAtTheWholeCluster) {
  EXPECT_EQ(turns_at_the_whole_cluster("", "user"), "abababab");
  EXPECT_EQ(
      turns_at_the_whole_cluster("queue = [{ path = 'default', max_running_jobs = 1 }]\n", "user"),
      "abababab");
}

TEST(Promises, EqualQueuesTakeTurnsAtTheWholeCluster) {
  for (const std::string_view keys : {"weight = 1", "min = '50%', preempt_after = '30s'"}) {
    const std::string toml =
        compose("queue = [{{ path = 'a', {0} }}, {{ path = 'b', {0} }}]\n", keys);
    EXPECT_EQ(turns_at_the_whole_cluster(toml, "queue"), "abababab") << keys;
  }
}

TEST(Promises, TurnsGoByWeight) {
  EXPECT_EQ(
      turns_at_the_whole_cluster("queue = [{ path = 'a' }, { path = 'b', weight = 3 }]\n", "queue"),
      "abbbabbb");
  EXPECT_EQ(
      turns_at_the_whole_cluster(
          "queue = [{ path = 'default', share_among = 'users', user_weights.b = 3 }]\n", "user"),
      "abbbabbb");
}

TEST(Promises, LargeAndSmallTasksGetEqualSharesOverTime) {
  const Played played(R"(
    sim.until = "100m"
    node = [{ cores = 16, memory = "16GiB" }]
    queue = [{ path = "a" }, { path = "b" }]
  )" + backlog_of_tasks("small", "queue = 'a'", 1) +
                      backlog_of_tasks("large", "queue = 'b'", 14));
  const auto small = static_cast<double>(played.times("finish", "small").size());
  const auto large = static_cast<double>(played.times("finish", "large").size()) * 14;
  EXPECT_NEAR(large / (small + large), 0.5, 0.05);
}

// Queue 'a' has had a 16 GiB node to itself for ten minutes when 'b' arrives. Returns the GiB that
// 'b' uses in each of the next five minutes.
std::vector<int> use_of_a_late_queue(std::string_view share_by) {
  std::string toml = compose(R"(
    sim.until = "15m"
    node = [{{ cores = 16, memory = "16GiB" }}]
    queue = [{{ path = "root", share_by = "{}" }}, {{ path = "a" }}, {{ path = "b" }}]
  )",
                             share_by);
  toml += backlog_of_tasks("early", "queue = 'a'", 1);
  toml += backlog_of_tasks("late", "queue = 'b'\nat = '590s'", 1);
  std::vector<int> used(5);
  for (const double at : Played(toml).times("start", "late")) {
    if (at < 900) ++used.at(static_cast<std::size_t>(at - 600) / 60);
  }
  return used;
}

TEST(Promises, ALateQueueComesToItsShareAndNoFurther) {
  EXPECT_THAT(use_of_a_late_queue("present"), Each(8));
}

TEST(Promises, ByHistoryALateQueueCatchesUp) {
  EXPECT_THAT(use_of_a_late_queue("history"), Each(16));
}

TEST(Promises, WaitingForCoresLeavesNoMemoryIdle) {
  const Played played(R"(
    sim.until = "50m"
    node = [{ cores = 8, memory = "64GiB" }]
    queue = [{ path = "a" }, { path = "b" }]
    job = [{ queue = "a", group = [{ count = 6, cores = 1, duration = "5m" }] },
           { name = "wide", at = "1s", queue = "a", group = [{ cores = 8, duration = "60s" }] },
           { name = "other", at = "2s", queue = "b", group = [{ count = 14, memory = "4GiB" }] }]
  )");
  EXPECT_THAT(played.times("start", "other"), ::testing::AllOf(SizeIs(14), Each(2)));
  EXPECT_THAT(played.times("start", "wide"), ElementsAre(300));
}

TEST(Promises, WaitingForAGpuLeavesNoCoresIdle) {
  const Played played(R"(
    sim.until = "20m"
    node = [{ cores = 16, memory = "64GiB", resources = { gpu = 1 } }]
    [[job]]
    name = "train"
    group = [{ count = 3, cores = 8, resources = { gpu = 1 }, duration = "500s" }]
    [[job]]
    name = "other"
    at = "2s"
    group = [{ count = 9, cores = 1 }]
  )");
  EXPECT_THAT(played.times("start", "other"), ::testing::AllOf(SizeIs(8), Each(2)));
  EXPECT_THAT(played.times("start", "train"), ElementsAre(0, 500, 1000));
}

TEST(Promises, AQueueWithAllTheCoresStillGetsHalfOfTheGpus) {
  const Played played(R"(
    sim.until = "100m"
    node = [{ cores = 10, memory = "1TiB", resources = { gpu = 8 } }]
    queue = [{ path = "a" }, { path = "b" }]
    job = [{ name = "wide", queue = "a", group = [{ count = 999, resources.gpu = 8, duration = "60s" }] },
           { name = "narrow", queue = "b", group = [{ count = 999, resources.gpu = 1, duration = "47s" }] },
           { queue = "b", group = [{ count = 9999, cores = 1, duration = "50s" }] }]
  )");
  const auto wide = static_cast<double>(played.times("finish", "wide").size()) * 8 * 60;
  const auto narrow = static_cast<double>(played.times("finish", "narrow").size()) * 47;
  EXPECT_NEAR(narrow / (wide + narrow), 0.5, 0.05);
}

TEST(Promises, TheLongerBacklogDoesNotWinUnderALimitThatSharesLeaveOut) {
  for (const std::string_view limit : {"user_max.memory = '8GiB'", "label_max.x.memory = '8GiB'"}) {
    const Played played(compose(R"(
      sim.until = "100m"
      node = [{{ count = 200, cores = 64, memory = "64GiB", labels = ["x"] }}]
      queue = [{{ path = "p", {} }}, {{ path = "p.a" }}, {{ path = "p.b" }}]
      job = [{{ queue = "p.a", group = [{{ count = 1000, memory = "8GiB", duration = "60s" }}] }},
             {{ name = "short", queue = "p.b", group = [{{ count = 110, memory = "8GiB", duration = "60s" }}] }}]
    )",
                                limit));
    EXPECT_THAT(played.times("finish", "short"), SizeIs(50)) << limit;
  }
}

TEST(Promises, AUserWithPastUseIsNotPassedByNewUsersForEver) {
  std::string toml = R"(
    node = [{ cores = 8, memory = "1GiB" }]
    [[job]]
    user = "old"
    group = [{ duration = "30m" }]
    [[job]]
    user = "rival"
    at = "1s"
    group = [{ duration = "1m" }]
    [[job]]
    name = "next"
    user = "old"
    at = "29m"
    group = [{ duration = "1m" }]
  )";
  for (int user = 0; user < 200; ++user) {
    toml += compose("[[job]]\nuser = 'u{}'\nat = '{}s'\ngroup = [{{ duration = '1m' }}]\n", user,
                    1790 + (user * 55));
  }
  // The rival passes it, and so do the new users up to the first that came over max_hold after it,
  // who is the twelfth.
  EXPECT_THAT(Played(toml).times("start", "next"), ElementsAre(1800 + (13 * 60)));
}

// When 'low' has notice for 'high', its second task could have the rest of that room if 'other'
// went too. But 'high' starts elsewhere, and 'low' would then only take its own place.
TEST(Promises, AJobCountsOnNoVictimOfItsOwn) {
  const Played played(R"(
    node = [{ count = 3, cores = 64, memory = "10GiB" }]
    queue = [{ path = "a", preempt_after = "0s" },
             { path = "b", preempt_after = "30s", min = "50%" },
             { path = "c", preempt_after = "30s", min = "50%" }]
    job = [
      { queue = "c", at = "1s", grace = "5s", group = [{ count = 2, memory = "9GiB", duration = "300s" }] },
      { name = "other", queue = "c", at = "46s", grace = "5s", group = [{ memory = "3GiB", duration = "100s" }] },
      { queue = "a", at = "52s", group = [{ duration = "600s" }] },
      { name = "low", queue = "a", at = "93s", grace = "60s", group = [{ count = 4, memory = "5GiB", duration = "100s" }] },
      { name = "high", queue = "a", at = "95s", priority = 5, group = [{ count = 4, duration = "600s" }] },
      { queue = "b", at = "96s", group = [{ memory = "3GiB", duration = "300s" }] }]
  )");
  EXPECT_THAT(played.times("notice", "low"), ::testing::Contains(95));
  EXPECT_THAT(played.times("preempt", "low"), ::testing::IsEmpty());
  EXPECT_THAT(played.times("preempt", "other"), ::testing::IsEmpty());
}

TEST(Promises, AServiceAndABacklogOfWholeNodeJobsLeaveNoRoomIdle) {
  const std::string toml = R"(
    sim.until = "100m"
    node = [{ cores = 8, memory = "8GiB" }]
    queue = [{ path = "a" }, { path = "b" }]
    [[job]]
    queue = "a"
    group = [{ memory = "1GiB" }]
  )" + stream_of_small_jobs("queue = 'a'", "memory = '8GiB'") +
                           backlog_of_tasks("small", "queue = 'b'\nat = '1s'", 1);
  // The node is held once, for max_hold from when the first small task has ended.
  EXPECT_GE(Played(toml).times("finish", "small").size(), 7U * (100 - 12));
}

}  // namespace
}  // namespace heddle::testing

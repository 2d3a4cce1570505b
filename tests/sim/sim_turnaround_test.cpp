#include "core/sched/order/turnaround.h"
#include "sim/played.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

constexpr Turnaround::Width kOneTenth{.in_all = 0.1, .at_once = 0.1};

Job job_by(std::string user, std::optional<Duration> limit, std::int64_t cores = 1) {
  return {.owner = {.name = std::move(user)},
          .spec = {.time_limit = limit, .groups = {{.millicores = cores * 1000}}}};
}

double key_on_arrival(const Turnaround& order, const Job& job, Turnaround::Width width = kOneTenth,
                      Time arrival = {}) {
  return order.rank(job, width, arrival, arrival).key;
}

TEST(Turnaround, LearnsFromEachUsersFinishedJobs) {
  Turnaround order;
  const auto key = [&](const Job& job) { return key_on_arrival(order, job); };
  EXPECT_LT(key(job_by("ann", 1h)), key(job_by("bob", 10h)));
  order.learn(job_by("bob", 10h), {}, Time(1min));
  EXPECT_LT(key(job_by("bob", 10h)), key(job_by("ann", 1h)));
  EXPECT_LT(key(job_by("bob", std::nullopt)), key(job_by("ann", std::nullopt)));
}

TEST(Turnaround, TellsAUsersSeriesOfJobsApart) {
  Turnaround order;
  order.learn(job_by("ann", 10h, 1), {}, Time(1min));
  order.learn(job_by("ann", 10h, 2), {}, Time(9h));
  const auto key = [&](std::int64_t cores) {
    return key_on_arrival(order, job_by("ann", 10h, cores));
  };
  EXPECT_LT(key(1), key(3));
  EXPECT_LT(key(3), key(2));
}

TEST(Turnaround, ANarrowJobGoesFirstAndAWideOneHasAHeadStartOnAnArray) {
  const Turnaround order;
  const auto key = [&](Turnaround::Width width) {
    return key_on_arrival(order, job_by("ann", 1h), width);
  };
  EXPECT_LT(key({.in_all = 0.01, .at_once = 0.01}), key({.in_all = 1, .at_once = 1}));
  EXPECT_LT(key({.in_all = 1, .at_once = 1}), key({.in_all = 1, .at_once = 0.01}));
}

TEST(Turnaround, ALongJobComesFirstAtLastAndIsSeldomRanked) {
  const Turnaround order;
  const Job slow = job_by("ann", 7 * 24h);
  const Time later(3 * 24h);
  EXPECT_LT(order.rank(slow, kOneTenth, {}, later).key,
            key_on_arrival(order, job_by("bob", 10min), kOneTenth, later));
  int rankings = 0;
  for (std::optional<Time> now = Time(); now < later && now; ++rankings) {
    now = order.rank(slow, kOneTenth, {}, *now).until;
  }
  EXPECT_LT(rankings, 15);
  EXPECT_EQ(order.rank(slow, kOneTenth, {}, Time(7 * 24h)).until, std::nullopt);
}

TEST(Turnaround, AShortJobPassesOlderOnesWhereWaitsHaveBeenLong) {
  Turnaround order;
  const auto passes = [&] {
    return key_on_arrival(order, job_by("bob", 10min), kOneTenth, Time(12h)) <
           key_on_arrival(order, job_by("ann", 10h));
  };
  EXPECT_FALSE(passes());
  order.learn(job_by("cy", 1h), Time(24h), Time(25h));
  EXPECT_TRUE(passes());
}

TEST(Turnaround, NobodyWhoComesThirteenDaysLaterPassesAJob) {
  Turnaround order;
  order.learn(job_by("cy", 1h), Time(1000 * 24h), Time(1001 * 24h));
  const double largest = key_on_arrival(order, job_by("ann", 365 * 24h), {.in_all = 1000});
  for (const double width : {0.0, 1e-9, 0.01, 1.0, 1000.0}) {
    EXPECT_LT(largest, key_on_arrival(order, job_by("bob", 1ms),
                                      {.in_all = width, .at_once = width}, Time(13 * 24h)));
  }
}

TEST(Turnaround, ForgetsTheUsersWhoHaveBeenAwayLongest) {
  Turnaround order;
  const auto key = [&](const std::string& user) { return key_on_arrival(order, job_by(user, 1h)); };
  for (int user = 0; user <= 10'000; ++user) {
    order.learn(job_by(std::to_string(user), 1h), {}, Time(1min));
  }
  EXPECT_EQ(key("0"), key("stranger"));
  EXPECT_LT(key("9999"), key("stranger"));
}

constexpr std::string_view kTurnaroundLeaf = R"(
  node = [{ name = "n", cores = 4, memory = "64GiB" }]
  queue = [{ path = "default", policy = "turnaround" }]
)";

TEST(Turnaround, AllOfAJobsWaitingTasksCountInItsArea) {
  const Played played(compose("{}{}", kTurnaroundLeaf, R"(
    job = [{ name = "many", time_limit = "1h", group = [{ count = 4, cores = 1, duration = "1h" }] },
           { name = "one", time_limit = "2h", group = [{ cores = 1, duration = "2h" }] }]
  )"));
  EXPECT_THAT(played.times("start", "one"), ElementsAre(0));
  EXPECT_THAT(played.times("start", "many"), ElementsAre(0, 0, 0, 3600));
}

TEST(Turnaround, AWideJobStartsThoughShortOnesNeverLeaveTheNodeEmpty) {
  std::string scenario = compose("{}{}", kTurnaroundLeaf, R"(
    [[job]]
    name = "wide"
    at = "1s"
    time_limit = "168h"
    group = [{ cores = 4, duration = "1h" }]
  )");
  for (int hour = 0; hour < 96; ++hour) {
    scenario += compose(
        "[[job]]\nat = '{}h'\ntime_limit = '2h'\ngroup = [{{ cores = 1, duration = '90m' }}]\n",
        hour);
  }
  EXPECT_THAT(Played(scenario).times("start", "wide"),
              ElementsAre(::testing::AllOf(::testing::Gt(2 * 3600), ::testing::Lt(24 * 3600))));
}

}  // namespace
}  // namespace heddle::testing

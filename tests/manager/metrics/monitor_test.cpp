#include "manager/metrics/monitor.h"

#include "manager/metrics/exposition.h"
#include "manager/metrics/job_traces.h"
#include "manager/metrics/reasons.h"
#include "manager/metrics/series.h"
#include "store/sqlite/sqlite_store.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

double area_under(const std::vector<Series<1>::Point>& points) {
  double area = 0;
  for (std::size_t i = 0; i + 1 < points.size(); ++i) {
    area += points[i].values[0] * to_seconds(points[i + 1].at - points[i].at);
  }
  return area;
}

// Its calls never come; it only knows how many are waited for.
class CountedTimers final : public Timers {
 public:
  [[nodiscard]] Time now() const override { return Time(1h); }
  [[nodiscard]] Duration uptime() const override { return 1h; }
  Subscription after(Duration /*delay*/, std::function<void()> /*call*/) override { return token_; }
  [[nodiscard]] std::int64_t count_set() const { return token_.use_count() - 1; }

 private:
  Subscription token_ = std::make_shared<int>();
};

struct UnusedProtocol final : MasterProtocol {
  std::string request_for_master(const Launch& launch) override { return launch.request; }
};

}  // namespace

TEST(MonitorTimer, IsSetOnlyWhileThereIsAJob) {
  CountedTimers timers;
  Counters counters;
  Monitor monitor(timers, counters);
  UnusedProtocol protocol;
  const Scratch folder;
  const auto store = must(open_sqlite_store(folder / "state.db"));
  const auto manager = must(Manager::open(timers, {}, *store, protocol, nullptr, &monitor));
  EXPECT_EQ(timers.count_set(), 0);

  manager->submit({}, job_of({}), [](const Result<Admitted>& admitted) { must(admitted); });
  manager->flush();
  EXPECT_EQ(timers.count_set(), 1);

  manager->cancel({}, JobId{1}, Urgency::kAtOnce, [](const Result<>& done) { must(done); });
  manager->flush();
  EXPECT_EQ(timers.count_set(), 0);
  EXPECT_EQ(counters.finished_jobs.at(State::kCancelled), 1);
}

TEST(MonitorSeries, TwoWeeksStaySmallAndKeepTheirMeanAndTheirLatestDetail) {
  Series<1> series;
  Time now;
  for (int step = 0; step < 14 * 24 * 120; ++step) {
    series.add(now, {static_cast<double>(step % 2)});
    now += 30s;
    ASSERT_LT(series.size(), 4000U);
  }
  for (const Duration span : {Duration(1h), Duration(24h), kSeriesSpan}) {
    const auto points = series.read(now - span, now);
    EXPECT_LE(points.size(), Series<1>::kMostShown);
    EXPECT_EQ(points.front().at, now - span);
    EXPECT_EQ(points.back().at, now);
    EXPECT_NEAR(area_under(points) / to_seconds(span), 0.5, 0.001);
  }
  EXPECT_EQ(series.read(now - 1h, now).size(), 121U);
  EXPECT_GT(series.read(Time(), now).front().at, now - kSeriesSpan - 24h);
}

TEST(MonitorSeries, BurstIsNotSmearedOverTheCalmAfterIt) {
  Series<1> series;
  for (int second = 0; second < 1000; ++second) series.add(Time(second * 1s), {1.0 + (second % 2)});
  series.add(Time(1000s), {0});
  const auto points = series.read(Time(), Time(72h));
  EXPECT_EQ(points.at(points.size() - 2).at, Time(1000s));
  EXPECT_EQ(points.at(points.size() - 2).values[0], 0);
  EXPECT_NEAR(area_under(points), 1500, 1e-6);
}

TEST(MonitorSeries, ClockThatGoesBackKeepsThePointsInOrder) {
  Series<1> series;
  series.add(Time(100s), {1});
  series.add(Time(50s), {2});
  const auto points = series.read(Time(), Time(60s));
  ASSERT_EQ(points.size(), 1U);
  EXPECT_EQ(points[0].values[0], 2);
}

TEST(MonitorTraces, LongJobKeepsItsWholeLifeInFewSamples) {
  JobTraces traces;
  ASSERT_TRUE(traces.offer(JobId{1}));
  for (int second = 0; second < 10'000; ++second) {
    traces.add(JobId{1}, {.at = Time(second * 1s), .cores = static_cast<float>(second % 2)});
  }
  const std::vector<JobSample> samples = traces.samples_of(JobId{1});
  EXPECT_LE(samples.size(), JobTraces::kMostSamples);
  EXPECT_EQ(samples.front().at, Time());
  EXPECT_GT(samples.back().at, Time(9900s));
  for (const JobSample& sample : samples) EXPECT_NEAR(sample.cores, 0.5, 0.001);
}

TEST(MonitorTraces, FinishedJobsGiveWayFirstAndWatchedOnesLast) {
  JobTraces traces;
  for (std::uint64_t id = 1; id <= JobTraces::kMostJobs; ++id) {
    ASSERT_TRUE(traces.offer(JobId{id}));
    traces.add(JobId{id}, {});
  }
  EXPECT_FALSE(traces.offer(JobId{1000}));
  traces.finish(JobId{7});
  EXPECT_TRUE(traces.offer(JobId{1000}));
  EXPECT_THAT(traces.samples_of(JobId{7}), IsEmpty());

  traces.demand(JobId{1}, Time(1s));
  traces.demand(JobId{1001}, Time(2s));
  EXPECT_EQ(traces.samples_of(JobId{1}).size(), 1U);
  EXPECT_THAT(traces.samples_of(JobId{2}), IsEmpty());
  EXPECT_EQ(traces.live().size(), JobTraces::kMostJobs);
}

TEST(MonitorMarket, HighestBiddersHaveThePlacesAndANewcomerInheritsNoPast) {
  MarketView market;
  for (Money bid = 1; bid <= 21; ++bid) {
    market.accounts.push_back(
        {.queue = compose("q{}", bid), .balance = bid * kOneCredit, .bid = bid});
  }
  MarketHistory history;
  history.add(Time(1s), market);
  market.accounts.pop_back();
  history.add(Time(2s), market);

  const auto points = history.read(Time(), Time(2s));
  ASSERT_EQ(points.size(), 2U);
  EXPECT_FALSE(points[0].accounts.contains("q1"));
  EXPECT_EQ(points[1].accounts.size(), MarketHistory::kMostQueues);
  EXPECT_EQ(points[1].accounts.at("q1").balance, 1);
}

TEST(MonitorReasons, ManyJobsAreSampledAndTheLargestIsNeverMissed) {
  Scenario cluster({Scenario::node("n", 4, 8)});
  cluster.submit({.millicores = 4000});
  for (int number = 0; number < 2000; ++number) {
    const Ask ask = number % 4 == 0 ? Ask{.gib = 100} : Ask{.millicores = 1000};
    must(cluster.control->admission().submit(cluster.now, {.name = "ann"}, job_of(ask)));
  }
  cluster.submit({.count = 1'000'000, .gib = 8});

  const Reasons reasons =
      count_reasons(cluster.control->view(), cluster.now, /*store_fails=*/false);
  EXPECT_EQ(reasons.waiting_jobs, 2001);
  EXPECT_LT(reasons.examined_jobs, 500);
  ASSERT_EQ(reasons.counts.size(), 3U);
  EXPECT_EQ(reasons.counts[0].kind, WaitKind::kLacksCores);
  EXPECT_EQ(reasons.counts[1].kind, WaitKind::kFitsNoNode);
  EXPECT_NEAR(static_cast<double>(reasons.counts[0].jobs + reasons.counts[1].jobs), 2000, 1);
  EXPECT_EQ(reasons.counts[2].kind, WaitKind::kLacksMemory);
  EXPECT_EQ(reasons.counts[2].tasks, 1'000'000);
}

TEST(MonitorExposition, LabelsStayTextAndBucketsAddUp) {
  Histogram histogram({1, 2.5});
  for (const double value : {1.0, 2.0, 9.0}) histogram.observe(value);
  Exposition page;
  page.gauge("g", "G.").add(1, {{"queue", "a\"} 2\n\\"}});
  page.histogram("h", "H.", histogram);
  EXPECT_THAT(
      split(page.take(), '\n'),
      ElementsAre("# HELP g G.", "# TYPE g gauge", StartsWith(R"(g{queue="a\"} 2\\)"),
                  "# HELP h H.", "# TYPE h histogram", R"(h_bucket{le="1"} 1)",
                  R"(h_bucket{le="2.5"} 2)", R"(h_bucket{le="+Inf"} 3)", "h_sum 12", "h_count 3"));
}

}  // namespace heddle::testing

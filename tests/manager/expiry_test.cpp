#include "manager/history/expiry.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "config/daemon_config.h"
#include "core/lifecycle/rules/expiry_rule.h"
#include "os/files.h"
#include "store/sqlite/sqlite_store.h"
#include "support/unit/etcd_fixture.h"

namespace heddle::testing {

// For one alarm at a time.
class OneAlarmClock final : public Timers {
 public:
  [[nodiscard]] Time now() const override { return Time(now_); }
  [[nodiscard]] Duration uptime() const override { return now_; }
  [[nodiscard]] Subscription after(Duration delay, std::function<void()> call) override {
    auto held = std::make_shared<std::function<void()>>(std::move(call));
    call_ = held;
    due_ = now_ + delay;
    return held;
  }

  // Returns how often the alarm rang.
  int advance(Duration span) {
    const Duration end = now_ + span;
    int rings = 0;
    for (; !call_.expired() && due_ <= end; ++rings) {
      now_ = due_;
      (*std::exchange(call_, {}).lock())();
    }
    now_ = end;
    return rings;
  }

 private:
  Duration now_{};
  Duration due_{};
  std::weak_ptr<std::function<void()>> call_;
};

TEST(ExpiryRule, OldestGoUntilBothLimitsHoldButNoneThatHasJustEnded) {
  const KeptJobs kept{
      .jobs = 3,
      .attempts = 1011,
      .oldest = {{JobId{7}, Time(0h), 10}, {JobId{2}, Time(1h), 1000}, {JobId{9}, Time(2h), 1}}};
  const auto expect = [&](const Retention& rule, std::size_t expired, std::optional<Time> next) {
    const ExpiryPlan plan = plan_expiry(rule, kept, {kept}, Time(2h));
    EXPECT_EQ(plan.expired.size(), expired);
    EXPECT_EQ(plan.next, next);
  };
  expect({.keep = 3h}, 0, Time(3h));
  expect({.keep = 1h}, 2, Time(3h));
  expect({.keep = 9h, .max_jobs = 2}, 1, Time(10h));
  expect({.keep = 9h, .max_attempts = 1000}, 2, Time(11h));
  expect({.keep = 9h, .max_jobs = 0}, 2, Time(2h + 10min));
}

class ExpiryTest : public ::testing::Test {
 protected:
  void start(const Retention& rule) {
    expiry.emplace(clock, *store, rule, [this](const std::vector<JobId>& jobs) {
      told.insert(told.end(), jobs.begin(), jobs.end());
    });
  }

  void reopen() {
    expiry.reset();
    store.reset();
    store = must(open_sqlite_store(scratch / "state.db"));
  }

  [[nodiscard]] std::size_t attempts_left(std::uint64_t job) const {
    return must(store->attempts_from({.job = JobId{job}}, -1)).size();
  }

  Scratch scratch;
  OneAlarmClock clock;
  std::unique_ptr<Store> store = must(open_sqlite_store(scratch / "state.db"));
  std::optional<Expiry> expiry;
  std::vector<JobId> told;
};

TEST_F(ExpiryTest, WakesOnlyWhenAJobMayBeDueAndNeverGivesAnIdAgain) {
  must(store->commit(job_with_attempts(1, 1)));
  start({.keep = 100h});
  EXPECT_EQ(clock.advance(1000h), 1);

  must(store->commit(job_with_attempts(2, 3, clock.now())));
  EXPECT_EQ(clock.advance(99h), 1);
  EXPECT_THAT(told, IsEmpty());
  clock.advance(2h);
  EXPECT_THAT(told, ElementsAre(JobId{2}));
  EXPECT_EQ(clock.advance(1000h), 0);

  must(store->commit({.expired_jobs = {JobId{1}}}));  // It has not ended.
  reopen();
  EXPECT_FALSE(must(store->find_job(JobId{2})));
  EXPECT_EQ(attempts_left(2), 0);
  EXPECT_EQ(must(store->load()).jobs.size(), 1);
  EXPECT_EQ(must(store->load()).last_job, JobId{2});
}

TEST_F(ExpiryTest, NewRuleAppliesAtOnceToJobsThatEndedInAnyOrder) {
  start({});
  for (const std::uint64_t job : {1U, 2U, 3U}) must(store->commit(job_with_attempts(job)));
  for (const std::uint64_t job : {3U, 1U, 1U, 2U}) {
    clock.advance(1h);
    must(store->commit({.statuses = job_with_attempts(job, 5, clock.now()).statuses}));
  }
  EXPECT_EQ(must(store->kept_jobs(0)).attempts, 15);
  expiry->set_rule({.max_jobs = 1});
  clock.advance(1s);
  EXPECT_THAT(told, ElementsAre(JobId{3}, JobId{1}));
  EXPECT_EQ(must(store->kept_jobs(0)).attempts, 5);
}

TEST_F(ExpiryTest, LargeJobGoesInStepsThatOutlastARestart) {
  must(store->commit(job_with_attempts(1, 5000, clock.now())));
  clock.advance(1h);
  start({.max_attempts = 4999});
  clock.advance(15ms);
  EXPECT_FALSE(must(store->find_job(JobId{1})));
  EXPECT_THAT(attempts_left(1), ::testing::AllOf(::testing::Gt(0), ::testing::Lt(5000)));
  reopen();
  start({});
  clock.advance(1s);
  EXPECT_EQ(attempts_left(1), 0);
  EXPECT_EQ(must(store->load()).last_job, JobId{1});
}

TEST_F(ExpiryTest, OneUsersFloodCostsOnlyThatUsersHistory) {
  std::uint64_t last = 0;
  const auto finish = [&](std::uint32_t uid, int jobs, std::uint64_t attempts) {
    for (int job = 0; job < jobs; ++job) {
      Batch batch = job_with_attempts(++last, attempts, clock.now());
      batch.new_jobs = {std::make_shared<const Job>(Job{.id = JobId{last}, .owner = {.uid = uid}})};
      must(store->commit(batch));
    }
  };
  start({.max_jobs = 6, .max_attempts = 50});
  finish(1001, 2, 1);
  clock.advance(1h);
  finish(1002, 7, 1);
  clock.advance(9min);
  EXPECT_THAT(told, IsEmpty()) << "the flood is too young to go, and nobody goes in its place";
  clock.advance(1h);
  EXPECT_THAT(told, ElementsAre(JobId{3}, JobId{4}, JobId{5}));

  told.clear();
  finish(1003, 1, 100);
  clock.advance(1h);
  EXPECT_THAT(told, ElementsAre(JobId{10})) << "it has the most attempts, and makes room for all";
}

TEST_F(ExpiryTest, FileStopsGrowing) {
  std::vector<std::uintmax_t> sizes;
  for (std::uint64_t job = 1; job <= 12; ++job) {
    start({.max_jobs = 2});
    must(store->commit(job_with_attempts(job, 300, clock.now())));
    clock.advance(1h);
    reopen();
    sizes.push_back(std::filesystem::file_size(scratch / "state.db"));
  }
  EXPECT_LT(sizes.back(), sizes[3] * 11 / 10);
}

TEST(StoreConfig, ReadsDaysAndNamesMistakes) {
  EXPECT_EQ(must(as_retention(must(parse_json(R"({"keep": "7d"})")))).keep, 7 * 24h);
  const auto etcd = [](std::string_view members) {
    return refusal(as_etcd(must(parse_json(compose("{{{}}}", members)))));
  };
  EXPECT_EQ(
      etcd(R"("endpoints": ["a:1", "http://[::1]:2379"], "lease": "5s", "allow_plain_text": true)"),
      "accepted");
  EXPECT_THAT(etcd(R"("endpoints": "a:1")"), HasSubstr("keys in plain text"));
  EXPECT_THAT(etcd(""), HasSubstr("there is no endpoint"));
  EXPECT_THAT(etcd(R"("endpoints": "a")"), HasSubstr("'a' is not an endpoint"));
  EXPECT_THAT(etcd(R"("endpoints": "::1:2379")"), HasSubstr("is not an endpoint"));
  EXPECT_THAT(etcd(R"("endpoints": "https://a:1")"), HasSubstr("set ca_file"));
  EXPECT_THAT(etcd(R"("endpoints": "http://a:1", "ca_file": "/ca")"), HasSubstr("has no TLS"));
  EXPECT_THAT(etcd(R"("endpoints": "a:1", "key_file": "/k")"), HasSubstr("set both"));
  EXPECT_THAT(etcd(R"("endpoints": "a:1", "lease": "2500ms")"), HasSubstr("whole seconds"));
}

}  // namespace heddle::testing

// The memory of use across restarts.

#include "manager/stored_usage.h"

#include "manager/usage_saver.h"
#include "support/unit/etcd_fixture.h"
#include "support/unit/scenario.h"

namespace heddle::testing {
namespace {

constexpr std::string_view kTwoRivals = R"(queue = [{ path = "a" }, { path = "b" }])";

Scenario cluster_of_rivals() {
  return Scenario({Scenario::node("n", 4, 8)}, cluster_of(kTwoRivals));
}

double seconds_used(const Control& control, const PastUseKey& key, Time now) {
  return control.view().usage().of(key, now).used;
}

// What a manager finds that starts at `now`, after a crash.
double seconds_found(Store& store, const PastUseKey& key, Time now) {
  Control control(cluster_of(kTwoRivals), must(store.load()));
  must(StoredUsage(store).load_into(control, now));
  return seconds_used(control, key, now);
}

// A saver on the clock of a scenario.
class SavedRivals : public ::testing::Test, public Timers {
 protected:
  [[nodiscard]] Time now() const override { return cluster.now; }
  [[nodiscard]] Duration uptime() const override { return now().time_since_epoch(); }
  Subscription after(Duration delay, std::function<void()> call) override {
    auto held = std::make_shared<std::function<void()>>(std::move(call));
    alarm = held;
    alarm_at = now() + delay;
    return held;
  }

  void pass(Duration span) {
    const Time end = now() + span;
    while (!alarm.expired() && alarm_at <= end) {
      cluster.now = alarm_at;
      (*std::exchange(alarm, {}).lock())();
    }
    cluster.now = end;
  }

  JobId submit(const Ask& ask, const std::string& user = "ann") {
    const JobId id = cluster.submit_as(user, job_of(ask));
    saver.note_round();
    return id;
  }

  void end(JobId id) {
    cluster.end(id);
    saver.note_round();
  }

  Scenario cluster = cluster_of_rivals();
  UsageSaver saver{*this, cluster.store(),
                   [this]() -> const ClusterView& { return cluster.control->view(); }};
  std::weak_ptr<std::function<void()>> alarm;
  Time alarm_at;
  int commits = 0;
  std::size_t records_written = 0;
  Subscription counting = cluster.store().watch_commits([this](const Batch& batch) {
    commits += batch.entries.empty() ? 0 : 1;
    for (const auto& [name, value] : batch.entries) {
      if (name.starts_with("use/")) ++records_written;
    }
  });
};

TEST(StoredUsage, WhoseTurnItIsSurvivesARestart) {
  for (const auto& [first, second] : {std::pair("a", "b"), std::pair("b", "a")}) {
    Scenario cluster = cluster_of_rivals();
    const JobId had_its_turn = cluster.submit({.gib = 8, .queue = first});
    const JobId older = cluster.submit({.gib = 8, .queue = first});
    const JobId owed = cluster.submit({.gib = 8, .queue = second});
    cluster.advance(1h);
    const double before = seconds_used(*cluster.control, {first, "ann"}, cluster.now);

    cluster.restart();
    EXPECT_NEAR(seconds_used(*cluster.control, {first, "ann"}, cluster.now), before, 1e-6);
    cluster.end(had_its_turn);
    EXPECT_EQ(cluster.state(owed), State::kRunning) << second;
    EXPECT_EQ(cluster.state(older), State::kPending) << first;
  }
}

TEST_F(SavedRivals, ARecordIsWrittenOnceWhileItsRatesHoldAndAnIdleClusterSetsNoTimer) {
  const JobId job = submit({.gib = 8, .queue = "a"});
  pass(10h);
  EXPECT_EQ(records_written, 3);  // The top queue, the leaf and the user.
  end(job);
  pass(2min);
  EXPECT_EQ(records_written, 6);
  EXPECT_TRUE(alarm.expired());
}

TEST_F(SavedRivals, ABusyClusterIsSavedOnceAMinuteAndACrashLosesNoMore) {
  for (int second = 0; second < 600; second += 2) {
    const JobId job = submit({.gib = 8, .queue = "a"});
    pass(1s);
    end(job);
    pass(1s);
    ASSERT_NEAR(seconds_found(cluster.store(), {"a", ""}, now()),
                seconds_used(*cluster.control, {"a", ""}, now()), 60);
  }
  EXPECT_LE(commits, 11);
  must(saver.save_exactly());
  EXPECT_NEAR(seconds_found(cluster.store(), {"a", ""}, now() + 1h),
              seconds_used(*cluster.control, {"a", ""}, now() + 1h), 1e-6);
}

TEST_F(SavedRivals, TasksCountThroughAShortOutageButNotThroughALongOne) {
  submit({.gib = 8, .queue = "a"});
  pass(3h);
  const auto by_then = [&](Duration span) {
    return seconds_used(*cluster.control, {"a", ""}, now() + span);
  };
  EXPECT_NEAR(seconds_found(cluster.store(), {"a", ""}, now() + 5min), by_then(5min), 1e-6);
  const double after_two_half_lives = seconds_found(cluster.store(), {"a", ""}, now() + 48h);
  EXPECT_GT(after_two_half_lives, by_then(5min) / 4);
  EXPECT_LT(after_two_half_lives, by_then(20min) / 4);
}

TEST_F(SavedRivals, ManyRecordsAreWrittenInPartsAndLeaveTheStoreOnceForgotten) {
  constexpr std::size_t kUsers = 1500;
  for (std::size_t user = 0; user < kUsers; ++user) {
    cluster.control->recall_use({"b", compose("u/{}\xff", user)}, {.used = 9, .at = now()}, now());
  }
  end(submit({.queue = "a"}));
  pass(2s);
  EXPECT_EQ(commits, 2);
  EXPECT_EQ(must(cluster.store().entries("use/b/")).size(), kUsers);
  EXPECT_NEAR(seconds_found(cluster.store(), {"b", "u/7\xff"}, now()), 9, 0.01);

  pass(30 * 24h);
  cluster.restart();  // The first round thins the records.
  submit({.queue = "a"});
  pass(2s);
  EXPECT_TRUE(must(cluster.store().entries("use/b/")).empty());
}

}  // namespace
}  // namespace heddle::testing

// A real Control and store make a history on a virtual clock, so a replay can match it exactly.

#include "sim/replay/history_replay.h"

#include "codec/history_records.h"
#include "config/replayed_config.h"
#include "manager/history/history_pages.h"
#include "sim/simulation.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

class HistoryCluster : public ::testing::Test {
 protected:
  // One node, of 4 cores and 8 GiB.
  void open(const std::string& toml) {
    config = toml;
    cluster = Scenario({Scenario::node("n", 4, 8)}, cluster_of(toml));
  }

  ClusterHistory past() {
    ClusterHistory all{.frame = history_frame(cluster.control->view(), from, cluster.now)};
    for (std::optional<std::string> cursor = ""; cursor; ++pages) {
      HistoryPage page = must(record::read<HistoryPage>(record::write(must(read_history_page(
          cluster.store(), cluster.control->view().cluster(), from, cluster.now, *cursor)))));
      for (HistoryJob& job : page.jobs) {
        if (all.jobs.empty() || all.jobs.back().id != job.id) {
          all.jobs.push_back(std::move(job));
        } else {
          std::ranges::copy(job.attempts, std::back_inserter(all.jobs.back().attempts));
        }
      }
      cursor = page.next;
    }
    return all;
  }

  sim::History replay(const std::optional<std::string>& edited = {}) {
    const sim::HistoryReplay source(past(), cluster_of(config));
    assumptions = join(source.assumptions(), "\n");
    const sim::Settings settings =
        must(sim::Settings::load(must(parse_toml(edited.value_or(config), "edited.toml"))));
    return sim::simulate(source.workload(settings.cluster()), settings, {.audit = true});
  }

  void expect_as_recorded() {
    const sim::History history = replay();
    EXPECT_THAT(history.warnings, IsEmpty());
    ASSERT_EQ(history.jobs.size(), raw(must(cluster.store().last_job())));
    for (std::uint64_t id = 1; id <= history.jobs.size(); ++id) {
      const JobStatus real = cluster.status(JobId{id});
      const sim::JobHistory& played = history.of(JobId{id});
      EXPECT_EQ(played.started, real.started) << "job " << id;
      EXPECT_EQ(played.ended, real.ended) << "job " << id;
      EXPECT_EQ(played.state, real.state) << "job " << id;
      EXPECT_EQ(played.losses.preemptions, real.losses.preemptions) << "job " << id;
    }
  }

  // Its master runs for 5 minutes, and has two workers of 2 GiB from the first to the third.
  JobId run_application() {
    JobSpec spec = job_of({});
    spec.master = {
        .external_id = "app", .submission = "secret", .silence_limit = 1h, .start_limit = 1h};
    const JobId app = cluster.submit(spec);
    cluster.advance(1min);
    must(cluster.control->masters().ask(app, {{.count = 2, .memory_mib = 2048, .ask = "secret"}}));
    cluster.step();
    for (const std::uint64_t serial : {2U, 3U}) {
      must(cluster.control->masters().launch({app, serial}, "work"));
    }
    cluster.step();
    cluster.advance(1s);
    const JobId wide = cluster.submit(Ask{.gib = 4});
    cluster.advance(2min - 1s);
    for (const std::uint64_t serial : {2U, 3U}) cluster.end({app, serial}, {.exit_code = 0});
    cluster.advance(2min);
    cluster.control->masters().finish(cluster.now, app, {.succeeded = true});
    cluster.end(app);
    cluster.end(wide);
    return app;
  }

  std::string config;
  Scenario cluster;
  Time from;
  int pages = 0;
  std::string assumptions;
};

TEST_F(HistoryCluster, TasksTakeTheirOwnTimesWithTheirFailuresAndCancellations) {
  JobSpec flaky = job_of({.count = 2, .millicores = 2000});
  flaky.retries = 1;
  const JobId first = cluster.submit(flaky);
  cluster.advance(1s);  // A replay decides in one round on all that came in one millisecond.
  const JobId wide = cluster.submit(Ask{.millicores = 4000});
  const JobId given_up = cluster.submit(Ask{.millicores = 4000});
  cluster.advance(1min - 1s);
  cluster.end(first, {.exit_code = 1});
  cluster.advance(1min);
  cluster.cancel(given_up);
  cluster.end(first);
  cluster.advance(3min);
  cluster.end(first, {.exit_code = 1});
  cluster.advance(7min);
  cluster.cancel(wide);
  cluster.end(wide, {.interrupted = true});
  cluster.advance(1h);

  expect_as_recorded();
  EXPECT_EQ(replay().of(wide).started, Time(5min));
  EXPECT_THAT(assumptions, HasSubstr("2 jobs ended by cancellation"));
}

TEST_F(HistoryCluster, AGangFallsWithItsFailingMember) {
  JobSpec spec = job_of({.count = 2, .millicores = 2000});
  spec.gang = true;
  const JobId gang = cluster.submit(spec);
  const JobId next = cluster.submit(Ask{.millicores = 3000});
  cluster.advance(2min);
  cluster.end(gang, {.exit_code = 3});
  cluster.end(gang, {.interrupted = true});
  cluster.advance(1min);
  cluster.end(next);
  cluster.advance(1h);
  expect_as_recorded();
}

TEST_F(HistoryCluster, WorkThatACheckpointSavedCountsTowardTheTask) {
  open("queue = [{path = 'a'}, {path = 'b', min = '100%', preempt_after = '0s'}]");
  const JobId victim = cluster.submit(Ask{.millicores = 4000, .queue = "a"});
  cluster.advance(10min);
  const JobId taker = cluster.submit(Ask{.millicores = 4000, .queue = "b"});
  cluster.advance(5s);
  must(cluster.control->tasks().note_checkpoint(cluster.now, cluster.running(victim).at(0)));
  cluster.end(victim);
  cluster.advance(1min);
  cluster.end(taker);
  cluster.advance(2min);
  cluster.end(victim);

  expect_as_recorded();
  EXPECT_EQ(replay("queue = [{path = 'a'}, {path = 'b'}]").of(taker).started, Time(12min));
}

TEST_F(HistoryCluster, AnApplicationsContainersComeAndGo) {
  const JobId app = run_application();
  expect_as_recorded();
  EXPECT_THAT(record::write(past().jobs), ::testing::Not(HasSubstr("secret")));
  EXPECT_THAT(assumptions, HasSubstr("1 YARN application"));

  // With room for one at a time, the master stays until both have run.
  const sim::History tight = replay("queue = [{path = 'default', max = {memory = '3GiB'}}]");
  EXPECT_EQ(tight.tasks_started, 3);
  EXPECT_EQ(tight.of(app).ended, Time(5min));
  EXPECT_EQ(tight.rejections.size(), 1);

  const sim::History refused = replay("queue = [{path = 'default', max_task = {memory = '1GiB'}}]");
  EXPECT_THAT(refused.warnings, ElementsAre(HasSubstr("its containers are left out")));
  EXPECT_EQ(refused.of(app).state, State::kSucceeded);
}

TEST_F(HistoryCluster, APreemptedContainerIsAskedForAgainAndItsMasterWaits) {
  open("queue = [{path = 'default'}, {path = 'b'}]");
  JobSpec spec = job_of({});
  spec.master = {.silence_limit = 1h, .start_limit = 1h};
  spec.grace = 0s;
  const JobId app = cluster.submit(spec);
  must(cluster.control->masters().ask(app, {{.memory_mib = 6144, .ask = "large"}}));
  cluster.step();
  must(cluster.control->masters().launch({app, 2}, "work"));
  cluster.advance(1min);
  const JobId taker = cluster.submit(Ask{.gib = 4, .queue = "b"});
  cluster.advance(2min);
  cluster.end({app, 2}, {.exit_code = 0});
  cluster.control->masters().finish(cluster.now, app, {.succeeded = true});
  cluster.end(app);
  cluster.advance(10min);
  cluster.end(taker);

  const sim::History history =
      replay("queue = [{path = 'default'}, {path = 'b', min = '90%', preempt_after = '0s'}]");
  EXPECT_EQ(history.of(taker).started, Time(1min));
  EXPECT_EQ(history.of(app).losses.preemptions, 1);
  EXPECT_EQ(history.of(app).ended, Time(1min + 10min + 2min));
}

TEST_F(HistoryCluster, TheSpanCutsWhatCameBeforeAndKeepsWhatStillWaits) {
  cluster.end(cluster.submit(Ask{}));
  const JobId service = cluster.submit(Ask{.count = 2, .millicores = 2000});
  cluster.advance(1h);
  cluster.end(service);
  cluster.advance(1h);
  from = cluster.now;
  cluster.advance(10min);
  cluster.submit(Ask{.millicores = 4000});
  cluster.advance(20min);

  const sim::History history = replay();
  ASSERT_EQ(history.jobs.size(), 2);
  EXPECT_EQ(history.tasks_started, 2);
  EXPECT_EQ(history.jobs[0].name, "job#2");
  EXPECT_EQ(history.jobs[1].submitted, Time(10min));
  EXPECT_EQ(history.jobs[1].started, Time(30min));
  EXPECT_THAT(assumptions, ::testing::AllOf(HasSubstr("1 job came before the span"),
                                            HasSubstr("2 jobs had not finished"),
                                            HasSubstr("1 task never ran")));
}

TEST_F(HistoryCluster, ATaskThatNeverRanDoesNotFailForALengthThatWasGuessed) {
  open("queue = [{path = 'default', max_running_jobs = 1}]");
  cluster.submit(Ask{});
  JobSpec limited = job_of({});
  limited.time_limit = 10min;
  const JobId waiting = cluster.submit(limited);
  cluster.advance(1h);

  const sim::History history = replay("queue = [{path = 'default'}]");
  EXPECT_EQ(history.of(waiting).ended, Time(10min));
  EXPECT_EQ(history.of(waiting).state, State::kSucceeded);
}

TEST_F(HistoryCluster, AnEditedDefaultAppliesButAPrioritySetByHandStands) {
  cluster.submit(Ask{});
  must(cluster.change(cluster.submit(Ask{}), {.priority = 7}));
  const sim::History history = replay("queue = [{path = 'default', default_priority = 3}]");
  EXPECT_EQ(history.jobs.at(0).priority, 3);
  EXPECT_EQ(history.jobs.at(1).priority, 7);
}

TEST_F(HistoryCluster, AccountsOpenWithTheirOwnFiguresUnlessTheConfigEditsThem) {
  const auto with_budget = [](int budget) {
    return compose("market = {{}}\nqueue = [{{path = 'default', budget = {}}}]", budget);
  };
  open(with_budget(100));
  must(cluster.control->billing().add_credit({.uid = 0}, "default", 50 * kOneCredit));
  cluster.end(cluster.submit(Ask{}));
  EXPECT_EQ(to_credits(replay().market.at(0).accounts.at(0).opening), 150);
  EXPECT_EQ(to_credits(replay(with_budget(7)).market.at(0).accounts.at(0).opening), 7);
}

TEST_F(HistoryCluster, PagesSplitALargeJobAndLoseNothing) {
  cluster.join(Scenario::node("large", 100, 2000));
  for (const std::int64_t count : {500, 1, 700}) cluster.submit(Ask{.count = count});
  const ClusterHistory all = past();
  EXPECT_GE(pages, 3);
  ASSERT_EQ(all.jobs.size(), 3);
  for (const HistoryJob& job : all.jobs) {
    EXPECT_EQ(std::ssize(job.attempts), job.spec.groups[0].count);
    EXPECT_THAT(job.spec.groups[0].command, IsEmpty());
  }
  EXPECT_THAT(refusal(read_history_page(cluster.store(), {}, from, from, "0.x")),
              HasSubstr("is not a cursor"));
}

TEST(ReplayedConfig, KeepsTheWritersCommentsAndDropsTheRest) {
  EXPECT_EQ(must(replayed_part_of(R"(# Our cluster.

# Where the state is.
[etcd]
endpoints = [
  "http://one:2379",
]
# key = "old.pem"

[market]
interval = "5s"  # Quick.
# With its password.
export_command = """
push --password hunter2
"""

# Research comes first.
[[queue]]
path = "research"
[local]
cores = 2
)")),
            R"(# Our cluster.

[market]
interval = "5s"  # Quick.
# Research comes first.
[[queue]]
path = "research"
)");
}

TEST(ReplayedConfig, IsWrittenAnewWhereALineHoldsBoth) {
  EXPECT_EQ(must(replayed_part_of("market = { export_command = 'secret', interval = '5s' }\n"
                                  "queue = [{ path = 'a', min = { cores = 1.5 } }]")),
            "[market]\ninterval = \"5s\"\n\n[[queue]]\nmin = { cores = 1.5 }\npath = \"a\"\n");
}

TEST(ReplayedConfig, SpellsOutTheImpliedQueue) {
  EXPECT_EQ(must(replayed_part_of("")), "[[queue]]\npath = \"default\"\n");
}

}  // namespace heddle::testing

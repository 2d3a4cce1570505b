#include "sim/played.h"
#include "sim/scenario_reader.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

Played on_one_core(std::string_view rest) {
  return Played(compose("node = [{{ name = 'n', cores = 1, memory = '4GiB' }}]\n{}", rest));
}

TEST(Sim, EventsComeInCausalOrderAndAreSummedUp) {
  const Played played = on_one_core(R"(
    job = [{ name = "a", group = [{ cores = 1, duration = "30s" }] },
           { name = "b", at = "10s", group = [{ cores = 1, duration = "5s" }] }]
  )");
  EXPECT_THAT(played.story(), ElementsAre("0 submit a", "0 start a", "10 submit b", "30 finish a",
                                          "30 done a", "30 start b", "35 finish b", "35 done b"));
  EXPECT_EQ(played.events[1], Json::parse(R"(
    {"t": 0, "event": "start", "job": "a", "group": "main", "index": 0, "node": "n"})"));
  EXPECT_EQ(played.summary.at("total_wait_s"), 20);
  EXPECT_EQ(played.summary.at("mean_bounded_slowdown"), (1 + 2.5) / 2);
  EXPECT_EQ(played.summary.at("utilization"), 1);
}

TEST(Sim, ATaskFinishesAtItsLimitAndIsStoppedOnlyPastIt) {
  const Played played = on_one_core(R"(
    job = [{ name = "just", time_limit = "10s", group = [{ cores = 1, duration = "10s" }] },
           { name = "over", at = "1s", time_limit = "10s", group = [{ cores = 1 }] },
           { name = "next", at = "2s", group = [{ cores = 1, duration = "0s" }] }]
  )");
  EXPECT_THAT(played.times("finish", "just"), ElementsAre(10));
  EXPECT_THAT(played.times("stop", "over"), ElementsAre(20));
  EXPECT_THAT(played.times("done", "next"), ElementsAre(20));
  EXPECT_EQ(played.summary.at("failed"), 1);
}

TEST(Sim, RoomIsFreeAtATimeLimitBeforeTheSchedulerDecides) {
  const Played played(R"(
    queue = [{ path = "default", preempt_after = "0s" }]
    node = [{ cores = 2, memory = "4GiB" }]
    job = [{ name = "over", priority = 9, time_limit = "10s", group = [{ cores = 1 }] },
           { name = "low", group = [{ cores = 1 }] },
           { name = "next", priority = 5, at = "10s", group = [{ cores = 1 }] }]
  )");
  EXPECT_THAT(played.times("start", "next"), ElementsAre(10));
  EXPECT_THAT(played.all("notice"), IsEmpty());
}

// At 30 s the only core is wanted for 20 s, and the victim has 10 s of grace.
Played with_a_victim(std::string_view behaviour) {
  return on_one_core(compose(R"(
    queue = [{{ path = "default", preempt_after = "0s" }}]
    job = [{{ name = "low", grace = "10s", group = [{{ cores = 1, {} }}] }},
           {{ name = "high", at = "30s", priority = 9, group = [{{ cores = 1, duration = "20s" }}] }}]
    event = [{{ at = "31s", snapshot = true }}, {{ at = "45s", snapshot = true }}]
  )",
                             behaviour));
}

TEST(Sim, AVictimWithoutACheckpointUsesItsGraceAndStartsOver) {
  const Played played = with_a_victim("duration = '100s'");
  EXPECT_THAT(
      played.story(),
      ElementsAre("0 submit low", "0 start low", "30 submit high", "30 notice low", "31 snapshot -",
                  "40 preempt low", "40 start high", "45 snapshot -", "60 finish high",
                  "60 done high", "60 start low", "160 finish low", "160 done low"));
  EXPECT_EQ(played.all("notice").at(0), Json::parse(R"(
    {"t": 30, "event": "notice", "job": "low", "group": "main", "index": 0, "node": "n",
     "taker": "high", "taker_queue": "default", "ground": "priority", "kill_at": 40})"));
  EXPECT_EQ(played.summary.at("succeeded"), 2);
  EXPECT_EQ(played.summary.at("preemptions"), 1);
  EXPECT_EQ(played.summary.at("queues").at("default").at("lost_work_core_s"), 40);
  EXPECT_THAT(played.why(31, "low"), HasSubstr("at 40s for job 'high'"));
  EXPECT_THAT(played.why(45, "low"), HasSubstr("preempted for job 'high'"));
}

TEST(Sim, AVictimWithACheckpointResumesWithTheWorkDoneAtTheNotice) {
  for (const int seconds : {0, 4, 10}) {
    const Played played = with_a_victim(compose("duration = '33s', checkpoint = '{}s'", seconds));
    EXPECT_THAT(played.times("preempt", "low"), ElementsAre(30 + seconds));
    EXPECT_THAT(played.times("finish", "low"), ElementsAre(30 + seconds + 20 + 3));
    EXPECT_EQ(played.summary.at("lost_work_core_s"), 0);
  }
}

TEST(Sim, ACheckpointLongerThanTheGraceSavesNothing) {
  const Played played = with_a_victim("duration = '100s', checkpoint = '11s'");
  EXPECT_THAT(played.times("preempt", "low"), ElementsAre(40));
  EXPECT_THAT(played.times("finish", "low"), ElementsAre(160));
}

TEST(Sim, AVictimThatEndsWithinItsGraceCountsAsPreempted) {
  const Played played = with_a_victim("duration = '35s'");
  EXPECT_THAT(played.times("preempt", "low"), ElementsAre(35));
  EXPECT_THAT(played.times("start", "low"), ElementsAre(0, 55));
  EXPECT_THAT(played.times("finish", "low"), ElementsAre(90));
}

TEST(Sim, AnInstantIsAppliedInFileOrderBeforeTheSchedulerDecides) {
  const Played played = on_one_core(R"(
    [[event]]
    snapshot = true
    cancel = "low"
    [[job]]
    name = "low"
    group = [{ cores = 1 }]
    [[job]]
    name = "raised"
    group = [{ cores = 1 }]
    [[event]]
    set_job = { name = "raised", priority = 9 }
  )");
  EXPECT_THAT(played.story(),
              ElementsAre("0 submit low", "0 submit raised", "0 start raised", "0 snapshot -"));
  EXPECT_EQ(played.job(0, "raised").at("priority"), 9);
  EXPECT_TRUE(played.job(0, "raised").at("why").is_null());
  EXPECT_THAT(played.history.warnings, ElementsAre(HasSubstr("has not been submitted")));
}

TEST(Sim, CancellingFreesTheRoomAtOnce) {
  const Played played = on_one_core(R"(
    job = [{ name = "a", group = [{ cores = 1 }] }, { name = "b", group = [{ cores = 1 }] }]
    event = [{ at = "5s", cancel = "a" }]
  )");
  EXPECT_THAT(played.story(), ElementsAre("0 submit a", "0 submit b", "0 start a", "5 stop a",
                                          "5 done a", "5 start b"));
  EXPECT_EQ(played.summary.at("cancelled"), 1);
}

TEST(Sim, ALostTaskStartsOverWhenItsNodeReturns) {
  const Played played = on_one_core(R"(
    job = [{ name = "a", group = [{ cores = 0.5, duration = "60s" }] }]
    event = [{ at = "40s", node_down = "n" }, { at = "100s", node_up = "n" }]
  )");
  EXPECT_THAT(played.story(), ElementsAre("0 submit a", "0 start a", "40 lost a", "100 start a",
                                          "160 finish a", "160 done a"));
  EXPECT_EQ(played.summary.at("lost_work_core_s"), 20);
  EXPECT_EQ(played.summary.at("utilization"), 0.5);
}

TEST(Sim, EndsWhenNothingMoreCanHappen) {
  const Played played = on_one_core(R"(
    queue = [{ path = "default", policy = "turnaround", age_step = "1s" }]
    job = [{ name = "a", group = [{ cores = 1 }] }, { name = "b", at = "5s", group = [{ cores = 1 }] }]
  )");
  EXPECT_EQ(played.summary.at("span_s"), 5);
  EXPECT_EQ(played.summary.at("never_started"), 1);
  ASSERT_EQ(played.history.left_waiting.size(), 1);
  EXPECT_EQ(played.history.left_waiting[0].job, "b");
}

TEST(Sim, UntilIncludesItsOwnInstant) {
  const Played played = on_one_core(R"(
    sim.until = "20s"
    job = [{ name = "a", group = [{ count = 9, cores = 1, duration = "10s" }] }]
  )");
  EXPECT_THAT(played.times("start", "a"), ElementsAre(0, 10, 20));
  EXPECT_EQ(played.summary.at("unfinished"), 1);
}

TEST(Sim, AclsSeeUsersAndTheirGroups) {
  const Played played = on_one_core(R"(
    cluster.max_priority = 5
    queue = [{ path = "ops", submit_acl = { groups = ["ops"] } }]
    job = [{ name = "a", queue = "ops", user = "ann", user_groups = ["ops"], priority = 9, group = [{}] },
           { name = "b", queue = "ops", user = "bob", group = [{}] }]
  )");
  EXPECT_THAT(played.story(), ElementsAre("0 submit a", "0 reject b", "0 start a"));
  EXPECT_EQ(played.events[0].at("priority"), 5);
  EXPECT_THAT(played.events[1].value("reason", ""), HasSubstr("bob"));
  EXPECT_EQ(played.summary.at("queues").at("ops").at("rejected"), 1);
}

TEST(Sim, AMovedJobCountsInItsNewQueue) {
  const Played played = on_one_core(R"(
    queue = [{ path = "shut", max_running_jobs = 0 }, { path = "team.open" }]
    job = [{ name = "a", queue = "root.shut", group = [{ duration = "1s" }] }]
    event = [{ at = "7s", set_job = { name = "a", queue = "team.open" } }]
  )");
  EXPECT_THAT(played.times("start", "a"), ElementsAre(7));
  EXPECT_EQ(played.summary.at("queues").at("team").at("total_wait_s"), 7);
  EXPECT_EQ(played.summary.at("queues").at("shut").at("jobs"), 0);
}

TEST(Sim, ARefusedChangeOfQueuesLeavesThemAsTheyWere) {
  const Played played = on_one_core(R"(
    job = [{ name = "a", group = [{}] }, { name = "b", at = "3s", group = [{}] }]
    event = [{ at = "1s", set_queue = { path = "default.child" } },
             { at = "2s", set_queue = { path = "default", state = "stopped" } }]
  )");
  EXPECT_THAT(played.history.warnings,
              ElementsAre(StartsWith("at 1s, set_queue of 'default.child': refused")));
  EXPECT_THAT(played.times("reject", "b"), ElementsAre(3));
  EXPECT_EQ(played.history.cluster.queues.size(), 2);
}

TEST(ScenarioFile, AMistakeHasALineACauseAndARemedy) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "s.toml: nothing happens in this scenario"},
      {"[[nodes]]", "s.toml:1: nodes: unknown key 'nodes'; did you mean 'node'?"},
      {"[node]\ncores = 1", "head each one with [[node]]"},
      {"[[node]]\ncores = 1", "s.toml:1: node[0]: the node does not say how large it is"},
      {"[[node]]\ncores = 1\nmemory = '1G'\ncount = 1e9", "s.toml:4: node[0].count"},
      {"node = [{cores = 1, memory = '1G'}, {cores = 1, memory = '1G'}]", "two nodes are named"},
      {"[[job]]\n[[job.group]]\nduraton = '1s'",
       "s.toml:3: job[0].group[0].duraton: unknown key 'duraton'; did you mean 'duration'?"},
      {"[[job]]\n[[job.group]]\nduration = 5",
       "s.toml:3: job[0].group[0].duration: '5' has no unit"},
      {"[[job]]\n[[job.group]]\nat = '5s'", "put it above the first [[job.group]]"},
      {"[[job]]\ncores = 1", "put it below [[job.group]]"},
      {"job = [{name = 'a', group = [{}]}, {name = 'a', group = [{}]}]", "two jobs are named 'a'"},
      {"job = [{name = 'train', group = [{}]}]\n[[event]]\ncancel = 'trian'",
       "s.toml:3: event[0].cancel: the scenario has no job named 'trian'; did you mean 'train'?"},
      {"[[event]]\nnode_down = 'n1'", "the scenario has no node named 'n1'"},
      {"[[event]]\nat = '1s'", "the event does nothing"},
      {"[[event]]\n\nset_queue = { path = 'default', wieght = 2 }",
       "s.toml:3: event[0].set_queue.wieght"},
      {"queue = [{path = 'a', min.cores = 4}]\n[[event]]\nset_queue = {path = 'a', max.cores = 2}",
       "s.toml:3: event[0].set_queue"},
  };
  for (const auto& [toml, message] : mistakes) {
    EXPECT_THAT(refusal(sim::read_scenario(must(parse_toml(toml, "s.toml")))), HasSubstr(message));
  }
}

}  // namespace
}  // namespace heddle::testing

#include "agent_link/agent_end/manager_list.h"
#include "agent_link/calls/calls.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(Wire, ALaunchArrivesWithItsEnvironmentAndItsGang) {
  const Job job{
      .id = JobId{7},
      .spec = {.fence = true, .env = {{"RAW", "\xff"}}, .groups = {{.command = {"a", "b"}}}}};
  const auto nodes = std::make_shared<const std::vector<std::string>>(2, "n1");
  const Launch sent{.attempt = {.job = job.id, .serial = 3},
                    .job = std::make_shared<const Job>(job),
                    .gpus = {1},
                    .gang = GangPlace{.rank = 1, .nodes = nodes, .first_address = "10.0.0.1"},
                    .cpu_weight = 0.25};
  const Result<ToAgent> message =
      agent_link::from_wire<ToAgent>(agent_link::to_wire(ToAgent{.number = 9, .start = sent}));
  ASSERT_TRUE(message && message->start);
  const Launch& got = *message->start;
  EXPECT_EQ(got.attempt, sent.attempt);
  EXPECT_EQ(got.job->spec.env, job.spec.env);
  EXPECT_TRUE(got.job->spec.fence);
  EXPECT_EQ(got.job->spec.groups.at(0).command, job.spec.groups[0].command);
  EXPECT_EQ(*got.gang->nodes, *nodes);
  EXPECT_EQ(got.gang->first_address, "10.0.0.1");
  EXPECT_EQ(got.cpu_weight, 0.25);
}

TEST(Wire, ALaunchWithoutItsJobOrItsGangsNodesIsRefused) {
  EXPECT_TRUE(agent_link::from_wire<ToAgent>(R"({"v": 1, "start": {"job": {}}})"));
  for (const char* const broken :
       {R"({"v": 1, "start": {}})", R"({"v": 1, "start": {"job": {}, "gang": {}}})"}) {
    EXPECT_THAT(refusal(agent_link::from_wire<ToAgent>(broken)), HasSubstr("malformed")) << broken;
  }
}

// An empty plan removes the last CPU group, so it must not read as no plan.
TEST(Wire, AnEmptyPlanIsStillAPlan) {
  EXPECT_TRUE(
      agent_link::from_wire<ToAgent>(agent_link::to_wire(ToAgent{.weigh = CpuPlan{}}))->weigh);
}

TEST(Wire, AnotherVersionIsRefusedAndAnUnknownMemberIsNot) {
  EXPECT_TRUE(agent_link::from_wire<ToManager>(R"({"v": 1, "number": 1, "later": {}})"));
  EXPECT_THAT(
      describe(agent_link::from_wire<ToManager>(R"({"v": 2})").error()),
      ::testing::AllOf(::testing::HasSubstr("version 2"), ::testing::HasSubstr("version 1")));
  for (const char* const broken : {"", "[]", R"({"v": 1, "hello": 3})", R"({"number": 1})"}) {
    EXPECT_FALSE(agent_link::from_wire<ToManager>(broken)) << broken;
  }
}

TEST(ManagerList, TakesTurnsAndFollowsAStandbysWord) {
  agent_link::ManagerList managers;
  managers.add({"a", "b"});
  EXPECT_EQ(managers.next(0s, 0).address, "a");
  managers.prefer("c");
  EXPECT_EQ(managers.next(0s, 0).address, "c");
  EXPECT_EQ(managers.next(0s, 0).address, "a");
  EXPECT_EQ(managers.next(0s, 0).address, "b");
}

TEST(ManagerList, ShunsALeaderThatHangsEvenIfAStandbyStillNamesIt) {
  agent_link::ManagerList managers;
  managers.add({"a", "b"});
  managers.note_hang("a", 10s);
  managers.prefer("a");
  EXPECT_EQ(managers.next(11s, 0).address, "b");
  managers.prefer("a");
  const agent_link::ManagerList::Try later = managers.next(20s, 0);
  EXPECT_EQ(later.address, "a");
  EXPECT_GT(later.patience, managers.next(20s, 0).patience);
}

TEST(ManagerList, TheOnlyManagerIsNeverShunned) {
  agent_link::ManagerList managers;
  managers.add({"a"});
  managers.note_hang("a", 10s);
  EXPECT_EQ(managers.next(10s, 0).address, "a");
}

}  // namespace heddle::testing

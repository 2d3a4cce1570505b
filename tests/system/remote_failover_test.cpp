// Clients of two real managers on a real etcd, while the leader fails.

#include "support/etcd.h"
#include "system/system_test.h"

namespace heddle::testing {
namespace {

// The parameter is the signal that the leader gets.
class RemoteFailover : public ::testing::TestWithParam<int> {
 protected:
  static std::string url_of(const Daemon& manager) {
    return manager.json({"status"})["endpoints"]["https"];
  }

  ChildOptions through(const std::string& managers) const {
    return {.env = {{"HEDDLE_MANAGER", managers}, {"HEDDLE_TOKEN", token}}};
  }

  Etcd etcd;
  Daemon leader{{.config = etcd.config(), .role = "manager"}};
  Daemon standby{{.config = etcd.config(), .role = "manager"}};
  Daemon agent{{.flags = leader.join_flags("n1"), .role = "agent"}};
  std::string token = standby.json({"token", "create"})["token"];
  Words heddle{built("heddle")};
};

TEST_P(RemoteFailover, WaitingCommandsCarryOnAndNewOnesWaitForTheElection) {
  const ChildOptions both = through(url_of(leader) + "," + url_of(standby));
  Child running(
      heddle + Words{"run"} + shell("echo one; " + until(agent.files / "go") + "; echo two"), both);
  ASSERT_TRUE(eventually([&] { return running.out() == "one\n"; })) << running.err();
  Child following(heddle + Words{"logs", "-f", "1"}, through(url_of(standby)));
  Child waiting(standby.command({"wait", "1"}));
  ASSERT_TRUE(eventually([&] { return following.out() == "one\n"; })) << following.err();

  leader.process().signal(GetParam());
  Child remote(heddle + Words{"submit", "--", "true"}, both);
  Child local(standby.command({"submit", "--", "true"}));
  for (Child* const submitter : {&remote, &local}) {
    EXPECT_EQ(submitter->wait().status, 0) << submitter->err();
  }
  agent.files.write("go", "");

  for (Child* const reader : {&running, &following}) {
    EXPECT_EQ(reader->wait().status, 0) << reader->err();
    EXPECT_EQ(reader->out(), "one\ntwo\n");
  }
  EXPECT_EQ(waiting.wait().status, 0) << waiting.err();
  EXPECT_EQ(standby.json({"jobs", "--all"}).size(), 3U);
}

INSTANTIATE_TEST_SUITE_P(Leader, RemoteFailover, ::testing::Values(SIGKILL, SIGSTOP),
                         [](const auto& run) {
                           return run.param == SIGKILL ? "Killed" : "Frozen";
                         });

}  // namespace
}  // namespace heddle::testing

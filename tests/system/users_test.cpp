// Who a task runs as, who may touch a job, and what is left without root.

#include <sys/stat.h>

#include "system/system_test.h"

namespace heddle::testing {

TEST(Users, TaskRunsAsWhomTheKernelNames) {
  REQUIRE_ROOT();
  const Daemon daemon;
  ChildOptions liar = daemon.as(ann());
  liar.env = {{"USER", "root"}, {"LOGNAME", "root"}};
  const Finished done = run(
      daemon.command(Words{"run"} +
                     shell("grep -E '^(Uid|Gid|Groups|CapEff)' /proc/self/status > /dev/stdout")),
      liar);
  EXPECT_THAT(split(done.out, '\n'),
              ElementsAre("Uid:\t61001\t61001\t61001\t61001", "Gid:\t61001\t61001\t61001\t61001",
                          HasSubstr("61100"), "CapEff:\t0000000000000000"))
      << done.err;
  EXPECT_EQ(daemon.show("1")["user"], "61001");
}

TEST(Users, FolderAndProgramAreReachedWithTheSubmittersRights) {
  REQUIRE_ROOT();
  const Daemon daemon;
  must(make_folder(daemon.files / "private", 0700));
  const std::string program = daemon.files.write("private/run.sh", "#!/bin/sh\necho ran\n", 0755);
  for (const Words& job : {Words{"--workdir", "private", "--", "true"}, Words{"--", program}}) {
    const Finished done = daemon.cli(Words{"run", "--no-check"} + job, ann());
    EXPECT_THAT(done.status, ::testing::AnyOf(126, 127)) << done.err;
    EXPECT_EQ(done.out, "");
  }
}

TEST(Users, OneCannotReadChangeOrCancelAnothersJob) {
  REQUIRE_ROOT();
  const Daemon daemon;
  const std::string id = daemon.submit(
      Words{"--env", "PASSWORD=hunter2"} + shell("echo private; exec sleep 1000"), ann());
  daemon.await_lines(id, 1);
  for (const Words& attempt :
       {Words{"show", id}, Words{"logs", id}, Words{"why", id}, Words{"wait", id},
        Words{"set", id, "--cpu-shares", "5"}, Words{"cancel", id}}) {
    const Finished refused = daemon.cli(attempt, bob());
    EXPECT_EQ(refused.status, 2) << attempt[0];
    EXPECT_EQ(refused.out, "") << attempt[0];
    EXPECT_THAT(refused.err, HasSubstr("belongs to another user")) << attempt[0];
  }
  EXPECT_EQ(daemon.ok({"jobs", "--all", "--json"}, bob()), "[]\n");
  EXPECT_EQ(
      run({"grep", "-rs", "-e", "hunter2", "-e", "private", daemon.dir()}, daemon.as(bob())).out,
      "");
  EXPECT_EQ(daemon.show(id)["cpu_shares"], 1);

  EXPECT_THAT(daemon.ok({"show", id, "--json"}, ann()), HasSubstr("hunter2"));
  EXPECT_THAT(daemon.ok({"show", id, "--json"}), Not(HasSubstr("hunter2")))
      << "not even root sees it";
  EXPECT_EQ(daemon.ok({"cancel", id}, ann()), "job 1 was cancelled\n");
}

TEST(Users, DaemonWithoutRootServesItsOwnUserAlone) {
  REQUIRE_ROOT();
  const Daemon daemon({.user = ann()});
  EXPECT_EQ(daemon.ok({"run", "--", "id", "-u"}), "61001\n");
  const Finished refused = daemon.cli({"run", "--", "true"}, bob());
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("serves uid 61001 alone"));
}

TEST(Users, WithNoCgroupsJobsStillRunAndTheGapIsToldOnce) {
  // Under root, a user who may write no cgroup. Otherwise the same by configuration.
  Daemon daemon(::geteuid() == 0 ? DaemonOptions{.user = ann()}
                                 : DaemonOptions{.config = "[local]\ncgroups = false"});
  EXPECT_FALSE(daemon.enforces("memory limits"));
  EXPECT_THAT(daemon.ok({"doctor"}), HasSubstr("To enforce the rest"));

  const std::string program =
      daemon.files.write("workload", must(read_file(built("workload"))), 0755);
  const std::string id = daemon.submit(Words{"--grace", "100ms"} +
                                       shell(program + " spin & exec " + program + " escape"));
  const Words pids = daemon.await_lines(id, 3);
  EXPECT_TRUE(eventually([&] { return daemon.show(id)["cpu_seconds"] > 0.1; }));
  daemon.ok({"cancel", id});
  for (const std::string& pid : pids) EXPECT_FALSE(is_alive(to_pid(pid)));
  EXPECT_GT(daemon.show(id)["cpu_seconds"], 0.1);
  daemon.ok({"run", "--", "true"});

  const std::string log = daemon.stop().err;
  EXPECT_THAT(split(log, '\n'),
              ElementsAre(HasSubstr("not enforced: CPU weights and caps, memory limits")));
}

// Only the bare VM has a v2 tree whose top the test may hand out from.
TEST(Users, DelegatedCgroupGivesFullEnforcementWithoutRoot) {
  if (std::getenv("HEDDLE_TEST_VM") == nullptr) {
    GTEST_SKIP() << "this test runs in the cgroup v2 VM";
  }
  const std::string delegated = "/sys/fs/cgroup/delegated";
  must(make_folder(delegated, 0755));
  ASSERT_EQ(run({"chown", "-R", "61001", delegated}).status, 0);
  {
    Daemon daemon({.user = ann(), .cgroup = delegated});
    EXPECT_EQ(daemon.json({"doctor"})["remedy"], nullptr);
    EXPECT_EQ(daemon.cli(Words{"run", "--memory", "32MiB"} + workload({"touch", "64"})).status,
              137);
    EXPECT_EQ(daemon.stop().err, "");
    EXPECT_THAT(list_subfolders(delegated), IsEmpty());
  }
  EXPECT_EQ(::rmdir(delegated.c_str()), 0);
}

}  // namespace heddle::testing

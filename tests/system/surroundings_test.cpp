// What a task finds around it: variables, temporary files, shared memory, keys and limits.

#include <ctime>
#include <set>

#include "system/system_test.h"

namespace heddle::testing {
namespace {

// One that other users can reach.
std::string copy_workload(const Daemon& daemon) {
  return daemon.files.write("workload", must(read_file(built("workload"))), 0755);
}

}  // namespace

TEST(Surroundings, TaskLearnsItsSizeItsNodeAndItsDeadline) {
  const Daemon daemon({.config = "[local]\nname = 'n7'\ncores = 4\nmemory = '8GiB'"});
  const Words tell = shell("echo $HEDDLE_NODE $HEDDLE_CORES $HEDDLE_MEMORY_MIB $HEDDLE_DEADLINE");
  EXPECT_EQ(daemon.ok(Words{"run", "--env", "HEDDLE_DEADLINE=1"} + tell), "n7 1 1024\n");

  const std::time_t before = std::time(nullptr);
  const std::string told =
      daemon.ok(Words{"run", "--cores", "2.5", "--memory", "300MiB", "--time-limit", "1h"} + tell);
  ASSERT_THAT(told, ::testing::StartsWith("n7 3 300 "));
  const std::time_t started = std::stoll(told.substr(told.rfind(' '))) - 3600;
  EXPECT_GE(started, before);
  EXPECT_LE(started, std::time(nullptr) + 1);
}

TEST(Surroundings, SubmittersLoginStaysBehindUnlessItIsPassedOnPurpose) {
  const Daemon daemon;
  ChildOptions login = daemon.as();
  for (const char* const name : {"HOSTNAME", "TMPDIR", "TMP", "XDG_RUNTIME_DIR", "XDG_SESSION_ID",
                                 "DISPLAY", "SSH_AUTH_SOCK"}) {
    login.env[name] = "/of/login";
  }
  const std::string env = run(daemon.command({"run", "--", "env"}), login).out;
  EXPECT_THAT(env, AllOf(Not(HasSubstr("/of/login")),
                         HasSubstr("HOSTNAME=" + run({"sh", "-c", "uname -n"}).out)));

  const std::string own = daemon.files / "own";
  must(make_folder(own, 0700));
  EXPECT_EQ(daemon.ok(Words{"run", "--env", "TMPDIR=" + own, "--env", "DISPLAY=:1"} +
                      shell("echo $DISPLAY >$TMPDIR/kept")),
            "");
  EXPECT_EQ(daemon.files.read("own/kept"), ":1\n");
}

TEST(Surroundings, TempFolderIsPrivateAndGoesWithItsTask) {
  REQUIRE_ROOT();
  const Daemon daemon;
  const Scratch named("/tmp");
  named.write("input", "reached\n");
  const std::string id = daemon.submit(
      shell(
          compose("cd $TMPDIR; mkdir -p a/b; echo secret >a/b/file; ln -s {0} a/link; chmod 0 a/b;"
                  "echo $TMPDIR; cat {0}/input; {1} await {2}",
                  named.path(), copy_workload(daemon), daemon.files / "go")),
      ann());
  const Words lines = daemon.await_lines(id, 2);
  EXPECT_EQ(lines[1], "reached");
  EXPECT_NE(daemon.cli({"run", "--", "ls", lines[0]}, bob()).status, 0);
  EXPECT_NE(daemon.ok(Words{"run"} + shell("echo $TMPDIR"), ann()), lines[0] + "\n");

  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish(id)["state"], "succeeded");
  EXPECT_FALSE(exists(lines[0]));
  EXPECT_EQ(named.read("input"), "reached\n") << "the link was not followed";
}

TEST(Surroundings, TempFolderGoesWithoutRootAndAfterItsSupervisorIsKilled) {
  const Daemon daemon(::geteuid() == 0 ? DaemonOptions{.user = ann()} : DaemonOptions{});
  const std::string id = daemon.submit(
      shell("cd $TMPDIR; mkdir -p a/b; touch a/b/file; chmod 0 a/b a; echo $TMPDIR; echo $PPID; "
            "[ $HEDDLE_ATTEMPT = 2 ] || exec sleep 1000"));
  const Words first = daemon.await_lines(id, 2);
  ::kill(to_pid(first[1]), SIGKILL);
  EXPECT_EQ(daemon.finish(id)["tasks"][0]["attempt"], 2);
  EXPECT_FALSE(exists(daemon.await_lines(id, 2).rbegin()[1]));
  EXPECT_TRUE(eventually([&] { return !exists(first[0]); }));
}

TEST(Surroundings, TempFolderThatStayedEmptyLeavesNothingEither) {
  Daemon daemon({.config = "[local]\nmax_tasks = 1"});
  const std::string id = daemon.submit(
      Words{"--count", "6", "--memory", "64MiB"} +
      shell("echo $TMPDIR; ls -A $TMPDIR; [ $HEDDLE_INDEX != 2 ] || touch $TMPDIR/.left"));
  daemon.finish(id);
  const Words folders = daemon.await_lines(id, 6);
  ASSERT_EQ(std::set(folders.begin(), folders.end()).size(), 6) << join(folders, " ");
  for (const std::string& folder : folders) EXPECT_FALSE(exists(folder));
  daemon.stop();
  for (const std::string& folder : folders) EXPECT_FALSE(exists(folder + "-spare"));
}

TEST(Surroundings, TaskInheritsNoCountsFromTheOneBeforeItAndLeavesNoCgroup) {
  const Daemon daemon({.config = "[local]\nmax_tasks = 1"});
  REQUIRE_ENFORCED(daemon, "CPU weights and caps");
  const std::string id = daemon.submit(
      Words{"--count", "4", "--memory", "64MiB"} +
      shell("grep -o 'task-.*' /proc/self/cgroup | sort -u; [ $HEDDLE_INDEX != 1 ] || "
            "{ ulimit -St 1; trap exit XCPU; while :; do :; done; }"));
  daemon.finish(id);
  EXPECT_THAT(daemon.await_lines(id, 4),
              ElementsAre("task-1.1", "task-1.2", "task-1.3", "task-1.4"));
  const Json tasks = daemon.show(id)["tasks"];
  EXPECT_LT(tasks[2]["cpu_seconds"], tasks[1]["cpu_seconds"].get<double>() / 2);
  EXPECT_TRUE(eventually([&] {
    return std::ranges::none_of(daemon.cgroups(), [](const std::string& folder) {
      return folder.find("/task-") != std::string::npos;
    });
  }));
}

TEST(Surroundings, TempFolderThatStayedEmptyGoesIfItsIdleSupervisorIsKilled) {
  const Daemon daemon;
  const std::string line(trim(daemon.ok(Words{"run"} + shell("echo $PPID $TMPDIR"))));
  const auto words = split(line, ' ');
  const std::string spare = compose("{}-spare", words.at(1));
  if (!exists(spare)) GTEST_SKIP() << "the supervisor has exited already";
  ::kill(to_pid(words[0]), SIGKILL);
  EXPECT_TRUE(eventually([&] { return !exists(spare); }));
}

TEST(Surroundings, WhatIsMountedInTheTempFolderIsNotRemovedWithIt) {
  REQUIRE_ROOT();
  const Daemon daemon({.prefix = {built("workload"), "own-mounts"}});
  must(make_folder(daemon.files / "data", 0755));
  daemon.files.write("data/file", "kept");
  const std::string folder = daemon.ok(
      Words{"run"} + shell("mkdir $TMPDIR/m && mount -o bind data $TMPDIR/m && printf %s $TMPDIR"));
  EXPECT_TRUE(eventually([&] { return !exists(folder); }));
  EXPECT_EQ(daemon.files.read("data/file"), "kept");
}

TEST(Surroundings, SharedMemoryIsTheJobsOwnAlsoAcrossARestart) {
  REQUIRE_ROOT();
  Daemon daemon({.config = "[local]\nmemory = '3GiB'"});
  REQUIRE_ENFORCED(daemon, "private shared memory");
  const std::string segment = built("workload") + " segment 4711";
  // Three of the four start together, and the last once the first has ended.
  const std::string id = daemon.submit(
      Words{"--count", "4"} +
      shell(compose("touch /dev/shm/of-task-$HEDDLE_INDEX; {}; {}; echo $(ls /dev/shm)", segment,
                    until("go$HEDDLE_INDEX"))));
  EXPECT_THAT(daemon.await_lines(id, 3), UnorderedElementsAre("new", "found", "found"));
  EXPECT_FALSE(exists("/dev/shm/of-task-0")) << "so logind cannot remove it";

  daemon.stop(SIGKILL);
  daemon.start();
  daemon.files.write("go0", "");
  daemon.files.write("go3", "");
  daemon.await_lines(id, 6);
  EXPECT_EQ(daemon.ok({"logs", id, "--task", "3"}),
            "found\nof-task-0 of-task-1 of-task-2 of-task-3\n");
  EXPECT_EQ(daemon.ok(Words{"run"} + shell("ls /dev/shm; " + segment)), "new\n");
}

TEST(Surroundings, JobThatWorksInTheMachinesSharedMemoryKeepsIt) {
  const Daemon daemon;
  const Scratch staged("/dev/shm");
  staged.write("input", "reached\n");
  EXPECT_EQ(daemon.ok({"run", "--workdir", staged.path(), "--", "cat", "input"}), "reached\n");
}

TEST(Surroundings, NodeChoosesWhereTempFoldersGoAndMayShareItsMemory) {
  const Scratch disk;
  const Scratch staged("/dev/shm");
  const Daemon daemon(
      {.config = compose("[local]\ntemp_dir = '{}'\nprivate_shm = false", disk.path())});
  EXPECT_THAT(
      daemon.ok(Words{"run", "--memory", "64MiB"} + shell("echo $TMPDIR; ls " + staged.path())),
      ::testing::StartsWith(disk.path() + "/heddle-1.1-"));

  const std::string missing = disk.write("bad.toml", "[local]\ntemp_dir = '/no/such/folder'");
  EXPECT_THAT(
      run({built("heddle"), "up", "--any-port", "--dir", disk / "state", "--config", missing}).err,
      HasSubstr("set temp_dir under [local]"));
}

TEST(Surroundings, EachTaskHasItsOwnSessionKeyring) {
  REQUIRE_ROOT();
  const Daemon daemon({.prefix = {built("workload"), "own-keyring"}});
  const std::string key = copy_workload(daemon) + " key ticket";
  EXPECT_EQ(daemon.ok(Words{"run"} + shell(key + "; " + key), ann()), "new\nfound\n");
  EXPECT_EQ(daemon.ok(Words{"run"} + shell(key), bob()), "new\n");
}

TEST(Surroundings, TaskHasItsSubmittersResourceLimitsWithinTheNodesMaxima) {
  const Daemon daemon(
      {.prefix = {"/bin/sh", "-c", "ulimit -n 900; ulimit -Sn 300; ulimit -Sl 8; exec \"$@\"",
                  "sh"}});
  const std::string tell = "echo $(ulimit -Sn; ulimit -Sl; ulimit -Ss)";
  const auto told_after = [&](const std::string& limits, const Words& job) {
    const Finished done =
        run(Words{"sh", "-c", limits + "; exec \"$@\"", "sh"} + daemon.command(Words{"run"} + job),
            daemon.as());
    return done.out + done.err;
  };
  EXPECT_EQ(told_after("ulimit -Sn 700; ulimit -Sl 48; ulimit -Ss unlimited", shell(tell)),
            "700 48 unlimited\n");
  EXPECT_EQ(told_after("ulimit -Sn 1000; ulimit -Sl 0; ulimit -Ss 4096", shell(tell)),
            "900 0 4096\n");

  daemon.files.write("job.toml", compose("rlimits = {{ stack = '16MiB', nofile = 'unlimited' }}\n"
                                         "[[group]]\ncommand = ['sh', '-c', '{}']",
                                         tell));
  EXPECT_EQ(told_after("ulimit -Sl 32", {"job.toml"}), "900 32 16384\n");
}

TEST(Surroundings, CpuGroupThatAnEarlierDaemonLeftIdleIsWeighedAgain) {
  Daemon daemon;
  REQUIRE_ENFORCED(daemon, "CPU weights and caps");
  daemon.await_lines(daemon.submit(shell("echo up; " + until("never"))), 1);
  const Words cgroups = daemon.cgroups();
  const std::string idle = *std::ranges::find_if(cgroups, [](const std::string& folder) {
    return folder.ends_with("/queue-default");
  }) + "/cpu.idle";
  if (!exists(idle)) GTEST_SKIP() << "this test needs Linux 5.15";
  daemon.stop(SIGKILL);
  must(write_all(must(open_file(idle, O_WRONLY)).get(), "1", idle));
  daemon.start();
  daemon.ok({"run", "--", "true"});
  EXPECT_EQ(must(read_file(idle)), "0\n");
}

}  // namespace heddle::testing

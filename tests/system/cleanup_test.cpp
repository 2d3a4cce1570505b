// Whatever ends leaves nothing behind.

#include "os/process_table.h"
#include "system/system_test.h"

namespace heddle::testing {

TEST(Cleanup, StoppingLeavesNothingEvenAcrossARestart) {
  Daemon daemon({.config = "[local]\nmemory = '100MiB'"});
  const Words before = daemon.cgroups();
  const std::string id =
      daemon.submit(Words{"--memory", "100MiB", "--grace", "1h"} + workload({"escape"}));
  const Words pids = daemon.await_lines(id, 3);
  const auto alive = [&] {
    return std::ranges::count_if(pids,
                                 [](const std::string& pid) { return is_alive(to_pid(pid)); });
  };
  const std::string next = daemon.submit({"--memory", "100MiB", "--", "true"});
  daemon.stop(SIGKILL);
  daemon.start();
  ASSERT_EQ(alive(), 3);

  daemon.ok({"cancel", "--no-wait", id});
  ASSERT_TRUE(eventually([&] { return alive() == 1; }))
      << "only the one that ignores SIGTERM stays";
  EXPECT_EQ(daemon.state(id), "running");
  EXPECT_EQ(daemon.state(next), "pending");

  daemon.ok({"cancel", "--now", id});
  EXPECT_EQ(alive(), 0);
  EXPECT_EQ(daemon.show(id)["tasks"][0]["reason"], "cancelled");
  EXPECT_EQ(daemon.finish(next)["state"], "succeeded");
  EXPECT_EQ(daemon.cgroups(), before);
}

TEST(Cleanup, NoReaderInAKilledPipelineSeesTheEndOfItsInput) {
  const Daemon daemon;
  // The writer is the first to be killed, and each of the readers has a chance to run after that.
  const std::string id =
      daemon.submit(shell("sleep 600 | { exec 3<&0; for i in $(seq 50); do "
                          "(echo >> up; read line <&3; echo > saw_end) & done; wait; }"));
  ASSERT_TRUE(eventually([&] { return daemon.files.read("up").size() == 50; }));
  daemon.ok({"cancel", "--now", id});
  EXPECT_EQ(daemon.files.read("saw_end"), "");
}

TEST(Cleanup, WhatIgnoresTheNoticeIsKilledAfterTheGrace) {
  const Daemon daemon;
  const std::string id = daemon.submit(Words{"--grace", "300ms"} + workload({"escape"}));
  const Words pids = daemon.await_lines(id, 3);
  daemon.ok({"cancel", id});
  for (const std::string& pid : pids) EXPECT_FALSE(is_alive(to_pid(pid)));
  EXPECT_EQ(daemon.state(id), "cancelled");
}

TEST(Cleanup, NothingPilesUp) {
  const Daemon daemon;
  const pid_t pid = daemon.process().pid();
  const auto count_open_files = [&] { return list_folder(compose("/proc/{}/fd", pid)).size(); };
  // Leaves the daemon with no client connected, and with all that it opens on first use.
  daemon.ok({"run", "--", "true"});
  const Words cgroups = daemon.cgroups();
  ASSERT_TRUE(eventually([&] { return ProcessTable().descendants_of(pid).size() == 1; }))
      << "a free supervisor soon exits, and the launcher stays";
  const std::vector<pid_t> processes = ProcessTable().descendants_of(pid);
  const std::size_t open_files = count_open_files();

  const Words small{"--memory", "16MiB"};
  Words ids;
  for (int i = 0; i < 200; ++i) {
    Words command{"--", "true"};
    if (i % 20 == 1) command = {"--", "false"};
    if (i % 20 == 2) command = {"--no-check", "--", "no-such-program"};
    if (i % 20 == 3) command = workload({"await", "never"});
    ids.push_back(daemon.submit(small + command));
    if (i % 20 == 3) daemon.ok({"cancel", "--no-wait", ids.back()});
  }
  EXPECT_EQ(daemon.cli(Words{"wait"} + ids).status, 1);

  std::map<std::string, int> states;
  for (const Json& job : daemon.json({"jobs", "--all"})) ++states[job["state"]];
  EXPECT_EQ(states, (std::map<std::string, int>{
                        {"succeeded", 1 + 170}, {"failed", 20}, {"cancelled", 10}}));
  EXPECT_EQ(daemon.show(ids[2])["tasks"][0]["exit_code"], 127);
  EXPECT_EQ(daemon.json({"nodes"})[0]["used"],
            Json::parse(R"({"cores": 0, "memory_mib": 0, "tasks": 0})"));
  EXPECT_EQ(daemon.cgroups(), cgroups);
  EXPECT_THAT(list_folder(daemon.dir() + "/agent"), ElementsAre("agent.json"));
  EXPECT_TRUE(eventually([&] { return ProcessTable().descendants_of(pid) == processes; }))
      << "zombies count too";
  EXPECT_TRUE(eventually([&] { return count_open_files() <= open_files; }));
}

TEST(Cleanup, ShutdownStopsTasksAndTheyRunAgainAtTheNextStart) {
  for (const int signal : {SIGINT, SIGTERM}) {
    Daemon daemon;
    const std::string id =
        daemon.submit(Words{"--grace", "300ms"} +
                      shell("[ $HEDDLE_ATTEMPT = 2 ] || exec " + built("workload") + " escape"));
    daemon.await_lines(id, 3);
    const std::vector<pid_t> processes = ProcessTable().descendants_of(daemon.process().pid());

    EXPECT_EQ(daemon.stop(signal).status, 0);
    for (const pid_t pid : processes) EXPECT_FALSE(is_alive(pid));
    EXPECT_THAT(daemon.cgroups(), IsEmpty());

    daemon.start();
    const Json job = daemon.finish(id);
    EXPECT_EQ(job["state"], "succeeded") << "no retry was needed";
    EXPECT_EQ(job["tasks"][0]["earlier_attempts"][0]["reason"], "node_lost");
  }
}

TEST(Cleanup, EachFolderCleansOnlyItsOwn) {
  const Daemon stays;
  Daemon goes;
  const std::string id = stays.submit(shell("echo up; " + until("go")));
  goes.await_lines(goes.submit(shell("echo up; " + until("never"))), 1);
  stays.await_lines(id, 1);
  const Words cgroups = stays.cgroups();

  goes.stop();
  EXPECT_EQ(stays.cgroups(), cgroups);
  stays.files.write("go", "");
  EXPECT_EQ(stays.finish(id)["tasks"][0]["attempt"], 1);
}

TEST(Cleanup, SignalToAFreeSupervisorReachesNoLaterTask) {
  const Daemon daemon;
  // A signal that it has yet to see when a task comes is taken as meant for that task.
  EXPECT_TRUE(eventually([&] {
    ::kill(std::stoi(daemon.ok(Words{"run"} + shell("echo $PPID"))), SIGTERM);
    const Json job = daemon.finish(daemon.submit({"--", "sleep", "0.05"}));
    return job["tasks"][0]["attempt"] == 1;
  }));
}

TEST(Cleanup, TaskGetsNothingFromTheOneBeforeItUnderTheSameSupervisor) {
  const Daemon daemon({.config = "[local]\ncgroups = false\nmax_tasks = 1"});
  const std::string burn =
      "until [ $(cut -d' ' -f14 /proc/$$/stat) -ge 20 ]; do i=0; "
      "while [ $((i += 1)) -lt 10000 ]; do :; done; done";
  // A free supervisor is kept only for a moment, so each pair has a chance and no more.
  ASSERT_TRUE(eventually([&] {
    const std::string first = daemon.submit(shell("echo $PPID; " + burn));
    const std::string second = daemon.submit(shell("echo $PPID; exec sleep 1000"));
    const bool is_same = daemon.await_lines(first, 1) == daemon.await_lines(second, 1);
    EXPECT_LT(daemon.show(second)["cpu_seconds"], 0.1);
    daemon.ok({"cancel", second});
    EXPECT_GT(daemon.show(first)["cpu_seconds"], 0.19);
    EXPECT_LT(daemon.show(second)["cpu_seconds"], 0.1);
    return is_same;
  }));
  EXPECT_EQ(daemon.ok({"run", "--", "sh", "-c", "echo $HEDDLE_ATTEMPT"}), "1\n")
      << "the signal that stopped one task reaches no other";
}

}  // namespace heddle::testing

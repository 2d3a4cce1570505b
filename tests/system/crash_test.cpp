// What survives kill -9.

#include <random>
#include <thread>

#include "os/process_table.h"
#include "system/system_test.h"

namespace heddle::testing {

TEST(Crash, FinishedStaysFinished) {
  Daemon daemon;
  const std::string good =
      daemon.submit(shell("echo $PPID; " + until("go") + "; echo line >> file; echo late"));
  const std::string bad = daemon.submit(shell("echo $PPID; " + until("go") + "; exit 7"));
  const pid_t first = to_pid(daemon.await_lines(good, 1)[0]);
  const pid_t second = to_pid(daemon.await_lines(bad, 1)[0]);
  daemon.stop(SIGKILL);
  daemon.files.write("go", "");
  ASSERT_TRUE(eventually([&] { return !is_alive(first) && !is_alive(second); }));

  daemon.start();
  EXPECT_EQ(daemon.state(good), "succeeded");
  EXPECT_EQ(daemon.files.read("file"), "line\n");
  EXPECT_EQ(daemon.await_lines(good, 2)[1], "late");
  EXPECT_EQ(daemon.show(bad)["tasks"][0]["exit_code"], 7);
}

// Jobs arrive from several clients at once, and the daemon dies at a seeded random moment after
// each start: in recovery, in a commit, between a commit and a launch, or with outcomes unread.
TEST(Crash, EveryAcknowledgedJobRunsExactlyOnceWhereverTheDaemonIsKilled) {
  constexpr int kKills = 60;
  constexpr int kClients = 4;
  std::mt19937 random(20'240'607);
  Daemon daemon;
  const Words cgroups = daemon.cgroups();
  std::map<std::string, int> acknowledged;  // The job's id, and its number.
  int numbered = 0;
  const auto exit_code = [](int number) { return number % 3 == 0 ? 0 : number % 100; };

  for (int kill = 0; kill < kKills; ++kill) {
    std::map<int, Child> clients;
    for (int client = 0; client < kClients; ++client) {
      const int number = ++numbered;
      const std::string script =
          compose("echo {} >> ran; sleep 0.0{}; exit {}", number, random() % 4, exit_code(number));
      clients.try_emplace(
          number,
          daemon.command(Words{"submit", "--name", std::to_string(number), "--memory", "16MiB"} +
                         shell(script)),
          daemon.as());
    }
    // The wait picks the moment of the crash; the test does not depend on its length. Waiting for
    // some clients first spreads the moments over the same events on a machine of any speed.
    for (auto& [number, client] : clients) {
      if (random() % 3 == 0) client.wait();
    }
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000));
    daemon.stop(SIGKILL);
    for (auto& [number, client] : clients) {
      if (const Finished done = client.wait(); done.status == 0) {
        acknowledged[done.out.substr(0, done.out.size() - 1)] = number;
      }
    }
    if (kill % 3 == 0) {
      daemon.launch();
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
      daemon.stop(SIGKILL);
    }
    daemon.start();
  }

  ASSERT_TRUE(eventually([&] { return daemon.json({"jobs"}).empty(); }));
  const std::string ran = daemon.files.read("ran");
  std::vector<std::string> stored;  // A job may be stored though its client never heard so.
  for (const Json& job : daemon.json({"jobs", "--all"})) stored.push_back(job["name"]);
  EXPECT_THAT(split(ran, '\n'), ::testing::UnorderedElementsAreArray(stored));
  EXPECT_GT(acknowledged.size(), kKills / 2);
  for (const auto& [id, number] : acknowledged) {
    const Json job = daemon.show(id);
    EXPECT_EQ(job["name"], std::to_string(number));
    EXPECT_EQ(job["tasks"][0]["exit_code"], exit_code(number)) << "job " << id;
    EXPECT_EQ(job["state"], exit_code(number) == 0 ? "succeeded" : "failed") << "job " << id;
  }
  EXPECT_EQ(daemon.cgroups(), cgroups);
  std::cout << numbered << " submitted, " << stored.size() << " stored, " << acknowledged.size()
            << " acknowledged\n";
}

TEST(Crash, EveryTaskOfALargeJobRunsExactlyOnce) {
  constexpr int kTasks = 600;
  Daemon daemon;
  const std::string id =
      daemon.submit(Words{"--count", std::to_string(kTasks), "--memory", "16MiB"} +
                    shell("echo $HEDDLE_INDEX >> ran"));
  for (std::size_t lines = 10; lines < kTasks; lines += 45) {
    ASSERT_TRUE(eventually([&] { return split(daemon.files.read("ran"), '\n').size() >= lines; }));
    daemon.stop(SIGKILL);
    daemon.start();
  }
  EXPECT_EQ(daemon.finish(id)["task_counts"]["succeeded"], kTasks);
  const std::string ran = daemon.files.read("ran");
  const auto lines = split(ran, '\n');
  EXPECT_EQ(lines.size(), kTasks);
  EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), kTasks);
}

TEST(Crash, RunAndWaitCarryOnAcrossARestart) {
  Daemon daemon;
  Child runner(
      daemon.command(Words{"run"} + shell("echo one; " + until("go") + "; echo two; exit 5")),
      daemon.as());
  ASSERT_TRUE(eventually([&] { return runner.out() == "one\n"; }));
  daemon.stop(SIGKILL);
  daemon.files.write("go", "");
  daemon.start();
  const Finished done = runner.wait();
  EXPECT_EQ(done.out, "one\ntwo\n");
  EXPECT_EQ(done.status, 5);
}

TEST(Crash, KeepTasksHandsThemToTheNextDaemon) {
  Daemon daemon({.flags = {"--keep-tasks"}});
  const std::string id = daemon.submit(shell("echo $$; " + until("go")));
  const pid_t task = to_pid(daemon.await_lines(id, 1)[0]);
  const Json url = daemon.json({"status"})["endpoints"]["http"];
  EXPECT_EQ(daemon.stop().status, 0);
  EXPECT_TRUE(is_alive(task));

  daemon.start();
  EXPECT_EQ(daemon.json({"status"})["endpoints"]["http"], url) << "--any-port keeps its port";
  daemon.files.write("go", "");
  const Json job = daemon.finish(id);
  EXPECT_EQ(job["state"], "succeeded");
  EXPECT_EQ(job["tasks"][0]["attempt"], 1);
}

TEST(Crash, TimeLimitCountsFromTheStartAcrossARestart) {
  Daemon daemon;
  const std::string id =
      daemon.submit(Words{"--time-limit", "2s"} + shell("echo up; " + until("never")));
  daemon.await_lines(id, 1);
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_EQ(daemon.finish(id)["tasks"][0]["reason"], "time_limit");
}

TEST(Crash, TaskWhoseSupervisorIsKilledEndsWholeAndRunsAgain) {
  const Daemon daemon;
  REQUIRE_ENFORCED(daemon, "process limits");
  const std::string id = daemon.submit(
      shell("[ $HEDDLE_ATTEMPT = 2 ] && exit; echo $PPID; exec " + built("workload") + " escape"));
  const Words pids = daemon.await_lines(id, 4);
  ::kill(to_pid(pids[0]), SIGKILL);
  const Json job = daemon.finish(id);
  for (const std::string& pid : pids) EXPECT_FALSE(is_alive(to_pid(pid)));
  EXPECT_EQ(job["state"], "succeeded");
  EXPECT_THAT(job["tasks"][0]["earlier_attempts"][0]["message"], HasSubstr("its supervisor died"));
}

TEST(Crash, KilledLauncherIsReplacedAndHarmsNoTask) {
  const Daemon daemon;
  const pid_t launcher = ProcessTable().descendants_of(daemon.process().pid()).at(0);
  const std::string id = daemon.submit(shell("echo up; " + until("go")));
  daemon.await_lines(id, 1);
  ::kill(launcher, SIGKILL);
  EXPECT_EQ(daemon.ok({"run", "--", "echo", "again"}), "again\n");
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish(id)["tasks"][0]["attempt"], 1);
}

TEST(Crash, WithoutCgroupsAKilledSupervisorTakesItsProcessGroupAlong) {
  const Daemon daemon({.config = "[local]\ncgroups = false"});
  const std::string id = daemon.submit(
      Words{"--memory", "16MiB"} +
      shell("[ $HEDDLE_ATTEMPT = 2 ] && exit; echo $PPID; sleep 1000 & echo $!; wait"));
  const Words pids = daemon.await_lines(id, 2);
  ::kill(to_pid(pids[0]), SIGKILL);
  EXPECT_EQ(daemon.finish(id)["state"], "succeeded");
  EXPECT_FALSE(is_alive(to_pid(pids[1])));
}

}  // namespace heddle::testing

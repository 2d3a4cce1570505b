// Memory, process and disk limits, and accounting.

#include "system/system_test.h"

namespace heddle::testing {

TEST(Limits, OutOfMemoryIsFailure) {
  const Daemon daemon;
  REQUIRE_ENFORCED(daemon, "memory limits");
  const Words limit{"--memory", "64MiB"};
  const std::string neighbour = daemon.submit(limit + shell(until("go")));
  const std::string hog = built("workload") + " touch 256";
  const Words greedy{daemon.submit(limit + workload({"touch", "256"})),
                     daemon.submit(limit + shell(hog + "; exit 0")),
                     daemon.submit(limit + shell(hog + "; " + until("never")))};
  for (const std::string& id : greedy) {
    const Json job = daemon.finish(id);
    EXPECT_EQ(job["state"], "failed") << id;
    EXPECT_EQ(job["tasks"][0]["reason"], "out_of_memory") << id;
    EXPECT_NEAR(job["tasks"][0]["peak_memory_mib"].get<double>(), 64, 1) << id;
    EXPECT_THAT(daemon.ok({"show", id}), HasSubstr("its limit is 64 MiB and its peak was 6"));
  }
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish(neighbour)["state"], "succeeded");
  EXPECT_EQ(daemon.cli(Words{"run"} + limit + workload({"touch", "256"})).status, 137);
}

TEST(Limits, NothingElseIsCalledOutOfMemory) {
  const Daemon daemon;
  REQUIRE_ENFORCED(daemon, "memory limits");
  const Words limit{"--memory", "64MiB"};
  const Json streamed =
      daemon.finish(daemon.submit(limit + workload({"stream", "large", "512", "buffered"})));
  EXPECT_EQ(streamed["state"], "succeeded") << streamed["failure"];

  const std::string victim = daemon.submit(limit + shell("echo $$; exec " + until("never")));
  ::kill(to_pid(daemon.await_lines(victim, 1)[0]), SIGKILL);
  const Json killed = daemon.finish(victim)["tasks"][0];
  EXPECT_EQ(killed["reason"], "exited");
  EXPECT_EQ(killed["signal"], 9);
  EXPECT_EQ(killed["exit_code"], nullptr);

  const Json exited = daemon.finish(daemon.submit(limit + shell("exit 137")))["tasks"][0];
  EXPECT_EQ(exited["reason"], "exited");
  EXPECT_EQ(exited["signal"], nullptr);
  EXPECT_EQ(exited["exit_code"], 137);
}

TEST(Limits, ProcessesAreLimitedByTheJobAndByTheNode) {
  const Daemon daemon({.config = "[local]\nmax_processes = 20"});
  REQUIRE_ENFORCED(daemon, "process limits");
  EXPECT_EQ(daemon.ok(Words{"run", "--max-processes", "5"} + workload({"fork", "50"})), "4\n");
  EXPECT_EQ(daemon.ok(Words{"run", "--max-processes", "1000"} + workload({"fork", "50"})), "19\n");
}

// A throttle sets a floor under the time taken, which no slow machine can break.
TEST(Limits, DiskReadsAndWritesAreThrottled) {
  const Daemon daemon;
  REQUIRE_ENFORCED(daemon, "disk I/O limits");
  const std::string out =
      daemon.ok(Words{"run", "--io-write-limit", "4MiB", "--io-read-limit", "2MiB/s"} +
                workload({"stream", "data", "6", "direct"}));
  const auto seconds = split(std::string_view(out).substr(0, out.size() - 1), ' ');
  EXPECT_GT(parse_number<double>(seconds.at(0)), 1.0);
  EXPECT_GT(parse_number<double>(seconds.at(1)), 2.0);
}

TEST(Limits, CpuTimeAndPeakMemoryCoverTheWholeTree) {
  const Daemon daemon;
  const std::string program = built("workload");
  const std::string id = daemon.submit(
      shell(program + " touch 100; echo touched; (" + program + " spin &); " + until("go")));
  daemon.await_lines(id, 1);
  const double before = daemon.show(id)["cpu_seconds"];
  ASSERT_TRUE(
      eventually([&] { return daemon.show(id)["tasks"][0]["cpu_seconds"] > before + 0.5; }));
  daemon.files.write("go", "");
  const Json job = daemon.finish(id);
  EXPECT_GT(job["tasks"][0]["cpu_seconds"], before + 0.5);
  EXPECT_EQ(job["cpu_seconds"], job["tasks"][0]["cpu_seconds"]);
  EXPECT_NEAR(job["tasks"][0]["peak_memory_mib"].get<double>(), 110, 10);
}

TEST(Limits, IdleTasksAreTheFirstToLoseMemory) {
  const Daemon daemon;
  EXPECT_EQ(daemon.ok({"run", "--cpu", "idle", "--", "cat", "/proc/self/oom_score_adj"}), "1000\n");
}

}  // namespace heddle::testing

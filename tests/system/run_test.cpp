// Running commands: what goes in, and what comes out.

#include <sys/stat.h>

#include "system/system_test.h"

namespace heddle::testing {

TEST(Run, StreamsBothOutputsAndExitsWithTheCommandsStatus) {
  const Daemon daemon;
  const Finished done = daemon.cli(Words{"run"} + shell("echo out; echo err >&2; exit 3"));
  EXPECT_EQ(done.status, 3);
  EXPECT_EQ(done.out, "out\n");
  EXPECT_EQ(done.err, "err\nheddle: job 1 failed: task main.0 exited with status 3\n");

  const Finished quiet = daemon.cli({"run", "--", "true"});
  EXPECT_EQ(quiet.status, 0);
  EXPECT_EQ(quiet.out + quiet.err, "");
}

TEST(Run, OutputArrivesWhileTheTaskRuns) {
  const Daemon daemon;
  Child client(
      daemon.command(Words{"run"} + shell("printf early; " + until("go") + "; printf late")),
      daemon.as());
  ASSERT_TRUE(eventually([&] { return client.out() == "early"; }));
  daemon.files.write("go", "");
  EXPECT_EQ(client.wait().out, "earlylate");
}

TEST(Run, ArgumentsNamesAndEnvironmentStayData) {
  const Daemon daemon;
  const Words arguments{"$(touch pwned)", "a b",   "",          "[x,y]", "--",
                        "--json",         "'\"\\", "caf\xe9\n", "*"};
  const std::string name = "`touch pwned`; \x1b[2J 日本";
  EXPECT_EQ(daemon.ok(Words{"run", "--name", name} + workload(Words{"echo"} + arguments)),
            join(arguments, std::string(1, '\0')) + '\0');
  EXPECT_EQ(daemon.show("1")["name"], name);
  EXPECT_THAT(daemon.ok({"jobs", "--all"}), AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b"))));

  ChildOptions caller = daemon.as();
  caller.env = {{"INHERITED", "$(touch pwned)\xff"}};
  const Words command =
      Words{"run", "--env", "GIVEN=a=b;[c,d]"} + shell(R"(printf '%s|%s' "$INHERITED" "$GIVEN")");
  EXPECT_EQ(run(daemon.command(command), caller).out, "$(touch pwned)\xff|a=b;[c,d]");
  EXPECT_FALSE(exists(daemon.files / "pwned"));
}

TEST(Run, TaskGetsTheSubmittersFolderAndUmaskAndNothingOfTheDaemons) {
  const Daemon daemon;
  const mode_t before = ::umask(0027);
  const std::string out =
      daemon.ok(Words{"run"} + shell("pwd; umask; grep -E '^Sig(Blk|Ign)' /proc/self/status | cut "
                                     "-f2; ls /proc/self/fd; cat"));
  ::umask(before);
  // None of signals 1 to 31 is ignored. Descriptor 3 is the folder that ls is reading.
  EXPECT_THAT(split(out, '\n'),
              ElementsAre(daemon.files.path(), "0027", "0000000000000000",
                          ::testing::MatchesRegex(".*[08]0000000"), "0", "1", "2", "3"));
}

TEST(Run, JobFileRunsEveryTaskOfEveryGroup) {
  const Daemon daemon;
  daemon.files.write("pair.toml", R"(
    env = { GREETING = "hi" }
    [[group]]
    name = "server"
    command = ["sh", "-c", "echo $GREETING $HEDDLE_JOB $HEDDLE_GROUP $HEDDLE_INDEX/$HEDDLE_COUNT"]
    memory = "32MiB"
    [[group]]
    name = "worker"
    count = 2
    command = ["sh", "-c", "echo $GREETING $HEDDLE_JOB $HEDDLE_GROUP $HEDDLE_INDEX/$HEDDLE_COUNT"]
    memory = "32MiB"
  )");
  const std::string id = daemon.submit({"pair.toml"});
  const Json job = daemon.finish(id);
  EXPECT_EQ(job["name"], "pair");
  EXPECT_EQ(job["state"], "succeeded");
  ASSERT_EQ(job["tasks"].size(), 3);
  EXPECT_EQ(job["tasks"][2]["group"], "worker");
  EXPECT_EQ(job["tasks"][2]["index"], 1);
  EXPECT_EQ(job["tasks"][2]["reason"], "exited");
  EXPECT_EQ(daemon.ok({"logs", id}), "hi 1 server 0/1\nhi 1 worker 0/2\nhi 1 worker 1/2\n");
  EXPECT_EQ(daemon.ok({"logs", id, "--task", "worker.1", "--prefix"}),
            "worker.1 | hi 1 worker 1/2\n");
}

TEST(Run, FailedTaskIsRetriedAsOftenAsAllowed) {
  const Daemon daemon;
  const Words third_time_lucky = shell("echo $HEDDLE_ATTEMPT; test $HEDDLE_ATTEMPT = 3");
  EXPECT_EQ(daemon.ok(Words{"run", "--retries", "2"} + third_time_lucky), "3\n");
  EXPECT_EQ(daemon.ok({"logs", "1"}), "1\n2\n3\n");
  EXPECT_EQ(daemon.show("1")["tasks"][0]["earlier_attempts"].size(), 2);

  const std::string id = daemon.submit(Words{"--retries", "1"} + third_time_lucky);
  const Finished waited = daemon.cli({"wait", "1", id});
  EXPECT_EQ(waited.status, 1);
  EXPECT_THAT(waited.err, HasSubstr("job 2 failed"));
  EXPECT_EQ(daemon.ok({"logs", id}), "1\n2\n");
}

TEST(Run, TimeLimitStopsTheTask) {
  const Daemon daemon;
  const Finished done =
      daemon.cli(Words{"run", "--time-limit", "200ms"} + workload({"await", "never"}));
  EXPECT_EQ(done.status, 124);
  EXPECT_THAT(done.err, HasSubstr("time limit of 200ms"));
  EXPECT_EQ(daemon.show("1")["tasks"][0]["reason"], "time_limit");
}

TEST(Run, CtrlCGivesNoticeAndASecondOneKills) {
  const Daemon daemon;
  const Words command =
      Words{"run", "--grace", "1h", "--notice-signal", "SIGUSR2"} +
      shell("trap 'echo noticed' USR2; echo up; while :; do sleep 1 & wait; done");
  Child client(daemon.command(command), daemon.as());
  ASSERT_TRUE(eventually([&] { return client.out() == "up\n"; }));
  client.signal(SIGINT);
  ASSERT_TRUE(eventually([&] { return client.out() == "up\nnoticed\n"; }));
  EXPECT_EQ(daemon.show("1")["cancelling"], true);
  client.signal(SIGINT);
  EXPECT_EQ(client.wait().status, 130);
  EXPECT_EQ(daemon.state("1"), "cancelled");
}

TEST(Run, ClosedPipeCancelsTheJob) {
  const Daemon daemon;
  const std::string client = join(daemon.command({"run", "--", "yes"}), " ");
  EXPECT_EQ(run({"sh", "-c", client + " | head -n 1"}).out, "y\n");
  EXPECT_EQ(daemon.finish("1")["state"], "cancelled");
}

TEST(Run, ProcessesLeftBehindEndWithTheTask) {
  const Daemon daemon;
  const std::string script =
      built("workload") + " escape > pids & while [ $(wc -l < pids) != 3 ]; do :; done";
  daemon.files.write("pids", "");
  daemon.ok(Words{"run"} + shell(script));
  const std::string pids = daemon.files.read("pids");
  ASSERT_EQ(split(pids, '\n').size(), 3);
  for (const std::string_view pid : split(pids, '\n')) EXPECT_FALSE(is_alive(to_pid(pid)));
}

TEST(Run, MemoryGoesOutInOrderOfArrival) {
  const Daemon daemon({.config = "[local]\nmemory = '400MiB'"});
  const auto submit = [&](const char* memory, const std::string& name) {
    return daemon.submit(Words{"--memory", memory} +
                         shell("echo " + name + " >> order; " + until("go")));
  };
  submit("200MiB", "first");
  const std::string big = submit("400MiB", "big");
  const std::string small = submit("100MiB", "small");
  EXPECT_THAT(daemon.ok({"why", big}),
              AllOf(HasSubstr("needs 400 MiB of memory"), HasSubstr("200 MiB")));
  EXPECT_THAT(daemon.ok({"why", small}), HasSubstr("for job 2"));
  EXPECT_THAT(daemon.cli({"submit", "--memory", "1GiB", "--", "true"}).err,
              HasSubstr("no node has more than 400 MiB"));

  daemon.files.write("go", "");
  daemon.ok({"wait", small});
  EXPECT_EQ(daemon.files.read("order"), "first\nbig\nsmall\n");
}

TEST(Run, LogsKeepTheLatestOutputWithinTheCap) {
  const Daemon daemon({.config = "[local]\nmax_log_size = '64KiB'"});
  const std::string id = daemon.submit(workload({"count", "200000"}));
  daemon.ok({"wait", id});
  const Finished logs = daemon.cli({"logs", id});
  EXPECT_THAT(logs.out, ::testing::EndsWith("199999\n200000\n"));
  EXPECT_THAT(logs.out.size(), AllOf(::testing::Gt(30'000), ::testing::Le(65'536)));
  EXPECT_EQ(logs.status, 2);
  EXPECT_THAT(logs.err, HasSubstr("capped at max_log_size"));

  std::size_t on_disk = 0;
  const std::string folder = daemon.dir() + "/logs/" + id + "/";
  for (const std::string& name : list_folder(folder)) {
    on_disk += must(read_file(folder + name)).size();
  }
  EXPECT_LE(on_disk, 65'536);
}

TEST(Run, ManyTasksOutputArrivesWholeAndInLines) {
  const Daemon daemon;
  const std::string out =
      daemon.ok(Words{"run", "--count", "4", "--memory", "64MiB"} + workload({"count", "100000"}));
  std::vector<int> seen(100'000);
  for (const std::string_view line : split(out, '\n')) {
    ++seen.at(parse_number<std::size_t>(line).value() - 1);
  }
  EXPECT_EQ(std::ranges::count(seen, 4), 100'000);
}

TEST(Run, ReportsAgreeOnARunningJob) {
  const Daemon daemon({.config = "[local]\nname = 'n1'\ncores = 4\nmemory = '8GiB'"});
  const std::string id = daemon.submit(Words{"--name", "busy", "--cores", "1.5", "--memory", "2g"} +
                                       workload({"spin"}));
  EXPECT_EQ(daemon.json({"nodes"})[0]["used"],
            Json::parse(R"({"cores": 1.5, "memory_mib": 2048, "tasks": 1})"));
  EXPECT_EQ(daemon.json({"status"})["jobs"]["running"], 1);
  EXPECT_THAT(daemon.ok({"nodes"}), HasSubstr("2 GiB of 8 GiB"));
  EXPECT_THAT(daemon.ok({"jobs"}), AllOf(HasSubstr("busy"), HasSubstr("reserved")));
  EXPECT_THAT(daemon.ok({"show", id}), AllOf(HasSubstr("main.0"), HasSubstr("n1")));
  EXPECT_THAT(daemon.ok({"top", "--interval", "50ms"}), HasSubstr("busy"));
  EXPECT_TRUE(
      eventually([&] { return daemon.json({"top", "--interval", "100ms"})[0]["used_cores"] > 0; }));

  EXPECT_EQ(daemon.ok({"cancel", id}), "job 1 was cancelled\n");
  EXPECT_THAT(daemon.json({"jobs"}), IsEmpty());
  EXPECT_EQ(daemon.json({"jobs", "--all"})[0]["state"], "cancelled");
}

TEST(Run, JobsListsEveryJobOfSeveralPages) {
  constexpr std::size_t kJobs = 1001;
  const Daemon daemon({.config = "[local]\nmax_tasks = 1"});
  for (std::size_t count = 1; count < kJobs; ++count) daemon.submit({"--", "sleep", "1000"});
  const std::string last = daemon.submit({"--name", "\"é]", "--count", "3", "--", "true"});
  daemon.ok({"cancel", last});

  const std::string printed = daemon.ok({"jobs", "--all", "--json"});
  const Json listed = Json::parse(printed);
  ASSERT_EQ(listed.size(), kJobs);
  EXPECT_EQ(listed.back()["name"], "\"é]");
  EXPECT_TRUE(printed == listed.dump(2) + "\n");

  const std::string table = daemon.ok({"jobs", "--all"});
  const auto rows = split(table, '\n');
  ASSERT_EQ(rows.size(), 1 + kJobs);
  EXPECT_THAT(split(rows.back(), ' '), ElementsAre(last, "\"é]", ::testing::_, "default", "0",
                                                   "cancelled", "shared", "1", "0", "0/3", "-"));
  EXPECT_EQ(split(daemon.ok({"jobs"}), '\n').size(), kJobs) << "a full page, then an empty one";
}

TEST(Run, SaysWhyItWaitsAndCancelsEvenWhenItsReaderHasStalled) {
  const Daemon daemon({.config = "[local]\nmemory = '1GiB'"});
  daemon.submit(shell(until("go")));
  const std::string fifo = daemon.files / "fifo";
  ASSERT_EQ(::mkfifo(fifo.c_str(), 0600), 0);
  const Fd never_read = must(open_file(fifo, O_RDWR));
  const std::string command = join(daemon.command({"run", "--", "yes"}), " ");
  const Child client({"sh", "-c", "exec " + command + " > " + fifo});
  ASSERT_TRUE(eventually(
      [&] { return client.err().starts_with("heddle: job 2 is waiting: a task needs 1 GiB"); }));

  daemon.files.write("go", "");
  ASSERT_TRUE(eventually([&] { return exists(daemon.dir() + "/logs/2/1.stdout.old"); }));
  client.signal(SIGTERM);
  EXPECT_EQ(daemon.finish("2")["state"], "cancelled");
}

}  // namespace heddle::testing

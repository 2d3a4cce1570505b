// Mistakes get the place, the cause and the remedy, and change nothing.

#include <sched.h>

#include "system/small_disk.h"
#include "system/system_test.h"

namespace heddle::testing {

TEST(BadInput, IsRefusedWithPlaceCauseAndRemedy) {
  const Daemon daemon;
  daemon.files.write("key.toml", "[[group]]\ncommand = ['true']\nmemroy = '1GiB'\n");
  daemon.files.write("broken.toml", "[[group]]\nmemory = 4GiB\n");
  daemon.files.write("program.toml", "[[group]]\ncommand = ['pyhton']\n");
  daemon.files.write("queue.toml", "\nqueue = 'ml'\n[[group]]\ncommand = ['true']\n");
  daemon.files.write("huge.toml", "#" + std::string(std::size_t{1024} * 1024, 'x'));
  const std::vector<std::pair<Words, std::string>> cases{
      {{"submit", "--", "no-such-program"},
       "command: program 'no-such-program' was not found in PATH; check"},
      {{"submit", "program.toml"},
       "program.toml:2: group[0].command: program 'pyhton' was not found"},
      {{"submit", "--memory", "4GB", "--", "true"},
       "--memory: '4GB' could mean powers of 1000 or of 1024; write 4GiB"},
      {{"submit", "--time-limit", "5", "--", "true"},
       "--time-limit: '5' has no unit; write a duration"},
      {{"submit", "--count", "-1", "--", "true"},
       "--count: -1 is out of range; write a whole number from 1"},
      {{"submit", "--count", "1000001", "--", "true"}, "--count: 1000001 is out of range"},
      {{"submit", "--workdir", "nowhere", "--", "true"}, "--workdir: cannot enter"},
      {{"submit", "key.toml"},
       "key.toml:3: group[0].memroy: unknown key 'memroy'; did you mean 'memory'?"},
      {{"submit", "broken.toml"}, "broken.toml:2:"},
      {{"submit", "queue.toml"},
       "queue.toml:2: queue: there is no queue 'ml'; choose from: default"},
      {{"submit", "huge.toml"}, "huge.toml: the file is larger than the limit of 1 MiB"},
      {{"submit", "/dev/zero"}, "the limit of 1 MiB"},
      {{"submit", "absent.toml"}, "absent.toml: cannot open: No such file"},
      {{"set", "1", "--priority", "high"}, "--priority: expected a whole number"},
      {{"submit", "--resources", "gpu", "--", "true"},
       "--resources: 'gpu' has no count; write gpu=1"},
      {{"submit", "--resources", "gpus=1", "--", "true"},
       "--resources: unknown resource 'gpus'; did you mean 'gpu'?"},
      {{"config", "chekc", "key.toml"}, "write `heddle config check FILE`"},
      {{"submit", "/bin/true"}, "is not a job file; to run it as a program, put -- before it"},
      {{"show", "99"}, "there is no job 99; `heddle jobs --all`"},
      {{"cancel", "first"}, "'first' is not a job id"},
  };
  for (const auto& [arguments, message] : cases) {
    const Finished refused = daemon.cli(arguments);
    EXPECT_EQ(refused.status, 2) << message;
    EXPECT_EQ(refused.out, "");
    EXPECT_THAT(refused.err, HasSubstr(message));
  }
  EXPECT_EQ(daemon.cli({"run", "--", "no-such-program"}).status, 127);
  EXPECT_THAT(daemon.json({"jobs", "--all"}), IsEmpty());
}

TEST(BadInput, ScriptWithoutAnInterpreterLineIsNotHandedToAShell) {
  const Daemon daemon;
  daemon.files.write("plain", "touch ran\n", 0755);
  const Finished done = daemon.cli({"run", "--", "./plain"});
  EXPECT_EQ(done.status, 126);
  EXPECT_THAT(done.err, HasSubstr("#!/bin/sh"));
  EXPECT_FALSE(exists(daemon.files / "ran"));
}

TEST(BadInput, MillionTasksAreAcceptedAndCancelled) {
  const Daemon daemon({.config = "[local]\nmax_tasks = 2"});
  const std::string id =
      daemon.submit({"--count", "1000000", "--memory", "16MiB", "--", "sleep", "1000"});
  EXPECT_THAT(daemon.ok({"show", id}), HasSubstr("2 running, 999998 pending"));
  EXPECT_EQ(daemon.json({"cancel", id})[0]["task_counts"]["cancelled"], 1'000'000);
}

TEST(BadInput, SecondDaemonOnOneFolderIsRefusedAndHarmless) {
  const Daemon daemon;
  const std::string id = daemon.submit(shell(until("go")));
  const Finished second = daemon.cli({"up", "--any-port"});
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err,
              AllOf(HasSubstr(daemon.dir()), HasSubstr(compose("pid {}", daemon.process().pid()))));
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish(id)["tasks"][0]["attempt"], 1);
}

TEST(BadInput, PortInUseNamesTheRemedy) {
  const Daemon daemon;
  const std::string url = daemon.json({"status"})["endpoints"]["http"];
  const std::string config =
      daemon.files.write("same.toml", "[http]\nport = " + url.substr(url.rfind(':') + 1));
  const Finished second = daemon.cli({"up", "--dir", daemon.files / "other", "--config", config});
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, HasSubstr("Address already in use; pass --any-port"));
}

TEST(BadInput, ClientWithNoDaemonSaysHowToStartOne) {
  Daemon daemon;
  daemon.stop(SIGKILL);  // Its socket stays behind.
  for (const std::string& dir : {daemon.dir(), daemon.files / "never-made"}) {
    const Finished refused = run({built("heddle"), "jobs"}, {.env = {{"HEDDLE_DIR", dir}}});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(
        refused.err,
        HasSubstr(dir + ": no daemon is running on this folder; start one with `heddle up`"));
  }
  EXPECT_FALSE(exists(daemon.files / "never-made"));
}

TEST(BadInput, StateFolderMayBeDeeperThanASocketAddress) {
  const Scratch scratch;
  const Daemon daemon({.dir = scratch / (std::string(150, 'd') + "/with space")});
  EXPECT_EQ(daemon.ok({"run", "--", "echo", "deep"}), "deep\n");
}

TEST(BadInput, FullDiskRefusesChangesAndLosesNothing) {
  const SmallDisk disk("2m");
  REQUIRE_MOUNTED(disk);
  Daemon daemon({.dir = disk / "state"});
  const std::string id =
      daemon.submit(shell("echo $PPID; " + until("go") + "; echo lost >&2; exit 4"));
  const pid_t supervisor = to_pid(daemon.await_lines(id, 1)[0]);
  disk.fill();

  const Finished refused = daemon.cli({"submit", "--", "touch", "ran"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err,
              HasSubstr("state.db: the disk is full, so nothing was changed; free some space"));
  daemon.files.write("go", "");
  ASSERT_TRUE(eventually([&] { return !is_alive(supervisor); }));
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_THAT(daemon.ok({"status"}), HasSubstr("the disk is full"));

  disk.free();
  const Json task = daemon.finish(id)["tasks"][0];
  EXPECT_EQ(task["exit_code"], 4);
  EXPECT_THAT(task["message"], HasSubstr("5 B of its output was lost"));
  EXPECT_EQ(daemon.json({"jobs", "--all"}).size(), 1);
  EXPECT_FALSE(exists(daemon.files / "ran"));
  EXPECT_EQ(daemon.ok({"run", "--", "echo", "well"}), "well\n");
}

}  // namespace heddle::testing

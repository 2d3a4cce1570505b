// Copies of a state folder, and stores that are older than their folder.

#include "system/system_test.h"

namespace heddle::testing {

TEST(Backup, DaemonOnACopyLeavesTheOriginalsTasksAlone) {
  const Daemon original;
  const std::string id = original.submit(shell("echo up; " + until("go")));
  original.await_lines(id, 1);
  ASSERT_EQ(run({"cp", "-a", original.dir(), original.files / "copy"}).status, 0);
  Daemon({.dir = original.files / "copy"}).stop();

  original.files.write("go", "");
  const Json job = original.finish(id);
  EXPECT_EQ(job["state"], "succeeded");
  EXPECT_EQ(job["tasks"][0]["attempt"], 1);
}

TEST(Backup, RestoredStoreIsMadePrivateAndReusesNoId) {
  Daemon daemon;
  const std::string old = daemon.submit(shell("echo $$; exec " + until("go")));
  daemon.await_lines(old, 1);
  daemon.stop();
  const std::string backup = must(read_file(daemon.dir() + "/state.db"));
  daemon.start();
  const pid_t stray = to_pid(daemon.await_lines(old, 2)[1]);
  daemon.ok({"run", "--", "echo", "private"});
  daemon.stop(SIGKILL);

  ASSERT_EQ(run({"sh", "-c", "rm state.db*"}, {.folder = daemon.dir()}).status, 0);
  daemon.files.write("state/state.db", backup, 0644);
  daemon.start();
  EXPECT_EQ(run({"stat", "-c", "%a", daemon.dir() + "/state.db"}).out, "600\n");
  EXPECT_EQ(daemon.ok({"run", "--", "true"}), "");
  EXPECT_EQ(daemon.state("3"), "succeeded");
  EXPECT_TRUE(eventually([&] { return !is_alive(stray); }));
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish(old)["state"], "succeeded");
}

}  // namespace heddle::testing

// What still works when a node's disk, or the store's, is full.

#include <sys/statvfs.h>

#include <filesystem>

#include "os/disk.h"
#include "system/cluster/cluster_test.h"
#include "system/small_disk.h"

namespace heddle::testing {
namespace {

struct Sleeper {
  Sleeper(const Daemon& daemon, const Words& flags)
      : id(daemon.submit(flags + shell("echo $$; exec sleep 1000"))),
        pid(to_pid(daemon.await_lines(id, 1)[0])) {}

  std::string id;
  pid_t pid;
};

}  // namespace

TEST(FullDisk, CancelsAndTimeLimitsAreStoredInTheRoomThatWasKept) {
  const SmallDisk disk("8m");
  REQUIRE_MOUNTED(disk);
  const Daemon daemon({.dir = disk / "state"});
  const Sleeper cancelled(daemon, {});
  const Sleeper limited(daemon, {"--time-limit", "3s"});
  disk.fill();

  EXPECT_EQ(daemon.ok({"cancel", cancelled.id}), "job 1 was cancelled\n");
  EXPECT_FALSE(is_alive(cancelled.pid));
  EXPECT_EQ(daemon.finish(limited.id)["tasks"][0]["reason"], "time_limit");
  EXPECT_THAT(daemon.cli({"submit", "--", "true"}).err, HasSubstr("the disk is full"));
  disk.free();
}

TEST(FullDisk, TasksAreStoppedEvenWhenNothingCanBeStored) {
  const SmallDisk disk("8m");
  REQUIRE_MOUNTED(disk);
  const Daemon daemon({.dir = disk / "state"});
  const Sleeper cancelled(daemon, {});
  const Sleeper limited(daemon, {"--time-limit", "3s"});
  const std::string log = disk / "state/state.db-wal";
  std::filesystem::resize_file(log, std::filesystem::file_size(log));  // Frees what was kept.
  disk.fill();

  const Finished refused = daemon.cli({"cancel", cancelled.id});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("the job's tasks are stopped, but that cannot be stored"));
  EXPECT_TRUE(eventually([&] { return !is_alive(cancelled.pid) && !is_alive(limited.pid); }));

  disk.free();
  EXPECT_EQ(daemon.finish(cancelled.id)["state"], "cancelled");
  const Json task = daemon.finish(limited.id)["tasks"][0];
  EXPECT_EQ(task["reason"], "time_limit");
  EXPECT_THAT(task["earlier_attempts"], IsEmpty());
  EXPECT_THAT(daemon.ok({"audit"}), HasSubstr("job.cancel"));
}

TEST(FullDisk, FloodOfLogsLeavesRoomForNewJobs) {
  const SmallDisk disk("8m");
  REQUIRE_MOUNTED(disk);
  const Daemon daemon(
      {.config = "[local]\nmemory = '64GiB'\nmax_total_log_size = '1GiB'", .dir = disk / "state"});
  daemon.finish(daemon.submit({"--", "head", "-c", "20000000", "/dev/zero"}));
  EXPECT_EQ(daemon.ok({"run", "--", "echo", "well"}), "well\n");
}

TEST(FullDisk, NodeGivesBackTheTasksThatItCannotStart) {
  const SmallDisk disk("8m");
  REQUIRE_MOUNTED(disk);
  const Daemon manager = start_manager();
  const Daemon full(
      {.config = "[local]\nmemory = '8GiB'\nmin_free_disk = '1MiB'\nhealth_interval = '1h'",
       .dir = disk / "state",
       .flags = manager.join_flags("full"),
       .role = "agent"});
  const Daemon idle = start_agent(manager, "idle");
  disk.fill();

  const std::string job = manager.submit({"--prefer-nodes", "full", "--", "true"});
  const Json task = manager.finish(job)["tasks"][0];
  EXPECT_EQ(task["state"], "succeeded");
  EXPECT_EQ(task["node"], "idle");
  EXPECT_THAT(task["earlier_attempts"][0]["message"], HasSubstr("No space left"));
  EXPECT_EQ(manager.node_state("full"), "unhealthy");
  disk.free();
  EXPECT_TRUE(becomes(manager, "full", "ready"));
}

TEST(FullDisk, NodeTakesNoTasksWhileItsTempFolderIsFull) {
  const SmallDisk disk("1m");
  REQUIRE_MOUNTED(disk);
  const Daemon daemon(
      {.config = compose("[local]\nname = 'n1'\nmemory = '8GiB'\ntemp_dir = '{}'", disk / ".")});
  disk.fill();
  const std::string job = daemon.submit(shell("echo data > $TMPDIR/file"));
  ASSERT_TRUE(becomes(daemon, "n1", "unhealthy"));
  EXPECT_THAT(daemon.json({"nodes"})[0]["trouble"],
              AllOf(HasSubstr("TMPDIR"), HasSubstr("No space left")));
  disk.free();
  EXPECT_EQ(daemon.finish(job)["state"], "succeeded");
}

TEST(FullDisk, RoomForUsersLeavesOutWhatIsReservedForRoot) {
  struct statvfs root{};
  ASSERT_EQ(::statvfs("/", &root), 0);
  const auto reserved = static_cast<std::int64_t>((root.f_bfree - root.f_bavail) * root.f_frsize);
  if (reserved == 0 || ::geteuid() != 0) GTEST_SKIP() << "this test needs root, and its reserve";
  const DiskSpace disk = disk_space("/").value_or(DiskSpace{});
  EXPECT_GT(disk.free_bytes - disk.users_free_bytes, reserved / 2);
}

}  // namespace heddle::testing

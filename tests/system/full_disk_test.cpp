// What still works when a node's disk, or the store's, is full.

#include <filesystem>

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

}  // namespace heddle::testing

// The store as its operator meets it: damage, expiry, backups, and the move to etcd.

#include "support/etcd.h"
#include "system/system_test.h"

namespace heddle::testing {

TEST(Store, StartsWithEveryAcknowledgedJobAfterATornWriteAndLeavesADamagedFileAlone) {
  Daemon daemon;
  for (int count = 0; count < 3; ++count) daemon.ok({"run", "--", "true"});
  daemon.stop(SIGKILL);
  // The start of a frame that was never finished: the log's first, again.
  const std::string log = daemon.files.read("state/state.db-wal");
  daemon.files.write("state/state.db-wal", log + log.substr(32, 1000), 0600);
  daemon.start();
  EXPECT_EQ(daemon.json({"jobs", "--all"}).size(), 3);
  daemon.stop();

  std::string damaged = daemon.files.read("state/state.db");
  daemon.files.write("state/state.db", damaged.replace(4096, 4096, 4096, '\xff'), 0600);
  for (const Words& command : {Words{"up", "--any-port"}, Words{"store", "backup", "copy.db"}}) {
    const Finished refused = daemon.cli(command);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err,
                AllOf(HasSubstr("state.db: the store is damaged"), HasSubstr("restore a backup")));
    EXPECT_TRUE(daemon.files.read("state/state.db") == damaged);
  }
  daemon.files.write("state/state.db", "", 0600);
}

TEST(Store, JobsAndTheirLogsExpireByAReloadedRule) {
  Daemon daemon;
  daemon.ok({"run", "--", "echo", "one"});
  ASSERT_TRUE(exists(daemon.dir() + "/logs/1"));
  daemon.files.write("config.toml", "[local]\nmemory = '64GiB'\n[history]\nkeep = '1s'");
  daemon.ok({"reload"});
  EXPECT_TRUE(eventually([&] { return !exists(daemon.dir() + "/logs/1"); }));
  EXPECT_THAT(daemon.cli({"show", "1"}).err, HasSubstr("job 1 has expired"));
  EXPECT_THAT(daemon.cli({"show", "2"}).err, HasSubstr("there is no job 2"));

  daemon.stop();
  daemon.start();
  EXPECT_EQ(daemon.submit({"--", "true"}), "2");
  EXPECT_TRUE(eventually([&] { return daemon.json({"jobs", "--all"}).empty(); }));
}

TEST(Store, MovesToEtcdOutlivesItsLeaderAndComesBackAsABackup) {
  const Etcd etcd;
  Daemon first({.config = "", .role = "manager"});
  const std::string config = first.files.write("etcd.toml", etcd.config());
  const std::string early = first.submit({"--name", "early", "--", "true"});
  first.ok({"store", "backup", "early.db"});
  EXPECT_THAT(first.cli({"store", "move", "--config", config}).err, HasSubstr("already running"));
  first.stop();
  EXPECT_THAT(first.cli({"manager", "--any-port", "--config", config}).err,
              HasSubstr("heddle store move"));
  EXPECT_THAT(first.ok({"store", "move", "--config", config}), HasSubstr("to etcd prefix /heddle"));
  EXPECT_THAT(first.cli({"manager", "--any-port"}).err, HasSubstr("the store has moved"));

  first.files.write("config.toml", etcd.config());
  first.start();
  const Daemon second({.config = etcd.config(), .role = "manager"});
  const std::string late = first.submit({"--name", "late", "--", "true"});
  first.stop(SIGKILL);
  ASSERT_TRUE(eventually([&] { return second.cli({"jobs"}).status == 0; }));
  EXPECT_EQ(second.show(early)["name"], "early");
  EXPECT_EQ(second.show(late)["name"], "late");

  const Scratch restored;
  second.ok({"store", "backup", restored / "state.db", "--config", config});
  EXPECT_EQ(Daemon({.config = "", .dir = restored.path(), .role = "manager"}).show(late)["name"],
            "late");
}

}  // namespace heddle::testing

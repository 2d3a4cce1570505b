// Who is blamed when memory runs out, and what ends then.

#include "system/system_test.h"

namespace heddle::testing {
namespace {

// The cgroup above all of the daemon's tasks stands in for a node with so little memory.
void shrink_node(const Daemon& daemon, const std::string& size) {
  const Json doctor = daemon.json({"doctor"});
  for (const std::string top : doctor["cgroups"]) {
    for (const auto& [file, value] : {std::pair{"/memory.limit_in_bytes", size},
                                      {"/memory.memsw.limit_in_bytes", size},
                                      {"/memory.max", size},
                                      {"/memory.swap.max", "0"}}) {
      const std::string path = top + file;
      if (exists(path)) must(write_all(must(open_file(path, O_WRONLY)).get(), value, path));
    }
  }
}

}  // namespace

TEST(Memory, TaskWithinItsLimitIsNotBlamedWhenTheNodeRunsOut) {
  const Daemon daemon;
  REQUIRE_ENFORCED(daemon, "memory limits");
  shrink_node(daemon, "96M");
  const std::string neighbour = daemon.submit(shell("echo up; " + until("go")));
  daemon.await_lines(neighbour, 1);
  const Json job = daemon.finish(daemon.submit(shell(compose(
      "[ $HEDDLE_ATTEMPT = 2 ] && exit; {} touch 200; {}", built("workload"), until("never")))));
  EXPECT_EQ(job["state"], "succeeded") << "no retry was needed";
  const Json first = job["tasks"][0]["earlier_attempts"][0];
  EXPECT_EQ(first["reason"], "node_lost");
  EXPECT_THAT(first.dump(), HasSubstr("the node ran out of memory"));

  EXPECT_EQ(daemon.cli(Words{"run", "--memory", "32MiB"} + workload({"touch", "200"})).status, 137);
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish(neighbour)["tasks"][0]["attempt"], 1);
}

TEST(Memory, TaskThatExhaustsItsNodeEachTimeIsGivenUp) {
  const Daemon daemon;
  REQUIRE_ENFORCED(daemon, "memory limits");
  shrink_node(daemon, "32M");
  const Finished done = daemon.cli(Words{"run"} + workload({"touch", "200"}));
  EXPECT_EQ(done.status, 125);
  EXPECT_THAT(done.err, HasSubstr("after 5 such starts in a row"));
  EXPECT_EQ(daemon.show("1")["tasks"][0]["attempt"], 5);
}

TEST(Memory, SystemKeepsSomeUnlessTheNodesIsDeclared) {
  Daemon daemon({.config = "[local]\nreserve_memory = '0MiB'"});
  const auto offered = [&] { return daemon.json({"nodes"})[0]["memory_mib"].get<std::int64_t>(); };
  const auto offered_with = [&](const std::string& keys) {
    daemon.files.write("config.toml", "[local]\n" + keys);
    daemon.ok({"reload"});
    return offered();
  };
  const std::int64_t all = offered();
  EXPECT_EQ(offered_with(""), all - std::min(512 + (all / 32), all / 4));
  EXPECT_EQ(offered_with("reserve_memory = '100MiB'"), all - 100);
  EXPECT_EQ(offered_with("reserve_memory = '100MiB'\nmemory = '700MiB'"), 700);

  daemon.files.write("config.toml", "[local]\nreserve_memory = '900TiB'");
  EXPECT_THAT(daemon.cli({"reload"}).err, HasSubstr("leaves tasks nothing"));
}

TEST(Memory, ParentEndsWithItsChild) {
  const Daemon daemon;
  REQUIRE_ENFORCED(daemon, "memory limits");
  // On v1 the supervisor must get the CPU before the child has died, so a busy machine may need
  // several tries.
  const Words command =
      Words{"run", "--memory", "64MiB"} + shell(built("workload") + " touch 256; echo ran on");
  int tries = 0;
  while (tries < 10 && !daemon.cli(command).out.empty()) ++tries;
  EXPECT_LT(tries, 10);
}

}  // namespace heddle::testing

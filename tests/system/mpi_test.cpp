// Open MPI programs as gangs, by the recipe in docs/gangs.md.

#include "system/system_test.h"

namespace heddle::testing {

class Mpi : public ::testing::Test {
 protected:
  void SetUp() override {
    if (run({"sh", "-c", "command -v mpicc && command -v mpirun"}).status != 0) {
      GTEST_SKIP() << "this test needs Open MPI: run scripts/install-deps test";
    }
    const Finished compiled =
        run({"sh", "-c", "mpicc -o primes \"$0\"", SOURCE_FOLDER "/examples/mpi/primes.c"},
            daemon.as());
    ASSERT_EQ(compiled.status, 0) << compiled.err;
  }

  static Words ranks(const Words& command) {
    return Words{"--gang", "--count", "4", "--memory", "256MiB", "--", "./heddle", "mpi"} + command;
  }

  Daemon daemon;
};

TEST_F(Mpi, GivesTheRightAnswerWithOneRankInEachTask) {
  const std::string id =
      daemon.submit(ranks(shell("./primes 1000000 && cat /proc/self/cgroup >&2")));
  ASSERT_EQ(daemon.finish(id)["state"], "succeeded") << daemon.cli({"logs", id}).err;
  const bool has_cgroups = !daemon.cgroups().empty();
  for (int rank = 0; rank < 4; ++rank) {
    const Finished logs = daemon.cli({"logs", id, "--task", std::to_string(rank)});
    EXPECT_EQ(logs.out, compose("rank {} of 4: 78498 primes below 1000000\n", rank));
    if (has_cgroups) {
      EXPECT_THAT(logs.err, HasSubstr(compose("/task-{}.{}\n", id, rank + 1)));
    }
  }
}

TEST_F(Mpi, RankThatFailsRestartsTheGang) {
  const Words flaky = shell("[ $RANK.$HEDDLE_ATTEMPT = 2.1 ] && exit 9; exec ./primes 100");
  const Json job = daemon.finish(daemon.submit(Words{"--retries", "1"} + ranks(flaky)));
  EXPECT_EQ(job["state"], "succeeded");
  EXPECT_EQ(job["tasks"][2]["earlier_attempts"][0]["exit_code"], 9);
  EXPECT_THAT(daemon.ok({"logs", job["id"]}), HasSubstr("rank 2 of 4: 25 primes below 100"));
}

TEST_F(Mpi, RanksCanStillTalkAfterTheNotice) {
  const std::string id = daemon.submit(
      Words{"--grace", "2m"} +
      ranks(shell("trap 'exec ./primes 100' TERM; echo ready; while :; do sleep 1; done")));
  daemon.await_lines(id, 4);
  daemon.ok({"cancel", id});
  EXPECT_THAT(daemon.ok({"logs", id}),
              AllOf(HasSubstr("rank 0 of 4: 25 primes"), HasSubstr("rank 3 of 4: 25 primes")));
}

}  // namespace heddle::testing

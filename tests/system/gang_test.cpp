// Gangs and placement rules, on the real daemon.

#include <set>

#include "system/system_test.h"

namespace heddle::testing {
namespace {

Words gang_of(int count) {
  return {"--gang", "--count", std::to_string(count), "--memory", "256MiB"};
}

std::set<std::string> distinct(const Words& lines) { return {lines.begin(), lines.end()}; }

}  // namespace

TEST(Gang, RanksMeetAtTheMastersAddressEvenIfTheNodesNameIsNoHosts) {
  const Daemon daemon({.config = "[local]\nname = 'no such host'\nmemory = '4GiB'"});
  EXPECT_EQ(daemon.ok(Words{"run"} + gang_of(5) + workload({"meet"})), "sum 10\n");
}

TEST(Gang, RanksCountThroughTheGroups) {
  const Daemon daemon({.config = "[local]\nname = 'n1'\nmemory = '4GiB'"});
  const std::string command =
      "command = ['sh', '-c', 'echo $HEDDLE_GROUP $HEDDLE_RANK/$HEDDLE_SIZE $RANK/$WORLD_SIZE "
      "$LOCAL_RANK/$LOCAL_WORLD_SIZE $GROUP_RANK $NODE_RANK $HEDDLE_PEERS $MASTER_PORT']\n";
  daemon.files.write("job.toml",
                     "gang = true\nenv = { MASTER_PORT = 1234, RANK = 9 }\n"
                     "[[group]]\nname = 'a'\n" +
                         command + "[[group]]\nname = 'b'\ncount = 2\n" + command);
  const std::string out = daemon.ok({"run", "job.toml"});
  EXPECT_THAT(split(out, '\n'), UnorderedElementsAre("a 0/3 0/3 0/3 0 0 n1,n1,n1 1234",
                                                     "b 1/3 1/3 1/3 0 0 n1,n1,n1 1234",
                                                     "b 2/3 2/3 2/3 0 0 n1,n1,n1 1234"));
}

TEST(Gang, EachHasAPortOfItsOwnAndPassesNoneToTheJobsThatItSubmits) {
  const Daemon daemon;
  const Words tell_port = shell("echo $MASTER_PORT; exec sleep 1000");
  const auto first = distinct(daemon.await_lines(daemon.submit(gang_of(8) + tell_port), 8));
  const auto second = distinct(daemon.await_lines(daemon.submit(gang_of(2) + tell_port), 2));
  EXPECT_EQ(first.size(), 1);
  EXPECT_EQ(second.size(), 1);
  EXPECT_NE(first, second);
  EXPECT_EQ(daemon.ok(Words{"run"} + gang_of(1) + Words{"--", "./heddle", "run"} +
                      shell("echo ${MASTER_PORT-none} ${HEDDLE_PEERS-none}")),
            "none none\n");
}

TEST(Gang, StartsWholeOrNotAtAll) {
  const Daemon daemon({.config = "[local]\nmemory = '1GiB'"});
  daemon.submit(Words{"--memory", "256MiB"} + shell(until("go")));
  const std::string gang = daemon.submit(gang_of(4) + workload({"meet"}));
  EXPECT_EQ(daemon.show(gang)["task_counts"]["pending"], 4);
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish(gang)["state"], "succeeded");
}

TEST(Gang, MembersFailureStopsAllAndRestartsThemOnAnotherPort) {
  const Daemon daemon;
  const std::string id = daemon.submit(
      gang_of(3) + Words{"--retries", "1"} +
      shell("echo $MASTER_PORT; [ $HEDDLE_ATTEMPT = 2 ] && exit; [ $RANK = 1 ] && exec " +
            until("go") + " 3; exec sleep 1000"));
  daemon.await_lines(id, 3);
  daemon.files.write("go", "");
  const Json job = daemon.finish(id);
  EXPECT_EQ(job["state"], "succeeded");
  for (const Json& task : job["tasks"]) EXPECT_EQ(task["attempt"], 2);
  EXPECT_EQ(job["tasks"][1]["earlier_attempts"][0]["exit_code"], 3);
  EXPECT_EQ(job["tasks"][2]["earlier_attempts"][0]["signal"], SIGTERM);
  EXPECT_EQ(distinct(daemon.await_lines(id, 6)).size(), 2);
}

TEST(Gang, MembersFailureWithNoRetryLeftFailsTheJobWithItsStatus) {
  const Daemon daemon;
  const Finished done =
      daemon.cli(Words{"run"} + gang_of(3) + shell("[ $RANK = 2 ] && exit 7; exec sleep 1000"));
  EXPECT_EQ(done.status, 7);
  EXPECT_THAT(done.err, HasSubstr("task main.2 exited with status 7"));
}

TEST(PlacementRules, JobWaitsForALabelUntilAReloadBringsIt) {
  const Daemon daemon;
  const std::string id = daemon.submit({"--labels", "ssd,fast", "--near", "rack", "--", "true"});
  EXPECT_THAT(daemon.ok({"why", id}), HasSubstr("label"));
  EXPECT_THAT(daemon.ok({"show", id}), AllOf(HasSubstr("near rack"), HasSubstr("labels ssd,fast")));

  daemon.files.write("config.toml",
                     "[local]\nmemory = '64GiB'\nlabels = ['fast', 'ssd']\nrack = 'r1'");
  daemon.ok({"reload"});
  EXPECT_EQ(daemon.finish(id)["state"], "succeeded");
  const Json node = daemon.json({"nodes"})[0];
  EXPECT_EQ(node["rack"], "r1");
  EXPECT_EQ(node["zone"], nullptr);
  EXPECT_THAT(daemon.ok({"nodes"}), HasSubstr("fast,ssd"));
}

TEST(PlacementRules, AvoidBindsBothSidesAndSurvivesKill9) {
  Daemon daemon;
  const std::string shy = daemon.submit({"--avoid", "noisy", "--", "sleep", "1000"});
  daemon.stop(SIGKILL);
  daemon.start();
  const std::string noisy = daemon.submit({"--tags", "noisy", "--", "true"});
  EXPECT_EQ(daemon.state(noisy), "pending");
  daemon.ok({"cancel", shy});
  EXPECT_EQ(daemon.finish(noisy)["state"], "succeeded");
}

TEST(PlacementRules, BadInputIsRefusedWithTheReason) {
  const Daemon daemon({.config = "[[queue]]\npath = 'default'\nmax = { memory = '2GiB' }"});
  const std::vector<std::pair<Words, std::string>> cases{
      {{"submit", "--gang", "--count", "3", "--", "true"}, "2 GiB"},
      {{"submit", "--avoid", "db", "--with", "db", "--", "true"}, "'db'"},
      {{"submit", "--count", "2", "--near", "node", "--spread", "rack", "--", "true"}, "spread"},
      {{"submit", "--near", "rak", "--", "true"}, "--near: expected one of node, rack, zone"},
      {{"submit", "--gang=maybe", "--", "true"}, "--gang: expected true or false"},
      {{"submit", "--max-per-node", "0", "--", "true"}, "--max-per-node: 0 is out of range"},
      {{"submit", "--preempt-cost", "-1", "--", "true"}, "--preempt-cost: -1 is out of range"},
      {{"task", "checkpointed"}, "this is not a task"},
      {{"task", "cost"}, "`heddle task cost N`"},
      {{"task", "cost", "dear"}, "cost: expected a number"},
      {{"mpi", "--", "true"}, "not a task of a gang"},
      {{"mpi", "true"}, "write `heddle mpi -- PROGRAM...`"},
  };
  for (const auto& [arguments, message] : cases) {
    const Finished refused = daemon.cli(arguments);
    EXPECT_EQ(refused.status, 2) << message;
    EXPECT_THAT(refused.err, HasSubstr(message));
  }
  EXPECT_THAT(daemon.json({"jobs", "--all"}), IsEmpty());
}

}  // namespace heddle::testing

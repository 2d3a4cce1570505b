// The filters of `jobs` and `cancel`, and `nodes NODE`.

#include "system/system_test.h"

namespace heddle::testing {
namespace {

constexpr const char* kTwoLabQueues = R"(
    queue = [{ path = "default" }, { path = "lab" }, { path = "lab.a" }]
    [local]
    name = "n1"
    memory = "4GiB"
    resources = { fpga = 1 })";

Words listed_ids(const Json& jobs) {
  Words ids;
  for (const Json& job : jobs) ids.push_back(job["id"]);
  return ids;
}

Words named_sleeper(const std::string& name, const Words& flags = {}) {
  return Words{"--name", name, "--grace", "0s"} + flags + Words{"--", "sleep", "1000"};
}

// Job 1 has failed, 2 and 3 run, and 4 waits for 3's FPGA.
void submit_four_jobs(const Daemon& daemon) {
  daemon.finish(daemon.submit(Words{"--name", "fit-0"} + shell("exit 1")));
  daemon.submit(named_sleeper("fit-1"));
  daemon.submit(named_sleeper("a b&c", {"--queue", "lab.a", "--resources", "fpga=1"}));
  daemon.submit(named_sleeper("fit-2", {"--queue", "lab.a", "--resources", "fpga=1"}));
}

TEST(Finding, FiltersNarrowTheListOfJobs) {
  const Daemon daemon({.config = kTwoLabQueues});
  submit_four_jobs(daemon);
  const std::vector<std::pair<Words, Words>> cases{
      {{"--name", "fit-*"}, {"2", "4"}},
      {{"--name", "fit-*", "--all"}, {"1", "2", "4"}},
      {{"--name", "fit"}, {}},
      {{"--name", "a b&c"}, {"3"}},
      {{"--queue", "lab"}, {"3", "4"}},
      {{"--queue", "lab", "--state", "running"}, {"3"}},
      {{"--state", "failed", "--state", "pending"}, {"1", "4"}},
      {{"--node", "n1"}, {"2", "3"}},
      {{"--since", "1h"}, {"1", "2", "3", "4"}},
      {{"--since", "2200-01-01"}, {}},
      {{"--user", daemon.show("1")["user"]}, {"2", "3", "4"}}};
  for (const auto& [flags, ids] : cases) {
    EXPECT_EQ(listed_ids(daemon.json(Words{"jobs"} + flags)), ids) << join(flags, " ");
  }
  EXPECT_THAT(daemon.cli({"jobs", "--user", "zed"}).err, HasSubstr("matches --user 'zed'"));
  EXPECT_THAT(daemon.cli({"jobs", "--state", "done"}).err, HasSubstr("--state: 'done' is not"));
  EXPECT_THAT(daemon.cli({"jobs", "--node", "n9"}).err, HasSubstr("there is no node 'n9'"));
}

TEST(Finding, CancelByFiltersSaysWhatItTook) {
  const Daemon daemon({.config = kTwoLabQueues});
  submit_four_jobs(daemon);
  EXPECT_THAT(daemon.ok({"cancel", "--queue", "lab"}),
              AllOf(HasSubstr("job 3 was cancelled (a b&c, of "),
                    HasSubstr("job 4 was cancelled (fit-2, of ")));
  EXPECT_TRUE(daemon.show("4")["started_at"].is_null()) << "it must not start in job 3's room";
  EXPECT_EQ(daemon.json({"audit", "--action", "job.cancel"}).size(), 2);

  const Finished again = daemon.cli({"cancel", "--queue", "lab"});
  EXPECT_EQ(again.status, 0);
  EXPECT_THAT(again.err, HasSubstr("nothing was cancelled"));
  EXPECT_THAT(listed_ids(daemon.json({"cancel", "--since", "1h"})), ElementsAre("2"));
}

TEST(Finding, CancelRefusesWhatMayBeASlip) {
  const Daemon daemon;
  const std::string id = daemon.submit(named_sleeper("keep"));
  for (const Words& flags : std::vector<Words>{{},
                                               {"--name", ""},
                                               {"--user", "", "--name", "keep"},
                                               {"--state", ","},
                                               {"--state", "running,failed"},
                                               {"--name", "other", "--name", "keep"},
                                               {id, "--name", "keep"}}) {
    EXPECT_EQ(daemon.cli(Words{"cancel"} + flags).status, 2) << join(flags, " ");
  }
  for (const std::string query : {"", "?user=&name=keep", "?state=,", "?nmae=keep"}) {
    EXPECT_THAT(run({"curl", "-q", "-s", "-XPOST", "--unix-socket", daemon.dir() + "/heddle.sock",
                     "http://localhost/api/v1/jobs/cancel" + query})
                    .out,
                HasSubstr("invalid"));
  }
  EXPECT_EQ(daemon.state(id), "running");
}

TEST(Finding, OthersSeeOnlyWhoHoldsANodesGpus) {
  REQUIRE_ROOT();
  const Daemon daemon({.config = "[local]\nname = 'n1'\nmemory = '4GiB'\nresources = { gpu = 1 }"});
  EXPECT_THAT(daemon.ok({"nodes", "n1"}), HasSubstr("Nothing runs there"));
  daemon.submit(named_sleeper("secret", {"--resources", "gpu=1", "--time-limit", "1h"}), ann());
  daemon.submit(named_sleeper("plain"), ann());
  EXPECT_THAT(daemon.ok({"nodes", "n1"}, ann()), AllOf(HasSubstr("secret"), HasSubstr("plain")));

  const std::string told = daemon.ok({"nodes", "n1", "--json"}, bob());
  EXPECT_THAT(told, AllOf(Not(HasSubstr("secret")), Not(HasSubstr("plain"))));
  const Json node = must(parse_json(told));
  EXPECT_EQ(node["hidden_tasks"], 1);
  const Json& task = node["tasks"].at(0);
  EXPECT_EQ(task["user"], "61001");
  EXPECT_NEAR(task["until"].get<double>() - task["started_at"].get<double>(), 3600, 5);

  EXPECT_EQ(daemon.ok({"jobs", "--node", "n1", "--json"}, bob()), "[]\n");
  EXPECT_EQ(daemon.ok({"cancel", "--user", "61001", "--json"}, bob()), "[]\n");
  EXPECT_EQ(daemon.state("1"), "running");
}

}  // namespace
}  // namespace heddle::testing

// The market of a real daemon: its commands, its crashes and its files.

#include <sys/stat.h>

#include <thread>

#include "os/sockets.h"
#include "system/system_test.h"

namespace heddle::testing {
namespace {

std::string market_config(std::string_view keys, std::string_view more_queues = "") {
  return compose(
      "queue = [{{ path = 'queue1', budget = 1e6, rate = 45, submit_acl = ['61001'] }},"
      "  {{ path = 'queue2', budget = 1e6, rate = 55 }}, {}]\n"
      "[local]\nmemory = '64GiB'\n[market]\n{}\n",
      more_queues, keys);
}

Json account_of(const Daemon& daemon, const std::string& queue) {
  return daemon.json({"budget", "show", queue})["queues"][0];
}

bool comes_to_bid(const Daemon& daemon, const std::string& queue, double rate) {
  return eventually([&] { return account_of(daemon, queue)["effective_rate"] == rate; });
}

bool comes_to_warn(const Daemon& daemon, const std::string& words) {
  return eventually([&] { return daemon.ok({"budget", "show"}).find(words) != std::string::npos; });
}

// As an editor would, so that no tick sees half of it.
void save(const Daemon& daemon, const std::string& name, std::string_view text) {
  must(replace_file(daemon.files / name, text));
}

TEST(Budget, IsShownSetAndCreditedAndAllOfItSurvivesACrash) {
  Daemon daemon({.config = market_config("interval = '1h'")});
  EXPECT_EQ(daemon.json({"budget", "show"})["shares"], "queue1,45.0,queue2,55.0");
  EXPECT_THAT(daemon.ok({"budget", "show"}), AllOf(HasSubstr("45.0%"), HasSubstr("price: 0")));
  daemon.ok({"budget", "rate", "queue1", "165"});
  EXPECT_EQ(daemon.ok({"budget", "add", "queue1", "0.000001"}),
            "queue1 has 1000000.000001 credits\n");
  EXPECT_EQ(account_of(daemon, "queue1")["effective_rate"], 45);

  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_EQ(daemon.json({"budget", "show"})["shares"], "queue1,75.0,queue2,25.0");
  EXPECT_THAT(split(daemon.ok({"budget", "ledger", "queue1", "--csv"}), '\n'),
              ElementsAre("time,queue,kind,amount,balance,by",
                          HasSubstr("Z,queue1,opening,1000000,1000000,"),
                          HasSubstr("Z,queue1,credit,0.000001,1000000.000001,")));
  EXPECT_EQ(daemon.json({"budget", "rate", "queue2", "default"})["rate"], 1000);
}

TEST(Budget, BadInputIsRefusedAndChangesNothing) {
  const Daemon daemon({.config = market_config("interval = '1h'", "{ path = '-A1', budget = 1 }")});
  for (const auto& [words, message] :
       std::vector<std::pair<Words, std::string>>{{{"rate", "queue1", "-5"}, "is negative"},
                                                  {{"rate", "queue1", "inf"}, "is infinite"},
                                                  {{"rate", "queue1", "1,5"}, "decimal comma"},
                                                  {{"add", "queue1", "lots"}, "not a number"},
                                                  {{"add", "queue1", "1e12"}, "add at most"},
                                                  {{"add", "queue1"}, "missing"},
                                                  {{"rate", "queue3", "1"}, "did you mean"},
                                                  {{"ledger", "a&b c"}, "cannot be a queue"}}) {
    const Finished refused = daemon.cli(Words{"budget"} + words);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr(message));
  }
  EXPECT_EQ(account_of(daemon, "queue1")["rate"], 45);
  EXPECT_EQ(account_of(daemon, "queue1")["balance"], 1'000'000);
  EXPECT_THAT(daemon.ok({"budget", "ledger", "root.-A1", "--csv"}), HasSubstr(",'-A1,"));
  EXPECT_THAT(Daemon().cli({"budget", "show"}).err, HasSubstr("has no market"));
}

TEST(Budget, SubmittersSetTheRateAndOnlyAdminsAdd) {
  REQUIRE_ROOT();
  const Daemon daemon({.config = market_config("")});
  daemon.ok({"budget", "rate", "queue1", "7"}, ann());
  daemon.ok({"budget", "ledger", "queue1"}, ann());
  daemon.ok({"budget", "show"}, bob());
  EXPECT_THAT(daemon.cli({"budget", "rate", "queue1", "9"}, bob()).err,
              HasSubstr("may not submit"));
  EXPECT_THAT(daemon.cli({"budget", "ledger", "queue1"}, bob()).err, HasSubstr("may not submit"));
  EXPECT_THAT(daemon.cli({"budget", "add", "queue1", "9"}, ann()).err, HasSubstr("administrators"));
  EXPECT_EQ(account_of(daemon, "queue1")["rate"], 7);
}

TEST(Budget, KillsDuringTicksChargeNoIntervalTwiceAndNoTimeDown) {
  using Clock = std::chrono::steady_clock;
  constexpr Duration kInterval(20);
  auto started = Clock::now();
  Daemon daemon({.config = market_config("interval = '20ms'\ncharge = 'flat'")});
  const auto ledger = [&](const char* queue) { return daemon.json({"budget", "ledger", queue}); };
  std::int64_t most_ticks = 0;
  for (int crash = 0; crash < 20; ++crash) {
    const Json seen = ledger("queue1");
    // These waits are the input: each kill falls on another point of the interval.
    std::this_thread::sleep_for(kInterval + Duration(crash));
    daemon.stop(SIGKILL);
    most_ticks += (Clock::now() - started) / kInterval;
    std::this_thread::sleep_for(10 * kInterval);
    started = Clock::now();
    daemon.start();
    EXPECT_EQ(ledger("queue1").at(seen.size() - 1), seen.back());
  }
  ASSERT_TRUE(eventually([&] { return ledger("queue1").size() > 20; }));
  const Json accounts = daemon.json({"budget", "show"})["queues"];
  const Json entries = ledger("queue1");
  most_ticks += (Clock::now() - started) / kInterval;

  const auto ticks = (1'000'000 - accounts[0]["balance"].get<std::int64_t>()) / 45;
  EXPECT_LE(ticks, most_ticks);
  EXPECT_EQ(accounts[1]["balance"], 1'000'000 - (55 * ticks)) << "all queues pay in one commit";
  EXPECT_EQ(entries.at(static_cast<std::size_t>(ticks))["balance"], accounts[0]["balance"]);
  for (std::size_t i = 1; i < entries.size(); ++i) EXPECT_EQ(entries[i]["amount"], -45);
}

TEST(Budget, ABusyTaskPaysForItsCpuAndAnIdleQueueNothing) {
  const Daemon daemon({.config = market_config("interval = '200ms'")});
  daemon.submit(Words{"--queue", "queue2", "--memory", "8MiB"} + workload({"spin"}));
  // Its memory alone would cost 55 / 8192.
  EXPECT_TRUE(eventually([&] { return account_of(daemon, "queue2")["last_charge"] > 0.05; }));
  EXPECT_EQ(daemon.json({"budget", "show"})["price"], 55);
  EXPECT_EQ(account_of(daemon, "queue1")["balance"], 1'000'000);
}

TEST(Budget, AReloadAddsAndDropsQueuesAndOpensEachOnce) {
  const Daemon daemon({.config = market_config("interval = '1h'")});
  const auto reload = [&](std::string_view more_queues) {
    daemon.files.write("config.toml", market_config("interval = '1h'", more_queues));
    return daemon.json({"reload"})["warnings"];
  };
  EXPECT_THAT(reload("{ path = 'new', budget = 500, rate = 100 }"), IsEmpty());
  EXPECT_EQ(daemon.json({"budget", "show"})["shares"], "queue1,22.5,queue2,27.5,new,50.0");
  EXPECT_THAT(reload("{ path = 'new', budget = 900 }").dump(), HasSubstr("only opening values"));
  reload("");
  EXPECT_EQ(daemon.json({"budget", "show"})["shares"], "queue1,45.0,queue2,55.0");
  EXPECT_EQ(daemon.json({"budget", "ledger", "new"}).back()["balance"], 500);
}

TEST(HadoopFiles, TheBudgetFileOpensAccountsAndIsWrittenBack) {
  const Scratch hadoop;
  const std::string path = hadoop.write("budgets", "queue1\t1e2 40\r\n\r\nqueue2 110\r\n", 0640);
  const Daemon daemon({.config = market_config(compose(
                           "interval = '50ms'\ncharge = 'flat'\nbudget_file = '{}'", path))});
  EXPECT_TRUE(eventually([&] { return hadoop.read("budgets") == "queue1 0 40\n\nqueue2 0\n"; }));
  EXPECT_EQ(daemon.json({"budget", "ledger", "queue1"}).size(), 4) << "100, less 40, 40 and 20";
  struct stat facts{};
  ASSERT_EQ(::stat(path.c_str(), &facts), 0);
  EXPECT_EQ(facts.st_mode & 0777, 0640);
}

TEST(HadoopFiles, WithNoChargeTheBudgetFileIsFollowedAndNeverWritten) {
  const Daemon daemon(
      {.config = market_config("interval = '50ms'\ncharge = 'none'\nbudget_file = 'budgets'")});
  EXPECT_TRUE(comes_to_warn(daemon, "the budget file is missing"));
  save(daemon, "budgets", "queue1  30\nqueue2 500 70\n");
  EXPECT_TRUE(comes_to_bid(daemon, "queue2", 70));
  EXPECT_EQ(daemon.json({"budget", "show"})["shares"], "queue1,30.0,queue2,70.0");
  EXPECT_EQ(daemon.files.read("budgets"), "queue1  30\nqueue2 500 70\n");
  save(daemon, "budgets", "queue1 30\nqueue2 500,5\n");
  EXPECT_TRUE(comes_to_warn(daemon, "budgets:2: the budget '500,5' has a decimal comma"));
  EXPECT_EQ(daemon.json({"budget", "show"})["shares"], "queue1,30.0,queue2,70.0");
  save(daemon, "budgets", "");
  EXPECT_TRUE(comes_to_warn(daemon, "queue 'queue1' is not listed"));
  EXPECT_EQ(daemon.json({"budget", "show"})["shares"], "queue1,30.0,queue2,70.0");
  EXPECT_THAT(daemon.cli({"budget", "add", "queue1", "1"}).err, HasSubstr("read from a file"));
}

TEST(HadoopFiles, ABadSpendFileKeepsItsRateRevealsNothingAndHarmsNoOther) {
  Daemon daemon(
      {.config = market_config("interval = '50ms'\ncharge = 'none'\nspend_file = '%QUEUE%.rate'")});
  save(daemon, "queue1.rate", "\t2e1\r\n");
  ASSERT_TRUE(comes_to_bid(daemon, "queue1", 20));
  const std::string secret = daemon.files.write("secret", "31337.125", 0600);
  const std::string draft = daemon.files / "draft";
  const std::vector<std::pair<std::string, std::function<void()>>> mishaps{
      {"decimal comma", [&] { daemon.files.write("draft", "31337,125"); }},
      {"symbolic link", [&] { ASSERT_EQ(::symlink(secret.c_str(), draft.c_str()), 0); }},
      {"hard link", [&] { ASSERT_EQ(::link(secret.c_str(), draft.c_str()), 0); }},
      {"a pipe", [&] { ASSERT_EQ(::mkfifo(draft.c_str(), 0644), 0); }},
      {"larger than",
       [&] { ASSERT_EQ(::truncate(daemon.files.write("draft", "").c_str(), 1L << 36), 0); }}};
  int others_rate = 0;
  for (const auto& [warning, make] : mishaps) {
    make();
    ASSERT_EQ(::rename(draft.c_str(), (daemon.files / "queue1.rate").c_str()), 0);
    EXPECT_TRUE(comes_to_warn(daemon, warning));
    save(daemon, "queue2.rate", std::to_string(++others_rate));
    EXPECT_TRUE(comes_to_bid(daemon, "queue2", others_rate));
    EXPECT_EQ(account_of(daemon, "queue1")["effective_rate"], 20) << warning;
    EXPECT_THAT(daemon.ok({"budget", "show"}) + daemon.process().err(), Not(HasSubstr("31337")));
  }
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_EQ(account_of(daemon, "queue1")["effective_rate"], 20);
  ::unlink((daemon.files / "queue1.rate").c_str());
  EXPECT_TRUE(comes_to_bid(daemon, "queue1", 45));
  EXPECT_THAT(daemon.json({"budget", "show"})["warnings"], IsEmpty());
}

TEST(HadoopFiles, ExportsFollowTheSharesAndTheirCommandIsTriedUntilItSucceeds) {
  const Daemon daemon({.config = market_config(R"(
    interval = "50ms"
    shares_file = "shares"
    fair_scheduler_file = "fair.xml"
    capacity_scheduler_file = "capacity.xml"
    export_command = "cat shares >> yarn/seen")")});
  EXPECT_TRUE(comes_to_warn(daemon, "export_command"));
  must(make_folder(daemon.files / "yarn", 0755));
  const std::string first = "queue1,45.0,queue2,55.0\n";
  EXPECT_TRUE(eventually([&] { return daemon.files.read("yarn/seen") == first; }));

  daemon.ok({"budget", "rate", "queue1", "110"});
  const std::string second = "queue1,66.6667,queue2,33.3333\n";
  EXPECT_TRUE(eventually([&] { return daemon.files.read("yarn/seen") == first + second; }));
  EXPECT_THAT(daemon.files.read("fair.xml"), HasSubstr(R"("queue1"><weight>66.6667<)"));
  EXPECT_THAT(daemon.files.read("capacity.xml"),
              HasSubstr("queue2.capacity</name><value>33.3333<"));

  const Fd socket = must(connect_local(daemon.dir(), "heddle.sock"));
  must(write_all(
      socket.get(),
      "GET /api/v1/budget/shares HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", ""));
  EXPECT_THAT(must(read_rest(socket, "")), ::testing::EndsWith(second));
}

TEST(SimCli, TheSameWorkCostsAQuarterOffPeak) {
  const Words command{built("heddle"), "sim", SOURCE_FOLDER "/examples/sim/off-peak.toml"};
  const Json queues = Json::parse(run(command + Words{"--json"}).out)["market"]["queues"];
  EXPECT_EQ(queues["ann"]["spent"], 600);
  EXPECT_EQ(queues["bob"]["spent"], 150);
  EXPECT_THAT(run(command).out, AllOf(HasSubstr("SPENT"), HasSubstr("ann SHARE")));
}

}  // namespace
}  // namespace heddle::testing

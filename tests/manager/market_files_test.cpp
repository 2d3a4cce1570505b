// Money as text, Hadoop's files, the exports, and the [market] table.

#include <sys/stat.h>

#include <future>

#include "codec/money_files.h"
#include "config/daemon_config.h"
#include "core/market/publication.h"
#include "os/blocking_pool.h"
#include "os/guarded_files.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

TEST(Money, ReadsExactlyAndPrintsExactly) {
  for (const auto& [written, printed] : std::vector<std::pair<const char*, const char*>>{
           {"45", "45"},
           {"+1.50", "1.5"},
           {"1E3", "1000"},
           {"2.5e-3", "0.0025"},
           {".5", "0.5"},
           {"0", "0"},
           {"0.30000001", "0.3"},
           {"999999999999.999999", "999999999999.999999"}}) {
    EXPECT_EQ(format_money(must(parse_money(written))), printed);
  }
  EXPECT_EQ(format_money(MoneySum{kMostMoney} * -100'000), "-100000000000000000");
}

TEST(Money, RefusesWhatIsNoAmount) {
  for (const auto& [written, cause] :
       std::vector<std::pair<const char*, const char*>>{{"-1", "negative"},
                                                        {"-0.0000001", "negative"},
                                                        {"inf", "infinite"},
                                                        {"Infinity", "infinite"},
                                                        {"NaN", "not a number"},
                                                        {"", "not a number"},
                                                        {"0x10", "not a number"},
                                                        {"5 credits", "not a number"},
                                                        {"1e13", "too large"},
                                                        {"1,5", "decimal comma"},
                                                        {"1.000,5", "decimal comma"}}) {
    EXPECT_THAT(refusal(parse_money(written)), HasSubstr(cause)) << written;
  }
}

TEST(SpendFile, HoldsOneNumberAndItsErrorsRepeatNothing) {
  for (const char* const text : {"4.5", "\n\t4.5 \r\n\r\n",
                                 "\xEF\xBB\xBF"
                                 "45e-1\n",
                                 "# mine\n4.5"}) {
    EXPECT_EQ(must(parse_spend_file(text)), 4'500'000) << text;
  }
  for (const char* const text : {"", "secret", "777 777", "777,7", "-777", "777e77"}) {
    EXPECT_THAT(refusal(parse_spend_file(text)),
                ::testing::Not(::testing::ContainsRegex("accepted|secret|777")));
  }
}

TEST(BudgetFile, IsWrittenBackInTheFormThatItHas) {
  const BudgetFile file = must(BudgetFile::parse(
      "# teams\r\na\t1e2\r\n\r\n  lab.b 50 2.5  # bob's\r\nstranger 1 2", "f", "lab"));
  EXPECT_EQ(file.queues().at("lab.a"), (Opening{.budget = 100 * kOneCredit}));
  EXPECT_EQ(file.queues().at("lab.b"), (Opening{.budget = 50 * kOneCredit, .rate = 2'500'000}));
  EXPECT_EQ(file.updated({{"lab.a", kOneCredit, 1}, {"lab.b", 2, kOneCredit}, {"lab.c", 0, 0}}),
            "# teams\na 1\n\nlab.b 0.000002 1 # bob's\nstranger 1 2\nlab.c 0 0\n");
}

TEST(BudgetFile, AMistakeHasItsLine) {
  const auto read = [](std::string_view text) {
    return refusal(BudgetFile::parse(text, "f", "root"));
  };
  EXPECT_THAT(read("a 1\n\nb 1,5"), StartsWith("f:3: the budget '1,5' has a decimal comma"));
  EXPECT_THAT(read("a 1 -2"), StartsWith("f:1: the rate '-2' is negative"));
  EXPECT_THAT(read("a"), StartsWith("f:1: the line has 1 field"));
  EXPECT_THAT(read("a 1\nroot.a 2"), StartsWith("f:2: queue 'a' is listed twice"));
  EXPECT_THAT(read(std::string_view("a\0 \0", 4)), StartsWith("f: the file is not UTF-8"));
}

TEST(Exports, NestUnderTheMarketsQueueAndTotalAHundred) {
  MarketView market{.queue = "lab",
                    .accounts = {{.queue = "lab.a"}, {.queue = "lab.b"}, {.queue = "lab.c"}}};
  const std::string nobody_bids = capacity_scheduler_xml(market);
  EXPECT_THAT(nobody_bids, HasSubstr("root.lab.queues</name><value>a,b,c<"));
  EXPECT_THAT(nobody_bids, HasSubstr("root.lab.a.capacity</name><value>33.3334<"));
  EXPECT_THAT(nobody_bids, HasSubstr("root.lab.c.capacity</name><value>33.3333<"));
  market.accounts[0].share = 450'000;
  market.accounts[1].share = 550'000;
  EXPECT_EQ(shares_string(market), "lab.a,45.0,lab.b,55.0,lab.c,0.0");
  EXPECT_THAT(fair_scheduler_xml(market), ::testing::EndsWith(R"(<allocations>
  <queue name="lab">
    <queue name="a"><weight>45.0</weight></queue>
    <queue name="b"><weight>55.0</weight></queue>
    <queue name="c"><weight>0.0</weight></queue>
  </queue>
</allocations>
)"));
}

TEST(MarketConfig, AMistakeHasItsLineAndItsRemedy) {
  const Scratch files;
  for (const auto& [text, message] : std::vector<std::pair<const char*, const char*>>{
           {"[market]\ncharge = 'flta'", "2: market.charge: expected one of used, flat, none"},
           {"[market]\nqueue = 'default'", "has no children"},
           {"[market]\ninterval = '0s'", "too short"},
           {"[market]\nspend_file = 'rate'", "put %QUEUE%"},
           {"[market]\nallowance_every = '1h'", "there is no allowance"},
           {"[market]\nexport_command = ['true']", "there is none"},
           {"[market]\nshares_file = './c.toml'", "would overwrite"},
           {"[market]\n[[queue]]\npath = 'a'\nrate = -1", "4: queue[0].rate"},
           {"[market]\n[[queue]]\npath = 'a'\nbudget = inf", "is infinite"},
           {"[market]\n[[queue]]\npath = 'a.b'\nbudget = 1", "only for the children"}}) {
    EXPECT_THAT(refusal(load_daemon_config(files.write("c.toml", text))), HasSubstr(message));
  }
}

TEST(MarketConfig, TheBudgetFileLiesBesideTheConfigAndStrangersInItAreNamed) {
  const Scratch files;
  files.write("budgets", "default 5 1\ndefualt 6\n");
  const DaemonConfig config =
      must(load_daemon_config(files.write("c.toml", "[market]\nbudget_file = 'budgets'")));
  EXPECT_EQ(config.cluster.market->opening_of("default", {}).budget, 5 * kOneCredit);
  EXPECT_THAT(warn_of_config(config), ElementsAre(HasSubstr("lists 'defualt'")));
}

TEST(UsersFile, IsReadOnlyIfItIsSmallPlainAndItsOwn) {
  const Scratch files;
  const auto read = [&](const char* path) { return read_users_file(files.path() + "/", path, 8); };
  const std::string secret = files.write("secret", "12345");
  files.write("plain", "45");
  files.write("huge", "123456789");
  ASSERT_EQ(::symlink(secret.c_str(), (files / "link").c_str()), 0);
  ASSERT_EQ(::symlink(files.path().c_str(), (files / "folder").c_str()), 0);
  ASSERT_EQ(::link(secret.c_str(), (files / "twin").c_str()), 0);
  ASSERT_EQ(::mkfifo((files / "pipe").c_str(), 0600), 0);
  EXPECT_EQ(must(read("plain")), "45");
  EXPECT_EQ(must(read("absent/rate")), std::nullopt);
  EXPECT_THAT(refusal(read("link")), HasSubstr("symbolic link"));
  EXPECT_THAT(refusal(read("folder/plain")), HasSubstr("symbolic link"));
  EXPECT_THAT(refusal(read("twin")), HasSubstr("hard link"));
  EXPECT_THAT(refusal(read("pipe")), HasSubstr("not a file"));
  EXPECT_THAT(refusal(read("huge")), HasSubstr("larger than"));
}

TEST(BlockingPool, OneThatHangsHoldsUpNeitherTheOthersNorTheEnd) {
  EventLoop loop;
  std::promise<void> release;
  BlockingPool pool(loop);
  const BlockingPool::Call hang = [hung = release.get_future().share()] {
    hung.wait();
    return BlockingPool::Report([] { ADD_FAILURE() << "it reported after the end"; });
  };
  bool reported = false;
  EXPECT_TRUE(pool.start("hung", hang));
  EXPECT_TRUE(pool.start("quick", [&] {
    return BlockingPool::Report([&] {
      reported = true;
      loop.stop();
    });
  }));
  loop.run();
  EXPECT_TRUE(reported);
  EXPECT_FALSE(pool.start("hung", hang));
}

}  // namespace
}  // namespace heddle::testing

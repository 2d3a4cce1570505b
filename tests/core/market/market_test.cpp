// The market by itself, and joined to the scheduler and a store.

#include <rapidcheck.h>

#include <array>
#include <numeric>

#include "core/market/publication.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

using ::testing::Not;

ClusterSpec two_bidders(std::string_view market_keys, std::string_view more_queues = "") {
  return cluster_of(
      compose("queue = [{{ path = 'a', budget = 1000, rate = 10 }},"
              "  {{ path = 'b', budget = 1000, rate = 30 }}, {}]\n[market]\n{}",
              more_queues, market_keys));
}

// Four cores and 8 GiB, just after the market's first tick.
class Bazaar : public Scenario {
 public:
  explicit Bazaar(ClusterSpec cluster) : Scenario({node("n", 4, 8)}, std::move(cluster)) {
    tick_after(0s);
  }

  void tick_after(Duration span) {
    advance(span);
    control->billing().tick(now, {.cpu_time = [&](AttemptId id) { return cpu[id.job]; }});
    step();
  }

  [[nodiscard]] double balance(std::string_view queue) const {
    const Market& market = control->view().market();
    return to_credits(market.record().balances[raw(must(market.find(queue)))]);
  }

  [[nodiscard]] double weight(std::string_view queue) const {
    return control->view().cluster().at(must(find_queue(control->view().cluster(), queue))).weight;
  }

  [[nodiscard]] std::string shares() const {
    return shares_string(control->view().market().view());
  }

  std::map<JobId, CpuTime> cpu;
  const User admin{.name = "root", .uid = 0};
};

TEST(Market, FlatChargesEveryQueueItsRateFromTheSecondTick) {
  Bazaar cluster(two_bidders("charge = 'flat'"));
  EXPECT_EQ(cluster.balance("a"), 1000);
  EXPECT_EQ(cluster.shares(), "a,25.0,b,75.0");
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.balance("a"), 990);
  EXPECT_EQ(cluster.balance("b"), 970);
}

TEST(Market, PreviewForetellsTheTickAfterARateIsSet) {
  using Rate = std::optional<Money>;
  for (const char* const keys : {"", "charge = 'flat'", "charge = 'none'"}) {
    for (const Rate rate : {Rate(0), Rate(70 * kOneCredit), Rate(5000 * kOneCredit), Rate()}) {
      SCOPED_TRACE(compose("{}, at {}", keys, rate.value_or(-1)));
      Bazaar cluster(two_bidders(keys));
      cluster.submit({.count = 4, .millicores = 1000, .queue = "a"});
      cluster.submit({.count = 4, .millicores = 1000, .queue = "b"});
      cluster.advance(5s);
      must(cluster.control->billing().set_rate(cluster.admin, "b", 50 * kOneCredit));
      const Market& market = cluster.control->view().market();
      const RatePreview preview = market.preview(cluster.now, must(market.find("a")), rate);
      EXPECT_EQ(market.view().accounts[0].rate, 10 * kOneCredit);

      must(cluster.control->billing().set_rate(cluster.admin, "a", rate));
      cluster.tick_after(15s);
      const MarketView then = market.view();
      EXPECT_EQ(preview.starts, cluster.now);
      EXPECT_EQ(preview.account.bid, then.accounts[0].bid);
      EXPECT_EQ(preview.account.share, then.accounts[0].share);
      EXPECT_TRUE(preview.price == then.price);
    }
  }
}

TEST(Market, PreviewSaysWhenTheMoneyRunsOut) {
  Bazaar cluster(two_bidders("charge = 'flat'"));
  const Market& market = cluster.control->view().market();
  const RatePreview preview = market.preview(cluster.now, must(market.find("a")), 400 * kOneCredit);
  must(cluster.control->billing().set_rate(cluster.admin, "a", 400 * kOneCredit));
  while (cluster.balance("a") > 0) cluster.tick_after(20s);
  EXPECT_EQ(preview.runs_out_s, to_seconds(cluster.now.time_since_epoch()));
}

TEST(Market, PreviewGivesAnIdleQueueTheShareThatItWouldHaveIfBusy) {
  Bazaar cluster(two_bidders(""));
  cluster.submit({.queue = "b"});
  const Market& market = cluster.control->view().market();
  const RatePreview preview = market.preview(cluster.now, must(market.find("a")), 90 * kOneCredit);
  EXPECT_EQ(preview.account.share, 0);
  EXPECT_EQ(preview.share_if_busy, kWholeShare * 3 / 4);
}

TEST(Market, NoneWeighsAndChargesNothing) {
  Bazaar cluster(two_bidders("charge = 'none'"));
  cluster.submit({.count = 4, .millicores = 1000, .queue = "a"});
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.balance("a"), 1000);
  EXPECT_EQ(cluster.weight("b"), 30);
}

TEST(Market, UsedFollowsThePriceThroughTheInterval) {
  Bazaar cluster(two_bidders(""));
  cluster.submit({.millicores = 1000, .queue = "a"});
  EXPECT_EQ(cluster.shares(), "a,100.0,b,0.0");
  cluster.advance(10s);
  cluster.submit({.millicores = 2000, .queue = "b"});
  EXPECT_EQ(cluster.shares(), "a,25.0,b,75.0");
  cluster.tick_after(10s);
  // A quarter of the cluster at the price 10, then at 40; and half of it at 40 for half the time.
  EXPECT_EQ(cluster.balance("a"), 1000 - ((2.5 + 10) / 2));
  EXPECT_EQ(cluster.balance("b"), 1000 - 10);
}

TEST(Market, UseBeyondTheShareAndWaitingAreBothFree) {
  Bazaar cluster(two_bidders(""));
  cluster.submit({.count = 4, .millicores = 1000, .queue = "a"});
  cluster.submit({.millicores = 1000, .queue = "b"});
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.balance("a"), 990);
  EXPECT_EQ(cluster.balance("b"), 1000);
}

TEST(Market, MeasuredCpuCountsForRunningAndEndedTasks) {
  Bazaar cluster(two_bidders(""));
  const JobId job = cluster.submit({.queue = "a"});  // Its memory is an eighth.
  cluster.cpu[job] = 40s;                            // Two cores of the four.
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.balance("a"), 995);
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.balance("a"), 995 - 1.25) << "asleep, it pays for its memory";
  cluster.advance(10s);
  cluster.end(job, {.exit_code = 0, .cpu_time = 60s});
  cluster.tick_after(10s);
  EXPECT_EQ(cluster.balance("a"), 995 - 1.25 - 2.5);
}

TEST(Market, NeitherTimeDownNorItsCpuIsCharged) {
  Bazaar cluster(two_bidders(""));
  const JobId job = cluster.submit({.queue = "a"});
  cluster.now += 1h;
  cluster.cpu[job] = 4h;
  cluster.restart();
  EXPECT_EQ(cluster.weight("b"), 30) << "weights are right before the first tick";
  cluster.tick_after(0s);
  EXPECT_EQ(cluster.balance("a"), 1000);
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.balance("a"), 1000 - 1.25);
}

TEST(Market, ALateTickChargesOneIntervalAndASlightlyLateOneKeepsTheBeat) {
  Bazaar cluster(two_bidders("charge = 'flat'"));
  const Time start = cluster.now;
  cluster.tick_after(21s);
  EXPECT_EQ(cluster.control->view().market().next_tick(), start + 40s);
  cluster.tick_after(1h);
  EXPECT_EQ(cluster.control->view().market().next_tick(), cluster.now + 20s);
  EXPECT_EQ(cluster.balance("a"), 980);
}

TEST(Market, TheRateDefaultsToAThousandthAndNeverPassesTheBalance) {
  Bazaar cluster(two_bidders("charge = 'flat'"));
  must(cluster.control->billing().set_rate(cluster.admin, "a", std::nullopt));
  must(cluster.control->billing().set_rate(cluster.admin, "b", 600 * kOneCredit));
  EXPECT_EQ(cluster.weight("b"), 30) << "rates wait for the tick";
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.weight("a"), 0.99);
  EXPECT_EQ(cluster.control->view().market().view().accounts[1].ticks_left, 2);
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.weight("b"), 370);
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.balance("b"), 0);
  EXPECT_EQ(cluster.shares(), "a,100.0,b,0.0");
}

TEST(Market, RatesReachTheCpuPlan) {
  Bazaar cluster(two_bidders("charge = 'none'", "{ path = 'a.x', weight = 2 }"));
  cluster.submit({.queue = "a.x"});
  cluster.submit({.queue = "b"});
  must(cluster.control->billing().set_rate(cluster.admin, "a", 90 * kOneCredit));
  cluster.control->billing().tick(cluster.now + 20s);
  EXPECT_THAT(cluster.control->decide(cluster.now + 20s).reweigh, ElementsAre(NodeId{0}));
  const CpuPlan plan = cluster.control->view().cpu_plan(NodeId{0});
  EXPECT_EQ(plan.at("shared/queue-a"), 90);
  EXPECT_EQ(plan.at("shared/queue-a/queue-x"), 2);
  EXPECT_EQ(plan.at("shared/queue-b"), 30);
  cluster.control->billing().tick(cluster.now + 40s);
  EXPECT_THAT(cluster.control->decide(cluster.now + 40s).reweigh, IsEmpty());
}

TEST(Market, TheAllowanceStopsAtItsCeilingAndMakesUpForTimeDown) {
  Bazaar cluster(two_bidders(
      "charge = 'none'\nallowance = 100\nallowance_every = '1h'\nallowance_ceiling = 1350"));
  must(cluster.control->billing().add_credit(cluster.admin, "b", 1000 * kOneCredit));
  cluster.tick_after(59min);
  EXPECT_EQ(cluster.balance("a"), 1000);
  cluster.tick_after(1min);
  EXPECT_EQ(cluster.balance("a"), 1100);
  cluster.now += 2h;
  cluster.restart();
  cluster.tick_after(0s);
  EXPECT_EQ(cluster.balance("a"), 1300);
  cluster.tick_after(1h);
  EXPECT_EQ(cluster.balance("a"), 1350);
  EXPECT_EQ(cluster.balance("b"), 2000);
}

TEST(Market, AReloadOpensNewAccountsAndKeepsOldOnes) {
  Bazaar cluster(two_bidders("charge = 'flat'"));
  cluster.advance(5s);
  must(cluster.reload(two_bidders("charge = 'flat'", "{ path = 'c', budget = 60, rate = 20 }")));
  EXPECT_EQ(cluster.control->view().market().next_tick(), std::nullopt);
  cluster.tick_after(0s);
  EXPECT_EQ(cluster.balance("a"), 997.5) << "a quarter of the interval had passed";
  EXPECT_EQ(cluster.balance("c"), 60);
  cluster.tick_after(20s);

  must(cluster.reload(two_bidders("charge = 'flat'")));
  cluster.tick_after(0s);
  cluster.tick_after(20s);
  EXPECT_EQ(cluster.shares(), "a,25.0,b,75.0");
  EXPECT_THAT(refusal(cluster.control->billing().add_credit(cluster.admin, "c", 1)),
              HasSubstr("has left"));
  must(cluster.reload(two_bidders("charge = 'flat'", "{ path = 'c', budget = 999, rate = 1 }")));
  EXPECT_EQ(cluster.balance("c"), 40) << "it cannot open twice";
  EXPECT_EQ(cluster.weight("c"), 20);
}

TEST(Market, AReloadOfOtherKeysKeepsTheIntervalAndTheWeights) {
  Bazaar cluster(two_bidders(""));
  cluster.submit({.count = 4, .millicores = 1000, .queue = "b"});
  cluster.advance(15s);
  must(cluster.reload(two_bidders("", "{ path = 'a.x' }")));
  EXPECT_EQ(cluster.weight("b"), 30);
  cluster.tick_after(5s);
  EXPECT_EQ(cluster.balance("b"), 970);
}

TEST(Market, SubmittersSetRatesAndOnlyTheMarketsAdminsAddCredit) {
  Bazaar cluster(cluster_of(R"(
    market = { queue = "lab" }
    queue = [{ path = "lab", admin_acl = ["dean"] }, { path = "lab.a", admin_acl = ["boss"] },
             { path = "lab.a.x", submit_acl = ["ann"] }, { path = "other" }])"));
  const auto user = [](const char* name) { return User{.name = name, .uid = 1000}; };
  Control& control = *cluster.control;
  EXPECT_EQ(refusal(control.billing().set_rate(user("ann"), "a", 1)), "accepted");
  EXPECT_EQ(refusal(control.billing().set_rate(user("boss"), "root.lab.a", 1)), "accepted");
  EXPECT_THAT(refusal(control.billing().set_rate(user("bob"), "lab.a", 1)),
              HasSubstr("may not submit"));
  EXPECT_THAT(refusal(control.billing().set_rate(user("ann"), "lab.a.x", 1)),
              HasSubstr("'lab.a' pays"));
  EXPECT_THAT(refusal(control.billing().set_rate(user("ann"), "other", 1)),
              HasSubstr("has a budget"));
  EXPECT_THAT(refusal(control.billing().add_credit(user("boss"), "lab.a", 1)),
              HasSubstr("only the admin"));
  EXPECT_EQ(refusal(control.billing().add_credit(user("dean"), "lab.a", kMostMoney)), "accepted");
  EXPECT_THAT(refusal(control.billing().add_credit(user("dean"), "lab.a", 1)),
              HasSubstr("the limit"));
}

TEST(Market, WhySaysOutbidOrOutOfCreditOnlyWhenItIsSo) {
  Bazaar cluster(two_bidders("", "{ path = 'broke' }"));
  const JobId rich = cluster.submit({.count = 9, .millicores = 1000, .queue = "b"});
  const JobId modest = cluster.submit({.millicores = 1000, .queue = "a"});
  const JobId broke = cluster.submit({.millicores = 1000, .queue = "broke"});
  EXPECT_THAT(cluster.why(rich), Not(HasSubstr("bid")));
  EXPECT_THAT(cluster.why(modest),
              StartsWith("queue 'a' is outbid: it bids 10, queue 'b' bids 30"));
  EXPECT_THAT(cluster.why(broke), StartsWith("queue 'broke' is out of credit"));
  EXPECT_THAT(cluster.why(broke), HasSubstr("heddle budget add broke"));
}

// Three small numbers: what happens, and two that say to what.
using Trade = std::array<int, 3>;

ClusterSpec random_market(int seed) {
  return two_bidders(
      compose("charge = '{}'\nallowance = {}\nallowance_every = '50s'",
              name_of(static_cast<ChargeMode>(seed % 3)), seed % 2 == 0 ? "0" : "7e11"),
      seed % 5 < 2 ? "" : "{ path = 'c', budget = 0.000777 }, { path = 'c.x' }");
}

void trade(Bazaar& cluster, const Trade& move) {
  constexpr auto kAmounts =
      std::to_array<Money>({0, 1, 999, 333'333, 7 * kOneCredit, 5000 * kOneCredit, kMostMoney});
  const auto [kind, first, second] = move;
  const char* const queue = first % 2 == 0 ? "a" : "b";
  const Money amount = kAmounts.at(static_cast<std::size_t>(second) % kAmounts.size());
  if (kind == 0) {
    const JobId job = cluster.submit({.millicores = 500 * (1 + (second % 8)), .queue = queue});
    cluster.cpu[job] = std::chrono::seconds(second);
  } else if (kind == 1 && !cluster.on_nodes.empty()) {
    cluster.end(cluster.on_nodes.begin()->first.job);
  } else if (kind == 2) {
    must(cluster.control->billing().set_rate(
        cluster.admin, queue, first % 5 == 0 ? std::nullopt : std::optional(amount)));
  } else if (kind == 3) {
    std::ignore = cluster.control->billing().add_credit(cluster.admin, queue, amount);
  } else if (kind == 4) {
    cluster.control->billing().tick(cluster.now + 20s);  // It is lost in the crash.
    cluster.restart();
  } else if (kind == 5) {
    must(cluster.reload(random_market(first)));
  } else {
    cluster.tick_after(first == 0 ? 25h : std::chrono::seconds(first));
  }
  cluster.advance(std::chrono::milliseconds(37 * second));
}

void check_money(Bazaar& cluster) {
  const Market& market = cluster.control->view().market();
  const MarketRecord stored = must(cluster.store().load()).market;
  RC_ASSERT(stored.balances == market.record().balances);
  MoneyAudit audit;
  for (std::uint32_t id = 0; id < stored.accounts.size(); ++id) {
    for (const LedgerEntry& entry : must(cluster.store().ledger_of(AccountId{id}))) {
      audit.add(entry.kind, entry.amount);
      RC_ASSERT(entry.balance >= 0);
    }
  }
  RC_ASSERT(refusal(audit.check(stored.balances)) == "accepted");

  std::int64_t shares = 0;
  bool anyone_bids = false;
  for (const AccountView& account : market.view().accounts) {
    shares += account.share;
    anyone_bids = anyone_bids || account.bid > 0;
    RC_ASSERT(account.bid <= account.balance);
  }
  RC_ASSERT(shares == (anyone_bids ? kWholeShare : 0));
}

TEST(MarketProperty, MoneyIsConservedAndSharesAreWhole) {
  EXPECT_TRUE(rc::check([] {
    const auto small = [](int end) { return rc::gen::resize(100, rc::gen::inRange(0, end)); };
    Bazaar cluster(random_market(*small(30)));
    const auto moves = *rc::gen::scale(
        0.4, rc::gen::container<std::vector<Trade>>(rc::gen::container<Trade>(small(30))));
    for (Trade move : moves) {
      move[0] %= 10;
      trade(cluster, move);
      check_money(cluster);
    }
  }));
}

TEST(MarketProperty, EachShareIsWithinAMillionthOfItsBidsPart) {
  EXPECT_TRUE(rc::check([] {
    const auto bids =
        *rc::gen::container<std::vector<Money>>(rc::gen::inRange<Money>(0, kMostMoney));
    const MoneySum total = std::accumulate(bids.begin(), bids.end(), MoneySum{0});
    const std::vector<std::int64_t> shares = apportion(bids);
    RC_ASSERT(std::reduce(shares.begin(), shares.end()) == (total > 0 ? kWholeShare : 0));
    for (std::size_t i = 0; i < bids.size() && total > 0; ++i) {
      const auto over =
          static_cast<std::int64_t>(shares[i] - (MoneySum{bids[i]} * kWholeShare / total));
      RC_ASSERT(over == 0 || (over == 1 && bids[i] > 0));
    }
  }));
}

TEST(MoneyAudit, NoticesAMillionthThatComesFromNowhere) {
  MoneyAudit audit;
  audit.add(PostingKind::kOpening, 10);
  audit.add(PostingKind::kCharge, -3);
  EXPECT_EQ(refusal(audit.check({7})), "accepted");
  EXPECT_THAT(refusal(audit.check({8})), HasSubstr("is not balances"));
  EXPECT_THAT(refusal(audit.check({8, -1})), HasSubstr("a balance is -0.000001"));
}

}  // namespace
}  // namespace heddle::testing

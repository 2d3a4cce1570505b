// Accounts and the ledger in SQLite.

#include "store/sqlite/sqlite.h"
#include "store/sqlite/sqlite_store.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

class MarketStore : public ::testing::Test {
 protected:
  static constexpr AccountId kFirst{0};
  static constexpr AccountId kLast{2999};  // On the third page.

  void open_accounts() {
    MarketWrites writes;
    for (std::uint32_t id = 0; id <= raw(kLast); ++id) {
      writes.accounts[AccountId{id}] = {.queue = compose("q{}", id)};
    }
    commit(writes);
    post(0h, PostingKind::kOpening, 100);
  }

  void post(Duration at, PostingKind kind, Money amount) {
    commit({.postings = {
                {.at = Time(at), .kind = kind, .amounts = {{kFirst, amount}, {kLast, amount}}}}});
  }

  void commit(const MarketWrites& writes) {
    must(store->commit({.market = writes}));
    expected.apply(writes);
    const MarketRecord loaded = must(store->load()).market;
    EXPECT_EQ(loaded.balances, expected.balances);
    EXPECT_EQ(loaded.allowance_at, expected.allowance_at);
  }

  // Each entry as "2 charge -5 95": its hour, its kind, its amount and the balance.
  std::vector<std::string> ledger(AccountId id) const {
    std::vector<std::string> lines;
    for (const LedgerEntry& entry : must(store->ledger_of(id))) {
      lines.push_back(compose("{} {} {} {}", entry.at.time_since_epoch() / 1h, name_of(entry.kind),
                              entry.amount, entry.balance));
    }
    return lines;
  }

  Scratch scratch;
  std::unique_ptr<Store> store = must(open_sqlite_store(scratch / "state.db"));
  MarketRecord expected;
};

TEST_F(MarketStore, KeepsTermsAndTheAllowancesPeriod) {
  commit({.accounts = {{kFirst, {.queue = "a", .rate = 0}}}, .allowance_at = Time(1h)});
  EXPECT_EQ(must(store->load()).market.accounts.at(0).rate, 0);
  commit({.accounts = {{kFirst, {.queue = "a", .file_rate = 7}}},
          .allowance_at = std::optional<Time>()});
  const AccountTerms terms = must(store->load()).market.accounts.at(0);
  EXPECT_EQ(terms.queue, "a");
  EXPECT_EQ(terms.rate, std::nullopt);
  EXPECT_EQ(terms.file_rate, 7);
}

TEST_F(MarketStore, OldChargesAreSummedByDayAfterTheCreditThatPaidForThem) {
  open_accounts();
  post(1h, PostingKind::kCharge, -90);
  post(2h, PostingKind::kCredit, 100);
  for (const Duration at : {3h, 25h, 26h, 27h, 28h}) post(at, PostingKind::kCharge, -20);
  EXPECT_EQ(ledger(kLast).size(), 8);
  commit({.sum_before = Time(27h)});
  EXPECT_THAT(ledger(kLast),
              ElementsAre("0 opening 100 100", "2 credit 100 200", "3 day_of_charges -110 90",
                          "26 day_of_charges -40 50", "27 charge -20 30", "28 charge -20 10"));
  EXPECT_EQ(ledger(kFirst), ledger(kLast));
  EXPECT_THAT(ledger(AccountId{1}), IsEmpty());
}

TEST_F(MarketStore, ADaysSumCannotOverflow) {
  open_accounts();
  post(0h, PostingKind::kCharge, -100);
  for (int i = 0; i < 12; ++i) {
    post(1h, PostingKind::kCredit, kMostMoney);
    post(1h, PostingKind::kCharge, -kMostMoney);
    commit({.sum_before = Time(48h)});
  }
  for (const LedgerEntry& entry : must(store->ledger_of(kLast))) EXPECT_GE(entry.balance, 0);
  EXPECT_EQ(must(store->ledger_of(kLast)).back().balance, 0);
}

TEST_F(MarketStore, DamagedAmountsAreReported) {
  open_accounts();
  must(must(Sqlite::open(scratch / "state.db")).run_script("UPDATE balances SET amounts = '1,?'"));
  EXPECT_THAT(refusal(store->load()), HasSubstr("damaged ('?' is no amount of money)"));
}

}  // namespace heddle::testing

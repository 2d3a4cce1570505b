// Dropping old values from a real etcd.

#include "store/etcd/compactor.h"

#include "base/units.h"
#include "support/unit/etcd_fixture.h"

namespace heddle::testing {

class CompactorTest : public EtcdFixture {
 protected:
  // Returns the revision that it made.
  std::int64_t put(const std::string& key) {
    etcd::pb::Transaction transaction;
    transaction.add_then()->mutable_put()->set_key(key);
    return must(client->transact(transaction)).header().revision();
  }

  bool still_has(std::int64_t revision) {
    etcd::pb::Range then = etcd::range_of("any");
    then.set_revision(revision);
    return client->read(then).has_value();
  }

  static std::string problem_after(etcd::Compactor& compactor, std::int64_t revision) {
    compactor.release(revision);
    compactor.catch_up();
    return describe(compactor.problem().value_or(Error{.cause = "none"}));
  }
};

TEST_F(CompactorTest, LeaderLeavesTheHistoryOfASharedEtcd) {
  const std::int64_t theirs = put("/registry/pods/a");
  const Term term = lead();
  for (int count = 0; count < 30; ++count) {
    must(term.store->commit({.entries = {{"one", noise(700 * kKiB)}}}));
  }
  EXPECT_TRUE(still_has(theirs));
  EXPECT_THAT(term.store->warning().value().cause, HasSubstr("outside this cluster's prefix"));
}

TEST_F(CompactorTest, AnyKeyOutsideThePrefixHoldsItBackUnlessItIsToldToCompact) {
  etcd::Compactor compactor(*client);
  std::int64_t first = put(client->key("own"));
  EXPECT_EQ(problem_after(compactor, put(client->key("own"))), "none");
  EXPECT_FALSE(still_has(first));

  for (const std::string& key : {std::string("/a"), settings.prefix + "2/head"}) {
    first = put(key);
    EXPECT_THAT(problem_after(compactor, put(key)), HasSubstr("--auto-compaction-retention"));
    EXPECT_TRUE(still_has(first));
    etcd::pb::Transaction removal;
    *removal.add_then()->mutable_remove() = etcd::range_of(key);
    must(client->transact(removal));
  }

  settings.compact = true;
  const auto told = must(etcd::Client::open(settings));
  etcd::Compactor regardless(*told);
  EXPECT_EQ(problem_after(regardless, put("/a")), "none");
  EXPECT_FALSE(still_has(first));
}

TEST_F(CompactorTest, RefusalIsAProblemUntilACompactionWorks) {
  etcd::Compactor compactor(*client);
  const std::int64_t now = put(client->key("own"));
  EXPECT_THAT(problem_after(compactor, now + 1000), HasSubstr("future revision"));
  EXPECT_EQ(problem_after(compactor, now), "none");
  EXPECT_EQ(problem_after(compactor, now - 1), "none") << "another may have gone further";
}

}  // namespace heddle::testing

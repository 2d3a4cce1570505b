#include "support/unit/etcd_fixture.h"

namespace heddle::testing {

using EtcdScrubbing = EtcdFixture;

TEST_F(EtcdScrubbing, EndedJobsEnvironmentLeavesTheLogOfAnIdleCluster) {
  const auto log_has = [&](const std::string& text) {
    const etcd::pb::Head head = must(etcd::read_head(*client)).head;
    return join(must(etcd::read_pieces(*client, head.first(), head.end())), "").find(text) !=
           std::string::npos;
  };
  Term term = lead();
  must(term.store->commit(job_with_attempts(1)));
  must(term.store->commit({.statuses = {{JobId{1}, {.state = State::kFailed, .ended = Time()}}}}));
  EXPECT_TRUE(log_has("LATIN"));
  EXPECT_TRUE(eventually([&] { return must(term.store->scrub()); }));
  EXPECT_FALSE(log_has("LATIN"));

  const std::string before = contents_of(*term.store);
  term.store.reset();
  term.election.reset();
  EXPECT_EQ(contents_of(*lead().store), before);
}

}  // namespace heddle::testing

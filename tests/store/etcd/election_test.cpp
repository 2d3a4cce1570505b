// The election, and what fences a leader's writes, against real etcd.

#include <future>

#include "support/run_until.h"
#include "support/unit/etcd_fixture.h"

namespace heddle::testing {

class ElectionTest : public EtcdFixture {};

TEST_F(ElectionTest, CandidatesLeadInTheOrderOfTheirComing) {
  auto first = must(Election::enter(settings, "first"));
  const auto second = must(Election::enter(settings, "second"));
  EXPECT_TRUE(first->view().leads);
  EXPECT_FALSE(second->view().leads);
  EXPECT_THAT(second->view().candidates, ElementsAre("first", "second"));
  EXPECT_THAT(refusal(second->proclaim("mine")), HasSubstr("does not lead"));
  EXPECT_THAT(refusal(second->open_store(scratch.path())), HasSubstr("does not lead"));

  EventLoop loop;
  Election::View told;
  const Subscription watch = second->watch(loop, [&] { told = second->view(); });
  must(first->proclaim("hello"));
  EXPECT_TRUE(run_until(loop, [&] { return told.proclaimed == "hello"; }));
  first.reset();
  EXPECT_TRUE(run_until(loop, [&] { return told.leads; }));
  EXPECT_THAT(told.candidates, ElementsAre("second"));
  EXPECT_FALSE(told.proclaimed);
}

TEST_F(ElectionTest, DeposedLeaderCannotWriteThoughItHasNotNoticed) {
  const Term old = lead();
  must(old.store->commit(job_with_attempts(1)));
  remove_key(keys_in("election/").begin()->first);
  EXPECT_THAT(refusal(old.store->commit(job_with_attempts(2))),
              HasSubstr("no longer leads, so nothing was changed"));
  EXPECT_FALSE(old.store->is_held());
  EXPECT_TRUE(old.election->view().lost);
  EXPECT_EQ(must(old.store->last_job()), JobId{1});
  EXPECT_EQ(must(lead().store->last_job()), JobId{1});
}

TEST_F(ElectionTest, WriteThatGetsNoAnswerEndsTheTerm) {
  settings.lease = 3s;
  const Term term = lead();
  server.process().signal(SIGSTOP);
  EXPECT_THAT(refusal(term.store->commit(job_with_attempts(1))),
              HasSubstr("may or may not have been made"));
  EXPECT_FALSE(term.store->is_held());
  server.process().signal(SIGCONT);

  const Term next = lead();
  EXPECT_TRUE(next.store->commit(job_with_attempts(2)));
  EXPECT_FALSE(term.store->is_held());
  EXPECT_THAT(refusal(term.store->commit(job_with_attempts(3))), HasSubstr("nothing was changed"));
}

TEST_F(ElectionTest, WriteThatIsAnsweredLateIsMadeOnce) {
  const Term term = lead();
  const std::int64_t writes = must(etcd::read_head(*client)).head.writes();
  server.process().signal(SIGSTOP);
  auto committed = std::async([&] { return term.store->commit(job_with_attempts(1)); });
  // Long enough for the first try to be given up.
  ASSERT_EQ(committed.wait_for((settings.lease / 3) + 1s), std::future_status::timeout);
  server.process().signal(SIGCONT);
  EXPECT_EQ(refusal(committed.get()), "accepted");
  EXPECT_EQ(must(etcd::read_head(*client)).head.writes(), writes + 1);
}

TEST_F(ElectionTest, TermOutlastsAShortRestartOfEtcd) {
  std::optional<Term> term = lead();
  must(term->store->commit(job_with_attempts(1)));
  server.stop();
  EXPECT_EQ(Election::enter(settings, "").error().code, ErrorCode::kUnavailable);
  auto committed = std::async([&] { return term->store->commit(job_with_attempts(2)); });
  server.start();
  EXPECT_EQ(refusal(committed.get()), "accepted");
  const std::string before = contents_of(*term->store);
  term.reset();
  EXPECT_EQ(contents_of(*lead().store), before);
}

TEST_F(ElectionTest, LeaderWhoseLoopHangsGivesWay) {
  settings.lease = 2s;
  const auto hung = must(Election::enter(settings, "hung"));
  EventLoop never_run;
  const Subscription watch = hung->watch(never_run, [] {});
  const auto next = must(Election::enter(settings, "next"));
  ASSERT_TRUE(eventually([&] { return next->view().leads; }));
  EXPECT_THAT(hung->view().lost.value().cause, HasSubstr("has hung"));
}

class ElectionOnThreeMembers : public EtcdFixture {
 protected:
  ElectionOnThreeMembers() : EtcdFixture({.members = 3}) {}
};

TEST_F(ElectionOnThreeMembers, TermOutlastsTheLossOfEachInTurn) {
  std::optional<Term> term = lead();
  for (std::size_t member = 0; member < 3; ++member) {
    server.stop(member);
    EXPECT_EQ(refusal(term->store->commit(job_with_attempts(member + 1))), "accepted");
    server.start(member);
  }
  server.process(0).signal(SIGSTOP);
  EXPECT_EQ(refusal(term->store->commit(job_with_attempts(4))), "accepted");
  term.reset();
  EXPECT_EQ(must(lead().store->load()).jobs.size(), 4);
}

class ElectionOverTls : public EtcdFixture {
 protected:
  ElectionOverTls() : EtcdFixture({.tls = true}) {}
};

TEST_F(ElectionOverTls, EachSideChecksTheOther) {
  EXPECT_TRUE(lead().store->commit(job_with_attempts(1)));

  EtcdSettings nameless = settings;
  nameless.cert_file = nameless.key_file = "";
  EXPECT_FALSE(Election::enter(nameless, ""));
  const OpensslAuthority other;
  settings.ca_file = other.files / "ca.crt";
  EXPECT_THAT(refusal(Election::enter(settings, "")), HasSubstr("another authority's"));
  settings.ca_file = scratch.write("ca.crt", "nonsense");
  EXPECT_THAT(refusal(Election::enter(settings, "")),
              HasSubstr("ca.crt: it holds no key or certificate"));
}

}  // namespace heddle::testing

#include "manager/history/job_search.h"

#include "os/event_loop.h"
#include "store/sqlite/sqlite_store.h"
#include "support/run_until.h"
#include "support/scratch.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

class JobSearching : public ::testing::Test {
 protected:
  void add(std::uint64_t count, Job job = {}, State state = State::kSucceeded) {
    Batch batch;
    for (; count > 0; --count) {
      job.id = JobId{++last};
      batch.new_jobs.push_back(std::make_shared<const Job>(job));
      batch.statuses.push_back({job.id, {.state = state}});
    }
    must(store->commit(batch));
  }

  JobMatches find(JobFilter filter) {
    bool is_ready = false;
    const Subscription wait =
        search.when_ready([&](const Result<>& ready) { is_ready = ready.has_value(); });
    EXPECT_TRUE(run_until(loop, [&] { return is_ready; }));
    filter.limit = 3;
    return search.index().find(filter);
  }

  std::vector<std::uint64_t> ids(const JobFilter& filter) {
    std::vector<std::uint64_t> numbers;
    for (const JobId id : find(filter).page) numbers.push_back(raw(id));
    return numbers;
  }

  Scratch scratch;
  EventLoop loop;
  std::unique_ptr<Store> store = must(open_sqlite_store(scratch / "state.db"));
  JobSearch search{loop, *store};
  std::uint64_t last = 0;
};

TEST_F(JobSearching, TextFindsNamesUsersApplicationsAndIds) {
  add(1, {.owner = {.name = "Ann"}, .spec = {.name = "etl"}});
  add(1, {.owner = {.name = "bob"}, .spec = {.name = "plANNer"}});
  add(1, {.owner = {.name = "bob"},
          .spec = {.name = "pi", .master = MasterSpec{.external_id = "application_77_0001"}}});
  EXPECT_THAT(ids({.text = "ann"}), ::testing::ElementsAre(2, 1));
  EXPECT_THAT(ids({.text = "ann", .user = "bob"}), ::testing::ElementsAre(2));
  EXPECT_THAT(ids({.text = "1"}), ::testing::ElementsAre(3, 1));
  EXPECT_THAT(ids({.text = "piapp"}), ::testing::IsEmpty());
}

TEST_F(JobSearching, ANameMatchesWholeUnlessItHasStars) {
  for (const char* const name : {"fit", "Fit", "fit-a-1", "refit", "f?t"}) {
    add(1, {.spec = {.name = name}});
  }
  EXPECT_THAT(ids({.name = "fit"}), ::testing::ElementsAre(1));
  EXPECT_THAT(ids({.name = "fit*"}), ::testing::ElementsAre(3, 1));
  EXPECT_THAT(ids({.name = "*fit"}), ::testing::ElementsAre(4, 1));
  EXPECT_THAT(ids({.name = "f*-**-*1"}), ::testing::ElementsAre(3));
  EXPECT_THAT(ids({.name = "fi*it"}), ::testing::IsEmpty());
  EXPECT_THAT(ids({.name = "f?t"}), ::testing::ElementsAre(5));
}

TEST_F(JobSearching, PagesGoEitherWay) {
  add(9);
  EXPECT_THAT(ids({.after = JobId{4}, .oldest_first = true}), ::testing::ElementsAre(5, 6, 7));
  EXPECT_THAT(ids({.before = JobId{3}}), ::testing::ElementsAre(2, 1));
}

TEST_F(JobSearching, ReachCoversOwnJobsAndQueuesThatHaveGone) {
  for (const char* const queue : {"lab", "home.ann", "homes", "other"}) {
    add(1, {.owner = {.uid = 1}, .spec = {.queue = queue}});
  }
  add(1, {.owner = {.uid = 2}, .spec = {.queue = "other"}});
  const JobQuery reach{.owner_uid = 2, .or_in_queues = {"lab"}, .or_beneath = {"home."}};
  EXPECT_THAT(ids({.reach = reach}), ::testing::ElementsAre(5, 2, 1));
  EXPECT_EQ(find({.text = "4", .reach = reach}).total, 0);
}

TEST_F(JobSearching, CommitsComeBetweenTheStepsOfTheLoadAndNoneIsMissed) {
  add(1000, {}, State::kRunning);
  bool is_ready = false;
  const Subscription wait = search.when_ready([&](const Result<>& /*ready*/) { is_ready = true; });
  const Subscription meanwhile = loop.after({}, [&] {
    EXPECT_FALSE(is_ready);
    const JobStatus failed{.state = State::kFailed};
    must(store->commit(
        {.statuses = {{JobId{1}, failed}, {JobId{2}, failed}, {JobId{1000}, failed}}}));
    must(store->commit({.expired_jobs = {JobId{2}}}));
    add(1, {}, State::kFailed);
  });
  EXPECT_THAT(ids({.states = {State::kFailed}}), ::testing::ElementsAre(1001, 1000, 1));
  EXPECT_EQ(find({}).total, 1000);
}

TEST_F(JobSearching, ExpiredJobsGoAndRefusedCommitsLeaveNoTrace) {
  add(20);
  for (std::uint64_t id = 1; id < 20; ++id) {
    EXPECT_EQ(find({}).total, static_cast<std::int64_t>(21 - id));
    must(store->commit({.expired_jobs = {JobId{id}}}));
  }
  EXPECT_FALSE(store->commit({.new_jobs = {std::make_shared<const Job>(Job{.id = JobId{20}})}}));
  EXPECT_THAT(ids({}), ::testing::ElementsAre(20));
}

}  // namespace heddle::testing

#include "os/files.h"
#include "store/sqlite/sqlite.h"
#include "store/sqlite/sqlite_store.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

class StoreTest : public ::testing::Test {
 protected:
  static Batch new_job(std::uint64_t number, std::uint32_t uid = 0, State state = State::kPending) {
    Job job{.id = JobId{number}, .owner = {.uid = uid}, .spec = job_of({})};
    job.spec.env = {{"LATIN", "caf\xe9"}};
    return {.new_jobs = {std::make_shared<const Job>(job)},
            .statuses = {{job.id, {.state = state, .groups = {{.count = 1}}}}}};
  }

  void run_sql(const std::string& script) const {
    must(must(Sqlite::open(path)).run_script(script));
  }

  void expect_refused_and_untouched(const std::string& message) const {
    const std::string before = must(read_file(path));
    EXPECT_THAT(refusal(open_sqlite_store(path)), StartsWith(path + ": " + message));
    EXPECT_EQ(must(read_file(path)), before);
  }

  Scratch scratch;
  std::string path = scratch / "state.db";
};

TEST_F(StoreTest, ListsByOwnerAndStateInPages) {
  const auto store = must(open_sqlite_store(path));
  must(store->commit(new_job(1, 7, State::kFailed)));
  must(store->commit(new_job(2, 8)));
  must(store->commit(new_job(3, 7)));
  const auto ids = [&](const JobQuery& query) {
    std::vector<std::uint64_t> found;
    for (const JobRecord& record : must(store->list_jobs(query))) {
      found.push_back(raw(record.job->id));
    }
    return found;
  };
  EXPECT_THAT(ids({.limit = 9}), ElementsAre(2, 3));
  EXPECT_THAT(ids({.unfinished_only = false, .owner_uid = 7, .limit = 9}), ElementsAre(1, 3));
  EXPECT_THAT(ids({.unfinished_only = false, .after = JobId{1}, .limit = 1}), ElementsAre(2));
  EXPECT_THAT(must(store->environment_of(JobId{2})), ElementsAre(Pair("LATIN", "caf\xe9")));
  EXPECT_THAT(must(store->environment_of(JobId{1})), IsEmpty()) << "it has ended";
}

TEST_F(StoreTest, GivesTheLatestFinishedJobsInTheOrderOfTheirEnds) {
  const auto store = must(open_sqlite_store(path));
  for (const std::uint64_t number : {1U, 2U, 3U}) {
    Batch batch = new_job(number, 0, State::kSucceeded);
    batch.statuses[0].second.ended = Time(Duration(100 - number));
    must(store->commit(batch));
  }
  must(store->commit(new_job(4)));
  const std::vector<JobRecord> found = must(store->latest_finished(2));
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].job->id, JobId{3});
  EXPECT_EQ(found[1].job->id, JobId{2});
}

TEST_F(StoreTest, BatchThatFailsLeavesNoPart) {
  const auto store = must(open_sqlite_store(path));
  must(store->commit(new_job(1)));
  Batch clash = new_job(2);
  clash.new_jobs.push_back(new_job(1).new_jobs[0]);
  EXPECT_FALSE(store->commit(clash));
  EXPECT_EQ(must(store->load()).last_job, JobId{1});
  EXPECT_TRUE(store->commit(new_job(2)));
}

TEST_F(StoreTest, TornLastWriteLosesNothingThatCameBefore) {
  const auto store = must(open_sqlite_store(path));
  must(store->commit(new_job(1)));
  must(store->commit(new_job(2)));
  const std::string log = must(read_file(path + "-wal"));
  scratch.write("crashed.db", must(read_file(path)));
  scratch.write("crashed.db-wal", log.substr(0, log.size() - 100));
  EXPECT_EQ(must(must(open_sqlite_store(scratch / "crashed.db"))->load()).last_job, JobId{1});
}

TEST_F(StoreTest, DamagedFileIsRefused) {
  must(must(open_sqlite_store(path))->commit(new_job(1)));
  std::string bytes = must(read_file(path));
  scratch.write("state.db", bytes.replace(4096, 4096, 4096, '\xff'));
  expect_refused_and_untouched("the store is damaged");
}

TEST_F(StoreTest, NewerVersionIsRefused) {
  must(open_sqlite_store(path));
  run_sql("PRAGMA user_version = 99");
  expect_refused_and_untouched("the store has version 99");
}

TEST_F(StoreTest, VersionFromBeforeTheFirstReleaseIsRefused) {
  must(open_sqlite_store(path));
  for (const int version : {1, 6}) {
    run_sql(compose("PRAGMA user_version = {}", version));
    expect_refused_and_untouched(
        compose("the store has version {}, but this heddle reads only 7 and later; run the heddle "
                "of commit 12e2f4b",
                version));
  }
}

TEST_F(StoreTest, AnotherProgramsDatabaseIsRefused) {
  run_sql("CREATE TABLE recipes (name)");
  expect_refused_and_untouched("the store is damaged (it is another program's database)");
}

TEST_F(StoreTest, KeepsTheLatestLossesOfEachQueue) {
  {
    const auto store = must(open_sqlite_store(path));
    must(store->commit({.losses = {{"a", {.preemptions = 1}}, {"b", {.preemptions = 5}}}}));
    must(store->commit({.losses = {{"a", {.preemptions = 2, .work_core_s = 1.5}}}}));
  }
  const Snapshot snapshot = must(must(open_sqlite_store(path))->load());
  EXPECT_EQ(snapshot.losses.at("a").preemptions, 2);
  EXPECT_EQ(snapshot.losses.at("a").work_core_s, 1.5);
  EXPECT_EQ(snapshot.losses.at("b").preemptions, 5);
}

}  // namespace heddle::testing

// The store in real etcd, and moving it there and back.

#include <sys/stat.h>

#include <atomic>
#include <future>
#include <random>

#include "base/units.h"
#include "os/files.h"
#include "store/etcd/transfer.h"
#include "store/etcd/working_copy.h"
#include "store/sqlite/schema.h"
#include "store/sqlite/sqlite_store.h"
#include "support/unit/etcd_fixture.h"

namespace heddle::testing {
namespace {

// Some of these fail, by naming a job twice.
Batch random_batch(std::mt19937& random, std::uint64_t& last_job) {
  const auto below = [&](std::uint64_t limit) { return random() % limit; };
  if (last_job == 0 || below(20) != 0) ++last_job;
  Batch batch = job_with_attempts(last_job, below(8));
  const JobId earlier{1 + below(last_job)};
  if (below(2) == 0) {
    batch.statuses[0].second = {.state = State::kFailed, .ended = Time(Duration(below(99)))};
  }
  if (below(2) == 0) batch.expired_jobs = {earlier};
  const std::string name = compose("n{}", below(6));
  batch.entries[name] =
      below(3) == 0 ? std::nullopt : std::optional(noise(below(3) * below(20'000)));
  batch.nodes[name] =
      below(3) == 0 ? std::nullopt : std::optional(NodeRecord{.spec = {.name = name}});
  batch.losses[name] = {.work_core_s = static_cast<double>(below(99)) / 7};
  const Time at(std::chrono::hours(static_cast<std::int64_t>(last_job)));
  batch.market = {
      .accounts = {{AccountId{0}, {.queue = name}}},
      .postings = {{.at = at, .amounts = {{AccountId{0}, -1 - static_cast<Money>(below(9))}}}},
      .sum_before = at - 50h};
  return batch;
}

}  // namespace

class EtcdStoreTest : public EtcdFixture {
 protected:
  // Returns its contents.
  [[nodiscard]] std::string make_file() const {
    const auto store = must(open_sqlite_store(path));
    must(store->commit(job_with_attempts(1, 3)));
    must(store->commit({.entries = {{"large", noise(3 * kMiB)}}}));
    return contents_of(*store);
  }

  std::string path = scratch / "state.db";
};

TEST_F(EtcdStoreTest, HoldsWhatSqliteHoldsThroughChangesOfLeader) {
  const auto reference = must(open_sqlite_store(path));
  std::mt19937 random(7);
  std::uint64_t last_job = 0;
  std::optional<Term> term = lead();
  for (int round = 0; round < 8; ++round) {
    auto next = must(Election::enter(settings, "next"));
    if (round % 2 == 0) next->keep_warm(scratch.path());
    for (int count = 0; count < 60; ++count) {
      const Batch batch = random_batch(random, last_job);
      ASSERT_EQ(term->store->commit(batch).has_value(), reference->commit(batch).has_value());
      ASSERT_EQ(must(term->store->drop_expired_attempts(3)),
                must(reference->drop_expired_attempts(3)));
    }
    term.reset();
    term = take_over(std::move(next));
    ASSERT_TRUE(contents_of(*term->store) == contents_of(*reference)) << "round " << round;
  }
  EXPECT_THAT(list_folder(scratch.path()), ::testing::Each(StartsWith("state.db")));
}

TEST_F(EtcdStoreTest, TakesBatchesFarBeyondEtcdsLimits) {
  Batch batch = job_with_attempts(1, 100'000);
  Job large{.id = JobId{2}};
  large.spec.env["NOISE"] = noise(8 * kMiB);
  batch.new_jobs.push_back(std::make_shared<const Job>(large));
  must(lead().store->commit(batch));

  const Term next = lead();
  EXPECT_TRUE(must(next.store->environment_of(large.id)) == large.spec.env);
  EXPECT_EQ(must(next.store->load()).attempts.size(), 100'000);
}

TEST_F(EtcdStoreTest, BatchThatWasNeverSealedIsDropped) {
  must(lead().store->commit(job_with_attempts(1)));
  const auto before = keys_in("log/");
  {
    const auto crashing = lead_by_hand();
    must(etcd::LogWriter(*crashing, must(etcd::read_head(*client))).add(noise(4 * kMiB)));
  }
  EXPECT_EQ(keys_in("log/").size(), before.size() + 3);
  EXPECT_EQ(must(lead().store->load()).jobs.size(), 1);
  EXPECT_TRUE(keys_in("log/") == before);
}

TEST_F(EtcdStoreTest, BatchThatWasSealedCountsThoughItsWriterNeverCommittedItsCopy) {
  must(lead().store->commit(job_with_attempts(1)));
  {
    const auto crashing = lead_by_hand();
    etcd::WorkingCopy copy(*client, scratch.path());
    must(copy.catch_up([] { return true; }));
    must(copy.rows().record_changes());
    must(copy.database()->run_script(
        "BEGIN; INSERT INTO entries VALUES ('a', hex(randomblob(2000000)));"
        "UPDATE entries SET name = 'b'"));
    etcd::LogWriter log(*crashing, copy.stored());
    must(log.add(copy.rows().take_changes()));
    must(log.seal(log.head()));
  }
  EXPECT_THAT(must(lead().store->entries("")),
              ElementsAre(Pair("b", ::testing::SizeIs(4'000'000))));
}

TEST_F(EtcdStoreTest, StoreFromBeforeTheFirstReleaseIsRefusedAndLeftAlone) {
  must(lead().store->commit(job_with_attempts(1)));
  etcd::pb::Head head = must(etcd::read_head(*client)).head;
  head.set_schema(kOldestSchema - 1);
  put_key("head", head.SerializeAsString());
  const auto before = keys_in("");
  const auto cause_and_remedy = ::testing::AllOf(HasSubstr("the store has version 6"),
                                                 HasSubstr("run the heddle of commit 12e2f4b"));
  EXPECT_THAT(refusal(Election::enter(settings, "")), cause_and_remedy);
  EXPECT_THAT(refusal(back_up_etcd(settings, scratch / "backup.db")), cause_and_remedy);
  EXPECT_EQ(keys_in(""), before);
}

TEST_F(EtcdStoreTest, NewerStoreIsRefused) {
  must(lead().store->commit(job_with_attempts(1)));
  const auto entered = must(Election::enter(settings, ""));
  etcd::pb::Head head = must(etcd::read_head(*client)).head;
  head.set_schema(99);
  put_key("head", head.SerializeAsString());
  EXPECT_THAT(refusal(Election::enter(settings, "")), HasSubstr("the store has version 99"));
  EXPECT_THAT(refusal(entered->open_store(scratch.path())), HasSubstr("the store has version 99"));
}

TEST_F(EtcdStoreTest, DamagedStoreIsRefusedAndLeftAlone) {
  must(lead().store->commit(job_with_attempts(1)));
  const auto expect_refused = [&](const std::string& how) {
    const auto before = keys_in("");
    EXPECT_THAT(refusal(must(Election::enter(settings, ""))->open_store(scratch.path())),
                HasSubstr(how));
    EXPECT_EQ(keys_in(""), before);
  };
  auto [name, piece] = *keys_in("log/").rbegin();
  piece[piece.size() / 2] ^= 1;
  put_key(name, piece);
  expect_refused("cannot be unpacked");
  remove_key(name);
  expect_refused("of its log is missing");
}

TEST_F(EtcdStoreTest, MoveTakesAllAndRetiresTheFile) {
  const std::string expected = make_file();
  EXPECT_THAT(refusal(check_moved(path)), HasSubstr("heddle store move"));
  must(move_store(path, settings));
  EXPECT_TRUE(check_moved(path));
  EXPECT_THAT(refusal(open_sqlite_store(path)), HasSubstr("has moved to etcd prefix /heddle"));
  const Term term = lead();
  EXPECT_TRUE(contents_of(*term.store) == expected);

  must(term.store->commit(job_with_attempts(2)));
  must(move_store(path, settings));
  must(back_up_etcd(settings, scratch / "later.db"));
  EXPECT_EQ(must(must(open_sqlite_store(scratch / "later.db"))->last_job()), JobId{2});
  EXPECT_THAT(refusal(move_store(scratch / "later.db", settings)),
              HasSubstr("holds a store already"));
  settings.prefix = "/other";
  EXPECT_THAT(refusal(move_store(path, settings)), HasSubstr("has moved"));

  EXPECT_EQ(must(back_up_file(path, scratch / "earlier.db")), "etcd prefix /heddle");
  EXPECT_TRUE(contents_of(*must(open_sqlite_store(scratch / "earlier.db"))) == expected);
}

TEST_F(EtcdStoreTest, InterruptedMoveCanBeRepeated) {
  const std::string expected = make_file();
  for (const bool was_marked : {false, true}) {
    settings.prefix = was_marked ? "/marked" : "/unmarked";
    client = must(etcd::Client::open(settings));
    const std::string file = scratch / (settings.prefix.substr(1) + ".db");
    must(back_up_file(path, file));
    {
      const auto mover = lead_by_hand();
      etcd::LogWriter log(*mover, {});
      etcd::pb::Head head;
      head.set_id("this move");
      head.set_is_moving(true);
      must(log.seal(head));
      must(log.add(noise(6 * kMiB)));
      Sqlite database = must(Sqlite::open(file));
      if (was_marked) must(put_move_mark(database, {.id = head.id(), .place = "etcd"}));
    }
    EXPECT_THAT(refusal(Election::enter(settings, "")), HasSubstr("has not finished"));
    must(move_store(file, settings));
    EXPECT_TRUE(contents_of(*lead().store) == expected);
  }
}

TEST_F(EtcdStoreTest, BackupOfEitherStoreIsOfOneMomentThoughItIsInUse) {
  EXPECT_THAT(refusal(back_up_etcd(settings, scratch / "none.db")), HasSubstr("there is no store"));
  EXPECT_THAT(refusal(back_up_file(path, scratch / "none.db")), HasSubstr("there is no store"));
  const Term term = lead();
  const auto file = must(open_sqlite_store(path));
  std::atomic<std::uint64_t> count = 0;
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      Batch batch = job_with_attempts(count + 1, 2);
      batch.entries = {{"count", std::to_string(count + 1)}, {"filling", noise(20'000)}};
      must(term.store->commit(batch));
      must(file->commit(batch));
      ++count;
    }
  });
  for (std::uint64_t round = 1; round <= 6; ++round) {
    ASSERT_TRUE(eventually([&] { return count >= round * 10; }));
    const std::string target = scratch / compose("{}.db", round);
    EXPECT_EQ(round % 2 == 0 ? refusal(back_up_etcd(settings, target))
                             : refusal(back_up_file(path, target)),
              "accepted");
    struct stat facts{};
    ::stat(target.c_str(), &facts);
    EXPECT_EQ(facts.st_mode & 0777, 0600);
    const auto backup = must(open_sqlite_store(target));
    const Snapshot snapshot = must(backup->load());
    EXPECT_GE(snapshot.jobs.size(), round * 10);
    EXPECT_EQ(snapshot.attempts.size(), 2 * snapshot.jobs.size());
    EXPECT_EQ(must(backup->entries("count")).at("count"), std::to_string(snapshot.jobs.size()));
  }
  EXPECT_THAT(refusal(back_up_etcd(settings, path)), HasSubstr("the file exists"));
}

class SmallEtcdTest : public EtcdFixture {
 protected:
  SmallEtcdTest() : EtcdFixture({.flags = {compose("--quota-backend-bytes={}", 32 * kMiB)}}) {}
};

TEST_F(SmallEtcdTest, SmallStoreStaysWithinTheQuotaHoweverMuchIsWritten) {
  const Term term = lead();
  for (int count = 0; count < 400; ++count) {
    must(term.store->commit({.entries = {{"one", noise(100 * kKiB)}}}));
  }
  EXPECT_LE(keys_in("log/").size(), 2);
}

TEST_F(SmallEtcdTest, FullEtcdRefusesABatchWhole) {
  const Term term = lead();
  Result<> committed;
  std::size_t count = 0;
  for (; committed; ++count) {
    committed = term.store->commit({.entries = {{std::to_string(count), noise(700 * kKiB)}}});
  }
  EXPECT_EQ(committed.error().code, ErrorCode::kNoSpace) << refusal(committed);
  EXPECT_THAT(refusal(committed), HasSubstr("alarm disarm"));
  EXPECT_TRUE(term.store->is_held());
  must(back_up_etcd(settings, scratch / "full.db"));
  EXPECT_EQ(must(must(open_sqlite_store(scratch / "full.db"))->entries("")).size(), count - 1);
  EXPECT_EQ(must(term.store->entries("")).size(), count - 1);
}

}  // namespace heddle::testing

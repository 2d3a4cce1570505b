// What the stores cost with 100,000 live tasks: to write them, to open and load, and to commit.

#include <chrono>
#include <cstdio>
#include <thread>

#include "base/text.h"
#include "store/etcd/election.h"
#include "store/sqlite/sqlite_store.h"
#include "support/etcd.h"

namespace heddle::testing {
namespace {

constexpr std::uint64_t kLiveTasks = 100'000;
constexpr int kSmallCommits = 1000;

Batch live_tasks(std::uint64_t jobs) {
  Batch batch;
  for (std::uint64_t number = 1; number <= jobs; ++number) {
    const auto count = static_cast<std::int64_t>(kLiveTasks / jobs);
    Job job{.id = JobId{number}, .owner = {.name = "ann"}};
    job.spec.groups = {{.name = "main", .count = count, .command = {"python3", "train.py"}}};
    for (int variable = 0; variable < 20; ++variable) {
      job.spec.env[compose("VARIABLE_{}", variable)] = "/usr/local/share/something";
    }
    batch.statuses.push_back({job.id, {.state = State::kRunning, .groups = {{.count = count}}}});
    for (std::int64_t index = 0; index < count; ++index) {
      batch.attempts.push_back(
          {.id = {.job = job.id, .serial = static_cast<std::uint64_t>(index + 1)},
           .index = index,
           .node = compose("node-{}", batch.attempts.size() % 5000)});
    }
    batch.new_jobs.push_back(std::make_shared<const Job>(std::move(job)));
  }
  return batch;
}

void report_time(std::string_view what, const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const double seconds = to_seconds(std::chrono::steady_clock::now() - start);
  std::puts(compose("  {:<44}{:7.3f} s", what, seconds).c_str());
}

void report_load(std::string_view what, const std::function<Result<Snapshot>()>& load) {
  Snapshot snapshot;  // A manager keeps the jobs, so freeing them is not timed.
  report_time(what, [&] { snapshot = must(load()); });
  ensure(snapshot.attempts.size() == kLiveTasks, "every task is loaded");
}

void measure_writes(const std::string& name, Store& store, const Batch& batch) {
  report_time(name + ": write them in one batch", [&] { must(store.commit(batch)); });
  report_time(compose("{}: {} commits of one attempt", name, kSmallCommits), [&] {
    Attempt attempt = batch.attempts[0];
    for (int count = 0; count < kSmallCommits; ++count) {
      attempt.message = std::to_string(count);  // SQLite would skip a row that is unchanged.
      must(store.commit({.attempts = {attempt}}));
    }
  });
}

void measure_stores(std::uint64_t jobs) {
  std::puts(compose("{} tasks in {} jobs", kLiveTasks, jobs).c_str());
  const Batch batch = live_tasks(jobs);
  const Scratch scratch;
  const std::string path = scratch / "state.db";
  measure_writes("SQLite", *must(open_sqlite_store(path)), batch);
  report_load("SQLite: open and load", [&] { return must(open_sqlite_store(path))->load(); });

  const Etcd etcd;
  const auto enter = [&] { return must(Election::enter(etcd.settings(), "")); };
  measure_writes("etcd", *must(enter()->open_store(scratch.path())), batch);
  const auto start = std::chrono::steady_clock::now();
  report_load("etcd: open and load, cold",
              [&] { return must(enter()->open_store(scratch.path()))->load(); });
  const auto cold = std::chrono::steady_clock::now() - start;
  const auto standby = enter();
  standby->keep_warm(scratch.path());
  std::this_thread::sleep_for(2 * cold);
  report_load("etcd: open and load, as a standby",
              [&] { return must(standby->open_store(scratch.path()))->load(); });
}

}  // namespace
}  // namespace heddle::testing

int main() try {
  heddle::testing::measure_stores(100);
  heddle::testing::measure_stores(heddle::testing::kLiveTasks);
  return 0;
} catch (const std::exception& problem) {
  std::puts(problem.what());
  return 1;
}

// GET /jobs/search on a real daemon with 100,000 jobs, and what its first use makes others wait.

#include <algorithm>
#include <cstdio>
#include <future>

#include "base/text.h"
#include "client/client.h"
#include "measuring.h"
#include "os/event_loop.h"
#include "os/files.h"
#include "store/sqlite/sqlite_store.h"
#include "support/daemon.h"

namespace heddle::testing {
namespace {

constexpr std::uint64_t kSearchedJobs = 100'000;
constexpr int kSearchRepeats = 21;

void write_history(const std::string& path) {
  Batch batch;
  const Time now = wall_time();
  for (std::uint64_t number = 1; number <= kSearchedJobs; ++number) {
    Job job{.id = JobId{number},
            .owner = {.name = compose("user{}", number % 500),
                      .uid = static_cast<std::uint32_t>(1000 + (number % 500))},
            .submitted = now};
    job.spec.name = compose("nightly-training-run-{}", number);
    job.spec.queue = compose("team{}.q{}", number % 100, number % 10'000);
    job.spec.groups = {{.command = {"python3", "train.py"}}};
    batch.statuses.push_back({job.id,
                              {.state = number % 10 == 0 ? State::kFailed : State::kSucceeded,
                               .ended = now,
                               .groups = {{.count = 1}}}});
    batch.new_jobs.push_back(std::make_shared<const Job>(std::move(job)));
  }
  must(must(open_sqlite_store(path))->commit(batch));
}

double milliseconds_for(Client& client, const std::string& path) {
  return 1000 * seconds_of([&] { must(client.get(path)); });
}

void report_search(std::string_view what, double milliseconds) {
  std::puts(compose("{:<58}{:8.1f} ms", what, milliseconds).c_str());
}

void report_memory(std::string_view when, const Daemon& daemon) {
  const std::string status = must(read_file(compose("/proc/{}/status", daemon.process().pid())));
  const int kib = std::stoi(status.substr(status.find("RssAnon:") + 8));
  std::puts(compose("{:<58}{:8.1f} MiB", when, kib / 1024.0).c_str());
}

void measure_search() {
  Daemon daemon;
  daemon.stop();
  write_history(daemon.dir() + "/state.db");
  daemon.start();
  Client viewer = must(Client::connect_here(daemon.dir()));
  Client other = must(Client::connect_here(daemon.dir()));
  report_memory("the daemon's memory before", daemon);

  auto first =
      std::async(std::launch::async, [&] { return milliseconds_for(viewer, "/jobs/search"); });
  double longest = 0;
  while (first.wait_for(Duration(5)) != std::future_status::ready) {
    longest = std::max(longest, milliseconds_for(other, "/health"));
  }
  report_search("the first search, which builds the index", first.get());
  report_search("the longest wait of another client meanwhile", longest);
  report_memory("the daemon's memory after", daemon);

  for (const std::string query : {"offset=0", "offset=99900", "q=training&offset=99900",
                                  "q=no-such-job", "state=failed&queue=team10&user=user10"}) {
    const std::string path = "/jobs/search?limit=100&" + query;
    Samples times;
    for (int i = 0; i < kSearchRepeats; ++i) times.add(milliseconds_for(viewer, path));
    report_search(compose("{}: {} match", query, must(viewer.get(path)).at("total").dump()),
                  times.median());
  }
}

}  // namespace
}  // namespace heddle::testing

int main() try {
  heddle::testing::measure_search();
  return 0;
} catch (const std::exception& problem) {
  std::puts(problem.what());
  return 1;
}

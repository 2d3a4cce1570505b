#include <rapidcheck.h>

#include <array>

#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

// Three small numbers: what happens, and two that say to what.
using Move = std::array<int, 3>;

void play(Scenario& cluster, std::vector<JobId>& jobs, const Move& move) {
  const auto [kind, first, second] = move;
  if (kind < 3 || jobs.empty()) {
    JobSpec spec = job_of({.count = 1 + (first % 4), .gib = 1 + (second % 8)});
    if (kind == 0) spec.groups[0].millicores = 500 * (1 + (first % 8));
    if (kind == 1) spec.time_limit = 10s;
    spec.queue = first % 2 == 0 ? "a" : "b.c";
    spec.retries = second % 2;
    jobs.push_back(cluster.submit(spec));
  } else if (kind == 3) {
    cluster.cancel(jobs[static_cast<std::size_t>(first) % jobs.size()]);
  } else if (kind == 4) {
    cluster.advance(std::chrono::seconds(first));
  } else if (kind == 5 || cluster.on_nodes.empty()) {
    cluster.restart();
  } else {
    auto& [id, task] = *std::next(cluster.on_nodes.begin(), first % std::ssize(cluster.on_nodes));
    const Outcome outcome{.exit_code = second % 2, .interrupted = task.stop || second % 5 == 0};
    if (kind == 6) {  // It ends while the manager is down.
      task.outcome = outcome;
      cluster.restart();
    } else {
      cluster.end(AttemptId(id), outcome);
    }
  }
}

void check_state(const Scenario& cluster, const std::vector<JobId>& jobs) {
  for (const NodeView& node : cluster.control->view().nodes()) {
    RC_ASSERT(node.used.fits_in(node.spec.capacity));
  }
  std::set<std::pair<JobId, std::int64_t>> running;
  for (const auto& [id, task] : cluster.on_nodes) {
    RC_ASSERT(running.emplace(id.job, task.launch.index).second);
  }
  for (const JobId job : jobs) {
    const JobStatus status = cluster.status(job);
    const bool waits = !status.cancelling && status.total().left() > 0;
    RC_ASSERT(waits == !cluster.why(job).empty());
    RC_ASSERT(status.total().running == std::ssize(cluster.running(job)));
  }
}

// Returns the order in which attempts started, and where.
std::string run_to_the_end(const std::vector<Move>& moves) {
  Scenario cluster({Scenario::node("small", 2, 4), Scenario::node("large", 4, 8)},
                   cluster_of(R"(queue = [{ path = "a" }, { path = "b.c" }])"));
  std::vector<JobId> jobs;
  for (const Move& move : moves) {
    play(cluster, jobs, move);
    check_state(cluster, jobs);
  }
  cluster.advance(1s);  // The pause before a first retry.
  while (!cluster.on_nodes.empty()) cluster.end(cluster.on_nodes.begin()->first.job);

  std::string history;
  for (const JobId job : jobs) {
    RC_ASSERT(is_over(cluster.state(job)));
    std::set<std::int64_t> settled;
    for (const Attempt& attempt : cluster.attempts(job)) {
      RC_ASSERT(!settled.contains(attempt.index));
      if (is_over(attempt.state)) settled.insert(attempt.index);
      history += compose("{}@{} ", to_string(attempt.id), attempt.node);
    }
  }
  return history;
}

}  // namespace

// After every step: no node is overfull, no task has two attempts, the ledger balances, and exactly
// the waiting jobs have a reason. In the end every job finishes, and no settled task ran again.
TEST(ControlProperty, HoldsUnderRandomJobsEndsAndRestarts) {
  const auto small = [](int end) { return rc::gen::resize(100, rc::gen::inRange(0, end)); };
  const auto move =
      rc::gen::apply([](int kind, int first, int second) { return Move{kind, first, second}; },
                     small(10), small(16), small(16));
  EXPECT_TRUE(rc::check([&] {
    const auto moves = *rc::gen::container<std::vector<Move>>(move);
    RC_ASSERT(run_to_the_end(moves) == run_to_the_end(moves));
  }));
}

}  // namespace heddle::testing

#include "random_cluster.h"
#include "scenario.h"
#include "unit_test.h"

namespace heddle::testing {
namespace {

// HEDDLE_SEEDS=N runs more of them.
unsigned count_seeds() {
  const char* const asked = std::getenv("HEDDLE_SEEDS");
  return asked == nullptr ? 12 : parse_number<unsigned>(asked).value();
}

std::string play_seed(unsigned seed) {
  RandomCluster cluster(seed);
  for (int step = 0; step < 80 && !::testing::Test::HasFailure(); ++step) {
    SCOPED_TRACE(compose("seed {}, step {}", seed, step));
    cluster.step();
  }
  return cluster.history();
}

}  // namespace

// After every round: no node or limit is exceeded, the books balance, shares stay within demand and
// waste nothing, and every job that waits has a reason why it cannot run.
TEST(SchedulerProperty, HoldsOnRandomClusters) {
  for (unsigned seed = 1; seed <= count_seeds() && !HasFailure(); ++seed) play_seed(seed);
}

TEST(SchedulerProperty, SameInputGivesSameOutput) {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    const std::string history = play_seed(seed);
    EXPECT_FALSE(history.empty());
    EXPECT_EQ(history, play_seed(seed));
  }
}

// Whatever passes it, and however early tasks end, the first in line starts no later than it was
// told.
TEST(SchedulerProperty, NoReservationIsDelayed) {
  for (unsigned seed = 1; seed <= count_seeds(); ++seed) {
    std::mt19937 random(seed);
    const auto draw = [&](unsigned most) { return 1 + static_cast<std::int64_t>(random() % most); };
    Scenario cluster({Scenario::node("a", 8, 16), Scenario::node("b", 6, 32)},
                     cluster_of(R"(queue = [{ path = "default", policy = "fifo" }])"));
    std::map<JobId, Time> waiting;
    for (int step = 0; step < 60; ++step) {
      waiting[cluster.submit(
          {.millicores = 1000 * draw(8), .gib = draw(16), .limit = 1s * draw(9)})] = Time::max();
      cluster.now += 1s;
      for (auto& [id, task] : cluster.on_nodes) {
        const Time limit =
            cluster.status(id.job).started.value() + *task.launch.job->spec.time_limit;
        if (limit <= cluster.now || draw(8) == 1) task.outcome = {.exit_code = 0};
      }
      cluster.restart();
      std::erase_if(waiting,
                    [&](const auto& job) { return cluster.state(job.first) != State::kPending; });
      if (waiting.empty()) continue;
      auto& [first, promise] = *waiting.begin();
      const auto reason =
          std::get<NoRoom>(cluster.control->why_waiting(first, cluster.now).value());
      const Time start = cluster.now + reason.own_hold.value().starts_in.value();
      ASSERT_TRUE(cluster.now < start && start <= promise) << "seed " << seed;
      promise = start;
    }
  }
}

}  // namespace heddle::testing

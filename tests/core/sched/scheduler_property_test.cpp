#include "core/sched/random_cluster.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

unsigned from_environment(const char* name, unsigned otherwise) {
  const char* const asked = std::getenv(name);
  return asked == nullptr ? otherwise : parse_number<unsigned>(asked).value();
}

unsigned first_seed() { return from_environment("HEDDLE_FIRST_SEED", 1); }
unsigned last_seed() { return from_environment("HEDDLE_LAST_SEED", first_seed() + 7); }

void play_steps(RandomCluster& cluster, unsigned seed) {
  for (int step = 0; step < 80 && !::testing::Test::HasFailure(); ++step) {
    SCOPED_TRACE(compose("seed {}, step {}", seed, step));
    cluster.step();
  }
}

}  // namespace

// After every round: no node or limit is exceeded, the ledger balances, shares stay within demand
// and waste nothing, and every job that waits has a reason why it cannot run.
TEST(SchedulerProperty, HoldsOnRandomClusters) {
  for (unsigned seed = first_seed(); seed <= last_seed() && !HasFailure(); ++seed) {
    RandomCluster cluster(seed, /*rich=*/false);
    play_steps(cluster, seed);
  }
}

// And also: no gang runs in part, no rule is broken, no kill comes before its grace has ended, each
// kill is followed by the start that it was for, and with fixed demand preemption stops.
TEST(SchedulerProperty, HoldsWithGangsRulesAndPreemption) {
  std::int64_t kills = 0;
  for (unsigned seed = first_seed(); seed <= last_seed() && !HasFailure(); ++seed) {
    RandomCluster cluster(seed, /*rich=*/true);
    play_steps(cluster, seed);
    SCOPED_TRACE(compose("seed {}, at rest", seed));
    EXPECT_TRUE(cluster.come_to_rest())
        << cluster.history().substr(cluster.history().size() * 9 / 10);
    kills += cluster.kills();
  }
  EXPECT_GT(kills, 0);
}

// All of that, while queues come and go, and under limits on users and labels.
TEST(SchedulerProperty, HoldsWithASitesLimitsAndQueuesMadeOnDemand) {
  for (unsigned seed = first_seed(); seed <= last_seed() && !HasFailure(); ++seed) {
    RandomCluster cluster(seed, /*rich=*/seed % 4 != 0, /*has_site_limits=*/true);
    play_steps(cluster, seed);
    SCOPED_TRACE(compose("seed {}, at rest", seed));
    EXPECT_TRUE(cluster.come_to_rest());
  }
}

// A taker has killed, and counts on the victim of a claim that then falls.
TEST(SchedulerProperty, TakerInheritsTheVictimsOfAFallenClaim) {
  constexpr unsigned kSeed = 259;
  RandomCluster cluster(kSeed, /*rich=*/true);
  play_steps(cluster, kSeed);
  EXPECT_GT(cluster.kills(), 0);
}

// There is room for one of the victims beside the taker, but not within the masters' share.
TEST(SchedulerProperty, VictimIsNotSparedIfItsTakerThenCannotStart) {
  constexpr unsigned kSeed = 1335;
  RandomCluster cluster(kSeed, /*rich=*/true);
  play_steps(cluster, kSeed);
  EXPECT_GT(cluster.kills(), 0);
}

// A taker has killed to be `with` a task that another taker would then choose as its victim.
TEST(SchedulerProperty, TakerThatHasKilledKeepsItsCompany) {
  constexpr unsigned kSeed = 886;
  RandomCluster cluster(kSeed, /*rich=*/true, /*has_site_limits=*/true);
  play_steps(cluster, kSeed);
  EXPECT_GT(cluster.kills(), 0);
}

// The last start of a pass changes the nodes' order, so that a gang of three shapes comes to fit.
TEST(SchedulerProperty, GangThatFitsAfterItsTurnStartsInTheSameRound) {
  constexpr unsigned kSeed = 285;
  RandomCluster cluster(kSeed, /*rich=*/true, /*has_site_limits=*/true);
  play_steps(cluster, kSeed);
  EXPECT_TRUE(cluster.come_to_rest());
}

TEST(SchedulerProperty, SameInputGivesSameOutput) {
  for (unsigned seed = 1; seed <= 2; ++seed) {
    RandomCluster one(seed, /*rich=*/true);
    RandomCluster other(seed, /*rich=*/true);
    play_steps(one, seed);
    play_steps(other, seed);
    EXPECT_FALSE(one.history().empty());
    EXPECT_EQ(one.history(), other.history());
  }
}

// Whatever passes it, and however early tasks end, the first in line starts no later than it was
// told.
TEST(SchedulerProperty, NoReservationIsDelayed) {
  for (unsigned seed = first_seed(); seed <= last_seed(); ++seed) {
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
          std::get<NoRoom>(cluster.control->view().why_waiting(first, cluster.now).value());
      const Time start = cluster.now + reason.own_hold.value().starts_in.value();
      ASSERT_TRUE(cluster.now < start && start <= promise) << "seed " << seed;
      promise = start;
    }
  }
}

}  // namespace heddle::testing

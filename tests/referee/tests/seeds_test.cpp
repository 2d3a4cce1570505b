#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "referee/generator/generator.h"
#include "referee/sweep.h"
#include "referee/toml_writer.h"

namespace heddle::referee {
namespace {

constexpr std::uint64_t kSeedsInABatch = 50;
constexpr std::uint64_t kBatches = 4;

class RefereeSeeds : public testing::TestWithParam<std::uint64_t> {};

TEST_P(RefereeSeeds, KeepEveryPromise) {
  sweep(GetParam(), GetParam() + kSeedsInABatch - 1, /*audit=*/true,
        [](std::uint64_t seed, const std::vector<Fault>& faults) {
          ADD_FAILURE() << describe_failure(seed, faults);
        });
}

INSTANTIATE_TEST_SUITE_P(From, RefereeSeeds,
                         testing::Range<std::uint64_t>(1, kBatches* kSeedsInABatch,
                                                       kSeedsInABatch));

// Each has a circumstance that only one seed in many thousands has.
TEST(RefereeRareSeeds, KeepEveryPromise) {
  for (const std::uint64_t seed : {
           51967U,    // A kill is called off, and another taker wants the last place for a job.
           94718U,    // The same, at a limit on one user's jobs.
           67070U,    // A gang has to start over, after a task that never ends has had to.
           37321U,    // A large job's queue is below its share, and has had just over its due.
           16667U,    // A claim lapses behind a senior's that can never be met.
           49578U,    // Jobs that a guarantee keeps out take turns at their leaf's seat.
           73567U,    // A senior's claim lapses sooner than any task ends.
           33970U,    // Whole-node jobs wait behind a task that never ends.
           43329U,    // A claim lapses behind one that is served over and over.
           6367U,     // Tasks with GPUs take all the cores, and no other queue wants a GPU.
           83957U,    // A claim that loses its ground counts on another's victim.
           50455U,    // A later taker could start in room that two earlier ones share.
           30836U,    // A taker waits for a limit that an earlier claim's victim frees.
           89632U,    // Work without GPUs keeps out every task that wants one.
           27581U,    // A queue that has all the cores starts GPU tasks on credit.
           67878U,    // A task starts on credit while the cluster is still empty.
           2603U,     // Without ranks, preemption here never ends.
           1047147U,  // A gang's claim is on nodes with and without a label that has a limit.
           1916358U,  // So are two claims of one group, whose victims have no grace.
           2334429U,  // A gang is larger than its user_limit_factor allows, and so must be first.
       }) {
    sweep(seed, seed, /*audit=*/false, [](std::uint64_t failed, const std::vector<Fault>& faults) {
      ADD_FAILURE() << describe_failure(failed, faults);
    });
  }
}

TEST(RefereeGenerator, TheTestedSeedsHaveEveryFamily) {
  std::set<Family> families;
  for (std::uint64_t seed = 1; seed <= kBatches * kSeedsInABatch; ++seed) {
    families.insert(family_of(seed));
  }
  EXPECT_EQ(families.size(), kFamilyNames.size());
}

TEST(RefereeGenerator, UsesEveryKey) {
  std::string all;
  for (std::uint64_t seed = 1; seed <= 400; ++seed) all += to_toml(generate(seed), kMinute);
  std::istringstream keys(
      "weight budget rate min max user_max label_max max_running_jobs user_max_running_jobs "
      "running_jobs_by_user max_jobs user_max_jobs state policy backfill max_hold cpu "
      "demand_weight demand_cap default_priority max_priority priority_acl priority_mode age_step "
      "preempt_after preemptible max_grace max_preempt_cost submit_acl max_master_share "
      "user_limit_factor min_user_share user_weights max_task default_lifetime max_lifetime "
      "allowed_labels default_labels exclusive_labels share_by share_among usage_half_life "
      "label_min max_cpu_shares gang master near prefer_near labels tags avoid with spread "
      "max_per_node "
      "prefer_nodes time_limit checkpoint cancel node_down node_up set_job set_queue");
  for (std::string key; keys >> key;) {
    EXPECT_NE(all.find(" " + key + " = "), std::string::npos) << key;
  }
}

}  // namespace
}  // namespace heddle::referee

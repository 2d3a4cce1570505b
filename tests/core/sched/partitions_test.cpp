#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

// 100 GiB on a plain node, and 40 with 4 GPUs on one with the label `big`.
class TwoPartitions : public Scenario {
 public:
  explicit TwoPartitions(std::string_view queues)
      : Scenario({node("n", 100, 100), labelled_node()}, config_of(queues)) {}

  static ClusterSpec config_of(std::string_view queues) {
    return cluster_of(compose("cluster.exclusive_labels = ['big']\nqueue = [{}]", queues));
  }

  JobId submit_on_label(const Ask& ask) {
    JobSpec spec = job_of(ask);
    spec.groups[0].labels = {"big"};
    return submit(spec);
  }

 private:
  static NodeSpec labelled_node() {
    NodeSpec spec = node("g", 100, 40, 4);
    spec.labels = {"big"};
    return spec;
  }
};

}  // namespace

TEST(PartitionLimits, HeadroomIsThatOfTheJobsOwn) {
  TwoPartitions cluster(
      "{ path = 'default', min = '20%', label_min.big = '75%', user_limit_factor = 1 }");
  const JobId plain = cluster.submit({.count = 20});
  const JobId labelled = cluster.submit_on_label({.count = 5});
  EXPECT_EQ(cluster.control->view().headroom(plain).memory_mib, 0);
  EXPECT_EQ(cluster.control->view().headroom(labelled).memory_mib, 25 * 1024);
}

TEST(PartitionLimits, AdmissionAndMovesGoByTheTasksOwn) {
  TwoPartitions cluster(R"({ path = "default", label_min.big = "50%" },
    { path = "small", max.memory = "2GiB", user_max.memory = "10GiB" })");
  EXPECT_EQ(cluster.running(cluster.submit_on_label({.gib = 4, .queue = "small"})).size(), 1);
  EXPECT_EQ(refusal(cluster.change(cluster.submit_on_label({.count = 4}), {.queue = "small"})),
            "accepted");
  EXPECT_THAT(refusal(cluster.change(cluster.submit_on_label({.count = 4}), {.queue = "small"})),
              HasSubstr("on nodes with the label 'big' (user_max) and uses 8 GiB"));
  EXPECT_THAT(refusal(cluster.change(cluster.submit({.count = 4}), {.queue = "small"})),
              HasSubstr("2 GiB of memory (max) and uses 0 B"));
}

TEST(PartitionLimits, HoldWhenNeedsOfSeveralShareAClass) {
  TwoPartitions cluster("{ path = 'default', max.memory = '1GiB', label_min.big = '50%' }");
  for (std::int64_t millicores = 1; millicores <= 140; ++millicores) {
    cluster.submit({.millicores = millicores});
  }
  EXPECT_EQ(cluster.running(cluster.submit_on_label({.count = 3, .millicores = 70})).size(), 3);
}

TEST(PartitionLimits, ReloadWarnsOfAMinOfWhatOnlyALabelsNodesHave) {
  TwoPartitions cluster("{ path = 'default' }");
  const auto reload = [&](std::string_view keys) {
    return must(cluster.reload(TwoPartitions::config_of(
        compose("{{ path = 'default', label_min.big = '50%', {} }}", keys))));
  };
  EXPECT_THAT(reload("min.gpu = 2"), ElementsAre(HasSubstr("go by label_min.big")));
  cluster.join(Scenario::node("plain-with-gpus", 4, 4, 2));
  EXPECT_THAT(reload("min.gpu = 2"), IsEmpty());
}

}  // namespace heddle::testing

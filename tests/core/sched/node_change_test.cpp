// On a large cluster, a change of one node is taken in without a look at every job. Those that it
// does matter to must still hear of it.

#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

constexpr std::int64_t kManyNodes = 300;

Scenario on_many_nodes(ClusterSpec cluster = {}) {
  std::vector<NodeSpec> nodes;
  nodes.reserve(kManyNodes);
  for (int i = 0; i < kManyNodes; ++i) nodes.push_back(Scenario::node(compose("n{}", i), 4, 8));
  return Scenario(std::move(nodes), std::move(cluster));
}

TEST(NodeChange, AJobThatSpreadsTakesTheNewNode) {
  Scenario cluster = on_many_nodes();
  const JobId job = cluster.submit(JobSpec{.groups = {{.count = 400, .spread = Scope::kNode}}});
  cluster.join(Scenario::node("new", 4, 8));
  EXPECT_EQ(std::ssize(cluster.running(job)), kManyNodes + 1);
}

TEST(NodeChange, AGangIsTriedAgainWhenOneOfItsNodesGoesAndWhenAnotherComes) {
  Scenario cluster = on_many_nodes();
  const JobId first = cluster.submit({.millicores = 1000});
  const JobId gang =
      cluster.submit(JobSpec{.gang = true, .groups = {{.count = kManyNodes, .millicores = 4000}}});
  must(cluster.control->nodes().drain("n7", std::nullopt));
  cluster.step();
  const Ledger& ledger = cluster.control->view().ledger();
  EXPECT_TRUE(ledger.jobs[ledger.slots.at(gang)].is_misfit);
  cluster.end(first);
  cluster.join(Scenario::node("new", 4, 8));
  EXPECT_EQ(cluster.state(gang), State::kRunning);
}

TEST(NodeChange, TheFirstNodeWithALabelStartsTheJobThatAsksForIt) {
  Scenario cluster = on_many_nodes();
  NodeSpec labelled = Scenario::node("ssd1", 4, 8);
  labelled.labels = {"ssd"};
  cluster.join(labelled);
  must(cluster.control->nodes().drain("ssd1", std::nullopt));
  const JobId job = cluster.submit(JobSpec{.groups = {{.labels = {"ssd"}}}});
  EXPECT_EQ(cluster.state(job), State::kPending);
  labelled.name = "ssd2";
  cluster.join(labelled);
  EXPECT_EQ(cluster.state(job), State::kRunning);
}

TEST(NodeChange, AMaxThatIsAPartOfTheClusterGrowsWithIt) {
  Scenario cluster = on_many_nodes(cluster_of("queue = [{ path = 'default', max = '50%' }]"));
  const JobId job = cluster.submit(JobSpec{.groups = {{.count = 400, .millicores = 2000}}});
  EXPECT_EQ(std::ssize(cluster.running(job)), kManyNodes);
  cluster.join(Scenario::node("new", 4, 8));
  EXPECT_EQ(std::ssize(cluster.running(job)), kManyNodes + 1);
}

TEST(NodeTasks, AreInOrderOfEndAndThenOfArrival) {
  NodeTasks tasks;
  const auto add = [&](std::uint64_t serial, std::int64_t end_ms) {
    tasks.insert({.end = Time(Duration(end_ms)), .id = {.serial = serial}});
  };
  add(1, 30);
  add(2, 10);
  add(3, 30);
  add(4, 20);
  tasks.erase(*tasks.find({.serial = 2}));
  tasks.erase(*tasks.find({.serial = 1}));
  add(5, 30);
  add(6, 5);
  add(7, 20);
  std::vector<std::uint64_t> serials;
  for (const Task& task : tasks) serials.push_back(task.id.serial);
  EXPECT_THAT(serials, ElementsAre(6, 4, 7, 3, 5));
  EXPECT_EQ(tasks.find({.serial = 1}), nullptr);
}

}  // namespace
}  // namespace heddle::testing

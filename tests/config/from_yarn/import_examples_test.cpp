// The examples in docs/import.md, from XML through the core. Where heddle's number is not YARN's,
// a comment gives YARN's.

#include "config/from_yarn/imported.h"
#include "support/unit/scenario.h"

namespace heddle::testing {
namespace {

// One node with room for `gib` tasks of 1 GiB.
class ImportedSite : public Scenario {
 public:
  ImportedSite(const Import& import, std::int64_t gib, std::int64_t cores = 100)
      : Scenario({node("n", cores, gib)}, import.config.cluster) {}

  // What each runs, when all arrive in one instant. Each job is another user's.
  std::vector<std::size_t> split_among(const std::vector<Ask>& asks) {
    for (const Ask& ask : asks) {
      jobs.push_back(must(enter(compose("u{}", jobs.size()), job_of(ask))).id);
    }
    step();
    std::vector<std::size_t> counts;
    counts.reserve(jobs.size());
    for (const JobId job : jobs) counts.push_back(running(job).size());
    return counts;
  }

  Result<Admitted> enter(const std::string& user, JobSpec spec,
                         std::vector<std::string> groups = {}) {
    return control->admission().submit(
        now, {.name = user, .uid = 1000, .group_names = std::move(groups)}, std::move(spec));
  }

  std::string landing(const std::string& user, const std::string& queue) {
    return must(enter(user, job_of({.queue = queue}), {"eng"})).queue;
  }

  // How many of five masters start.
  std::size_t masters_started(std::int64_t gib) {
    for (int count = 0; count < 5; ++count) {
      JobSpec spec = job_of({.gib = gib, .queue = "a"});
      spec.master = {
          .external_id = compose("app{}", count), .silence_limit = 1h, .start_limit = 1h};
      submit(spec);
    }
    return on_nodes.size();
  }

  [[nodiscard]] QueueView view(std::string_view queue) const {
    return control->view().queues()[raw(must(find_queue(control->view().cluster(), queue)))];
  }
  [[nodiscard]] double min_gib(std::string_view queue) const {
    return view(queue).min.at("memory") / 1024;
  }
  [[nodiscard]] double max_gib(std::string_view queue) const {
    return view(queue).max.at("memory") / 1024;
  }

  [[nodiscard]] std::ptrdiff_t warned() const {
    return std::ranges::count_if(on_nodes,
                                 [](const auto& task) { return task.second.warnings > 0; });
  }

  std::vector<JobId> jobs;
};

Ask much_in(const std::string& queue) { return {.count = 200, .queue = queue}; }

std::string fair_queue(std::string_view name, double weight, std::int64_t min_gib = 0,
                       std::string_view more = "") {
  return compose(
      "<queue name='{}'><weight>{}</weight><minResources>{} mb, 0 vcores</minResources>{}</queue>",
      name, weight, min_gib * 1024, more);
}

Import capacities(std::string_view a, std::string_view b, std::string_view more = "") {
  return Import(hadoop_xml(
      compose(".root.queues=a,b\n.root.a.capacity={}\n.root.b.capacity={}\n{}", a, b, more)));
}

}  // namespace

TEST(FairExamples, Shares) {
  const auto split = [](const std::string& queues, std::int64_t gib, const std::vector<Ask>& asks) {
    return ImportedSite(Import(fair_xml(queues)), gib).split_among(asks);
  };
  const std::vector two{much_in("a"), much_in("b")};
  const std::vector three{much_in("a"), much_in("b"), much_in("c")};
  EXPECT_THAT(split(fair_queue("a", 1, 40) + fair_queue("b", 2) +
                        fair_queue("c", 3, 0, "<maxResources>25600 mb, 99 vcores</maxResources>"),
                    100, three),
              ElementsAre(40, 35, 25));
  const std::string weighted = fair_queue("a", 1) + fair_queue("b", 2) + fair_queue("c", 3);
  EXPECT_THAT(split(weighted, 120, three), ElementsAre(20, 40, 60));
  EXPECT_THAT(split(weighted, 120, two), ElementsAre(40, 80));
  EXPECT_THAT(split(fair_queue("a", 0, 10) + fair_queue("b", 1), 100, two), ElementsAre(10, 90));
  // YARN's shares are 80 and 60, and then 34 each: more than there is.
  EXPECT_THAT(split(fair_queue("a", 1, 80) + fair_queue("b", 1, 60), 100, two),
              ElementsAre(57, 43));
  EXPECT_THAT(split(fair_queue("a", 1) + fair_queue("b", 1) + fair_queue("c", 1), 100, three),
              ElementsAre(34, 33, 33));
}

TEST(FairExamples, ThoseBelowTheirMinimumComeFirstAndThenUseByWeight) {
  // With x, y, z and w at 4, 1, 3 and 6, the node grows, and each time one more of them fits.
  const Import import(fair_xml(fair_queue("x", 1, 10) + fair_queue("y", 1, 2) + fair_queue("z", 1) +
                               fair_queue("w", 3)));
  ImportedSite site(import, 14);
  site.split_among({{.count = 4, .queue = "x"},
                    {.queue = "y"},
                    {.count = 3, .queue = "z"},
                    {.count = 6, .queue = "w"}});
  std::map<std::string, JobId> waiting;
  for (const char* const queue : {"z", "w", "y", "x"}) {
    waiting[queue] = site.submit({.count = queue[0] == 'x' ? 6 : 1, .queue = queue});
  }
  std::string order;
  for (std::int64_t gib = 15; gib <= 23; ++gib) {
    site.join(Scenario::node("n", 100, gib));
    for (const auto& [queue, job] : waiting) {
      if (!site.running(job).empty() && order.find(queue) == std::string::npos) order += queue;
    }
  }
  EXPECT_EQ(order, "xywz");
}

TEST(FairExamples, DominantResourceFairness) {
  const Import import(fair_xml(
      "<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy><queue name='a'/>"));
  ImportedSite site(import, 40, 20);
  EXPECT_THAT(site.split_among({{.count = 50, .millicores = 1000, .gib = 4, .queue = "a"},
                                {.count = 50, .millicores = 2000, .gib = 1, .queue = "a"}}),
              ElementsAre(6, 7));
}

TEST(FairExamples, SizeBasedWeight) {
  ImportedSite site(
      Import(fair_xml("<queue name='a'/>"), hadoop_xml("yarn.scheduler.fair.sizebasedweight=true")),
      100);
  std::vector<Ask> asks(9, {.count = 20, .queue = "a"});
  asks.push_back({.count = 1024, .queue = "a"});
  site.split_among(asks);
  const auto percent = [&](JobId job) {
    return site.control->view().share_of(job).value().share.at("memory") / 1024;
  };
  EXPECT_NEAR(percent(site.jobs.back()), 13.43, 0.01);
  EXPECT_NEAR(percent(site.jobs.front()), 9.62, 0.01);
  EXPECT_EQ(must(site.enter("ann", job_of({.queue = "a", .priority = 5}))).priority, 0);
}

TEST(FairExamples, RunningApplications) {
  const std::string two = "<maxRunningApps>2</maxRunningApps>";
  ImportedSite site(
      Import(fair_xml("<queue name='p'><maxRunningApps>3</maxRunningApps>" +
                      fair_queue("a", 1, 0, two) + fair_queue("b", 1, 0, two) + "</queue>")),
      100);
  for (const char* const queue : {"p.a", "p.a", "p.a", "p.b", "p.b"}) {
    site.jobs.push_back(site.submit({.queue = queue}));
  }
  EXPECT_THAT(site.split_among({}), ElementsAre(1, 1, 0, 1, 0));
  site.end(site.jobs[3]);
  EXPECT_THAT(site.split_among({}), ElementsAre(1, 1, 0, 0, 1));
}

TEST(FairExamples, MasterShare) {
  const Import import(fair_xml("<queue name='a'><maxAMShare>0.5</maxAMShare></queue>"));
  EXPECT_EQ(ImportedSite(import, 20).masters_started(4), 2);
  EXPECT_EQ(ImportedSite(import, 6).masters_started(4), 1);  // In YARN, none.
}

TEST(FairExamples, Preemption) {
  ImportedSite site(
      Import(fair_xml("<defaultFairSharePreemptionTimeout>30</defaultFairSharePreemptionTimeout>"
                      "<queue name='a'/><queue name='b'/>"),
             hadoop_xml("yarn.scheduler.fair.preemption=true")),
      100);
  site.submit({.count = 100, .queue = "a"});
  site.submit({.count = 40, .queue = "b"});
  site.advance(29s);
  EXPECT_EQ(site.warned(), 0);
  site.advance(1s);
  EXPECT_EQ(site.warned(), 40);  // In YARN, 25.
}

TEST(FairExamples, Placement) {
  ImportedSite site(Import(fair_xml(R"(<queue name="eng" type="parent"/><queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="primaryGroup" create="false"/></rule>
    <rule name="default"/></queuePlacementPolicy>)")),
                    100);
  EXPECT_EQ(site.landing("jo.li", "x"), "eng.jo_dot_li");
}

TEST(CapacityExamples, Mappings) {
  const std::string keys =
      ".root.a.queues=etl,dev,adhoc\n.root.a.etl.capacity=100\n"
      ".queue-mappings=u:ann:etl,g:eng:dev\n";
  ImportedSite site(capacities("100", "0", keys), 100);
  EXPECT_EQ(site.landing("ann", "default"), "a.etl");
  EXPECT_EQ(site.landing("bo", "default"), "a.dev");
  EXPECT_EQ(site.landing("bo", "adhoc"), "a.adhoc");
  EXPECT_THAT(refusal(site.enter("bo", job_of({.queue = "other"}), {"eng"})), HasSubstr("'other'"));
  ImportedSite overriding(capacities("100", "0", keys + ".queue-mappings-override.enable=true"),
                          100);
  EXPECT_EQ(overriding.landing("bo", "adhoc"), "a.dev");
}

TEST(CapacityExamples, UserLimits) {
  // YARN tests the limit before a grant, and so allows one container more.
  EXPECT_THAT(ImportedSite(capacities("50", "50"), 200).split_among({much_in("a")}),
              ElementsAre(100));
  EXPECT_THAT(ImportedSite(capacities("50", "50", ".root.a.user-limit-factor=1.5"), 200)
                  .split_among({much_in("a")}),
              ElementsAre(150));
  const Import shared = capacities("100", "0", ".root.a.minimum-user-limit-percent=25");
  EXPECT_THAT(ImportedSite(shared, 100).split_among(std::vector(2, much_in("a"))),
              ElementsAre(50, 50));
  EXPECT_THAT(ImportedSite(shared, 100).split_among(std::vector(5, much_in("a"))),
              ElementsAre(25, 25, 25, 25, 0));
}

TEST(CapacityExamples, LabelsAreSharedByTheirOwnCapacities) {
  const Import import = capacities("50", "50", R"(.root.a.accessible-node-labels.gpu.capacity=75
    .root.b.accessible-node-labels.gpu.capacity=25)");
  NodeSpec labelled = Scenario::node("g", 100, 40);
  labelled.labels = {"gpu"};
  ImportedSite site(import, 100);
  for (const char* const queue : {"a", "b"}) {
    JobSpec spec = job_of(much_in(queue));
    spec.groups[0].labels = {"gpu"};
    site.jobs.push_back(site.submit(spec));
  }
  site.join(labelled);
  EXPECT_THAT(site.split_among({}), ElementsAre(30, 10));
}

// On 100 GiB of plain nodes and 40 with the label, for one user who wants all of both.
TEST(CapacityExamples, EachLabelHasItsOwnMaximumAndUserLimit) {
  const auto split = [](std::string_view more) {
    ImportedSite site(capacities("20", "80",
                                 compose(R"(.root.a.maximum-capacity=30
      .root.a.accessible-node-labels.gpu.capacity=75
      .root.a.accessible-node-labels.gpu.maximum-capacity=80
      .root.b.accessible-node-labels.gpu.capacity=25
      {})",
                                         more)),
                      100);
    NodeSpec labelled = Scenario::node("g", 100, 40);
    labelled.labels = {"gpu"};
    site.join(labelled);
    JobSpec spec = job_of(much_in("a"));
    site.jobs.push_back(site.submit(spec));
    spec.groups[0].labels = {"gpu"};
    site.jobs.push_back(site.submit(spec));
    return site.split_among({});
  };
  EXPECT_THAT(split(""), ElementsAre(20, 30));  // YARN: 21 and 31.
  EXPECT_THAT(split(".root.a.user-limit-factor=10"), ElementsAre(30, 32));
}

TEST(CapacityExamples, GuaranteesAndMaximums) {
  const ImportedSite nested(capacities("60", "40", R"(.root.a.maximum-capacity=80
    .root.a.queues=c,d
    .root.a.c.capacity=25
    .root.a.c.maximum-capacity=50
    .root.a.d.capacity=75)"),
                            200);
  EXPECT_EQ(nested.min_gib("a"), 120);
  EXPECT_EQ(nested.max_gib("a"), 160);
  EXPECT_EQ(nested.min_gib("a.c"), 30);
  EXPECT_EQ(nested.max_gib("a.c"), 80);
  const ImportedSite weighted(capacities("1w", "3w"), 200);
  EXPECT_EQ(weighted.min_gib("a"), 50);
  EXPECT_EQ(weighted.min_gib("b"), 150);
  const ImportedSite absolute(capacities("[memory=150Gi,vcores=1]", "[memory=102400,vcores=1]"),
                              200);
  EXPECT_EQ(absolute.min_gib("a"), 120);
  EXPECT_EQ(absolute.min_gib("b"), 80);
  EXPECT_EQ(ImportedSite(capacities("60", "40", ".root.a.maximum-capacity=50"), 200).min_gib("a"),
            100);
}

TEST(CapacityExamples, MixedFormsServeAmountsFirst) {
  ImportedSite site(Import(hadoop_xml(R"(.legacy-queue-mode.enabled=false
    .user-limit-factor=-1
    .root.queues=a,b,c
    .root.a.capacity=[memory=20Gi,vcores=1]
    .root.b.capacity=25
    .root.c.capacity=2w)")),
                    100);
  EXPECT_THAT(site.split_among({much_in("a"), much_in("b"), much_in("c")}),
              ::testing::ElementsAre(20, ::testing::AnyOf(19, 20), ::testing::AnyOf(60, 61)));
}

TEST(CapacityExamples, Admission) {
  EXPECT_EQ(ImportedSite(capacities("40", "60"), 100).masters_started(2), 5);  // In YARN, 2.
  const Import import = capacities("15", "85", ".root.a.minimum-user-limit-percent=25");
  EXPECT_EQ(import.queue("a").max_jobs, 1500);
  EXPECT_EQ(import.queue("a").user_max_jobs, 375);
}

TEST(CapacityExamples, Priorities) {
  const std::string keys =
      "yarn.cluster.max-application-priority=10\nyarn.acl.enable=true\n"
      ".root.a.default-application-priority=3\n";
  const auto granted = [](ImportedSite& site, const std::string& user,
                          std::optional<std::int64_t> asked) {
    const auto admitted = site.enter(user, job_of({.queue = "a", .priority = asked}));
    return admitted ? std::to_string(admitted->priority) : "refused";
  };
  ImportedSite plain(capacities("100", "0", keys), 100);
  EXPECT_EQ(granted(plain, "ann", {}), "3");
  EXPECT_EQ(granted(plain, "ann", 15), "10");
  ImportedSite listed(
      capacities("100", "0",
                 keys + ".root.a.acl_application_max_priority="
                        "[user=ann,bo group=ops max_priority=5 default_priority=4]"),
      100);
  EXPECT_EQ(granted(listed, "ann", {}), "4");
  EXPECT_EQ(granted(listed, "ann", 7), "refused");
  EXPECT_EQ(granted(listed, "ann", 15), "refused");
  EXPECT_EQ(granted(listed, "cy", 0), "0");  // YARN refuses.
}

TEST(CapacityExamples, QueuesGoByUtilizationWhateverTheirPriority) {
  // x, y and z are at 20, 80 and 120 %. YARN's priority-utilization gives y, x, z.
  const Import import(hadoop_xml(R"(.user-limit-factor=-1
    .root.ordering-policy=priority-utilization
    .root.queues=x,y,z,filler
    .root.x.capacity=10
    .root.y.capacity=10
    .root.y.priority=1
    .root.z.capacity=10
    .root.z.priority=2
    .root.filler.capacity=70)"));
  ImportedSite site(import, 100);
  site.split_among({{.count = 2, .queue = "x"},
                    {.count = 8, .queue = "y"},
                    {.count = 12, .queue = "z"},
                    {.count = 78, .queue = "filler"}});
  const JobId filler = site.jobs.back();
  site.jobs.clear();
  site.split_among({{.queue = "z"}, {.queue = "y"}, {.queue = "x"}});
  site.end(filler);
  EXPECT_THAT(site.split_among({}), ElementsAre(0, 0, 1));
  site.end(filler);
  EXPECT_THAT(site.split_among({}), ElementsAre(0, 1, 1));
  EXPECT_THAT(import.said_of("y.priority"), HasSubstr("dropped"));
}

TEST(CapacityExamples, Preemption) {
  const Import import = capacities(
      "50", "50", ".user-limit-factor=2\nyarn.resourcemanager.scheduler.monitor.enable=true");
  // YARN marks 2 in its first round, and stops with a at 60, or at 55.
  for (const std::int64_t wanted : {40, 50}) {
    ImportedSite site(import, 100);
    site.submit({.count = 100, .queue = "a"});
    site.submit({.count = wanted, .queue = "b"});
    site.advance(3s);
    EXPECT_EQ(site.warned(), wanted);
  }
}

}  // namespace heddle::testing

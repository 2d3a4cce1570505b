#include "config/daemon_config.h"
#include "config/toml_file.h"
#include "core/lifecycle/rules/admission_rules.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

Result<DaemonConfig> read_config_file(const std::string& content) {
  const TomlFile file = TRY(parse_toml(content, "c.toml", kMaxConfigBytes));
  Result<DaemonConfig> config = read_daemon_config(file.document);
  if (!config) return fail(file.locate(config.error()));
  return config;
}

std::string queue_table(const std::string& path, const std::string& keys = "") {
  return compose("[[queue]]\npath = '{}'\n{}\n", path, keys);
}

QueueSpec configured_queue(const std::string& content, std::string_view path) {
  const ClusterSpec cluster = must(read_config_file(content)).cluster;
  return cluster.at(must(find_queue(cluster, path)));
}

std::vector<std::string> outline_of(const std::string& content) {
  const ClusterSpec cluster = must(read_config_file(content)).cluster;
  std::vector<std::string> lines;
  lines.reserve(cluster.queues.size());
  for (const QueueSpec& queue : cluster.queues) {
    lines.push_back(compose("{} {} of {}", queue.path, queue.is_leaf ? "leaf" : "parent",
                            cluster.at(queue.parent).path));
  }
  return lines;
}

}  // namespace

TEST(ClusterConfig, ParentsAreImpliedAndComeFirst) {
  EXPECT_THAT(outline_of(queue_table("root.a.b.c") + queue_table("z") + queue_table("a")),
              ElementsAre("root parent of root", "a parent of root", "a.b parent of a",
                          "a.b.c leaf of a.b", "z leaf of root"));
  for (const std::string& content : {std::string(), queue_table("root", "policy = 'fifo'")}) {
    EXPECT_THAT(outline_of(content), ElementsAre("root parent of root", "default leaf of root"));
  }
}

TEST(ClusterConfig, ReadsEveryKey) {
  const QueueSpec queue = configured_queue(queue_table("a", R"(
      weight = 2.5
      min = { cores = 1.5, memory = "2GiB", gpu = "50%" }
      max = "75%"
      user_max = { tpu = 0 }
      max_running_jobs = 7
      user_max_running_jobs = 3
      state = "stopped"
      policy = "turnaround"
      backfill = false
      cpu = "idle"
      demand_weight = "sqrt"
      demand_cap = "1TiB"
      priority_mode = "factor"
      default_priority = -2
      max_priority = 9
      priority_acl = [{ users = ["ann"], groups = ["ops"], max = 5, default = 4 }]
      age_step = "10m"
      max_hold = "30s"
      max_master_share = "10%")"),
                                           "a");
  EXPECT_EQ(queue.weight, 2.5);
  EXPECT_THAT(queue.min.amounts, ElementsAre(Pair("cores", 1.5), Pair("memory", 2048)));
  EXPECT_THAT(queue.min.fractions, ElementsAre(Pair("gpu", 0.5)));
  EXPECT_EQ(queue.max.fraction_of_each, 0.75);
  EXPECT_THAT(queue.user_max.amounts, ElementsAre(Pair("tpu", 0)));
  EXPECT_EQ(queue.max_running_jobs, 7);
  EXPECT_EQ(queue.user_max_running_jobs, 3);
  EXPECT_EQ(queue.state, QueueState::kStopped);
  const QueueRules& rules = queue.rules;
  EXPECT_EQ(rules.policy, Policy::kTurnaround);
  EXPECT_FALSE(rules.backfill);
  EXPECT_EQ(rules.cpu, CpuClass::kIdle);
  EXPECT_EQ(rules.demand_weight, DemandWeight::kSqrt);
  EXPECT_EQ(rules.demand_cap_mib, 1024 * 1024);
  EXPECT_EQ(rules.priority_mode, PriorityMode::kFactor);
  EXPECT_EQ(rules.default_priority, -2);
  EXPECT_EQ(rules.max_priority, 9);
  EXPECT_THAT(rules.priority_acl.at(0).who.groups, ElementsAre("ops"));
  EXPECT_EQ(rules.priority_acl.at(0).max, 5);
  EXPECT_EQ(rules.priority_acl.at(0).default_priority, 4);
  EXPECT_EQ(rules.age_step, 10min);
  EXPECT_EQ(rules.max_hold, 30s);
  EXPECT_EQ(rules.max_master_share, 0.1);
}

TEST(ClusterConfig, RulesAreInheritedWhateverTheOrderButLimitsAreNot) {
  const QueueSpec leaf = configured_queue(
      "[cluster]\nmax_priority = 10\ndefault_priority = 3\n" +
          queue_table("a.b.c", "max_priority = 50") +
          queue_table("a", "policy = 'fifo'\nweight = 4\nmax = '50%'\nsubmit_acl = ['ann']") +
          queue_table("root", "cpu = 'idle'\nmax_priority = 20"),
      "a.b.c");
  EXPECT_EQ(leaf.rules.policy, Policy::kFifo);
  EXPECT_EQ(leaf.rules.cpu, CpuClass::kIdle);
  EXPECT_EQ(leaf.rules.default_priority, 3);
  EXPECT_EQ(leaf.rules.max_priority, 10);
  EXPECT_THAT(leaf.rules.submit_acl.value().users, ElementsAre("ann"));
  EXPECT_EQ(leaf.weight, 1);
  EXPECT_TRUE(leaf.max.empty());
}

TEST(ClusterConfig, TheKeysOfSharingAreInherited) {
  const QueueRules usual = configured_queue(queue_table("a"), "a").rules;
  EXPECT_EQ(usual.share_by, ShareBy::kPresent);
  EXPECT_EQ(usual.share_among, ShareAmong::kJobs);
  EXPECT_EQ(usual.usage_half_life, 24h);
  EXPECT_EQ(usual.max_cpu_shares, 10'000);

  const std::string config =
      "[cluster]\nusage_half_life = '2h'\n" +
      queue_table("a", "share_by = 'history'\nshare_among = 'users'\nmax_cpu_shares = 10") +
      queue_table("a.heir") + queue_table("a.own", "usage_half_life = '5m'\nmax_cpu_shares = 50");
  const QueueRules heir = configured_queue(config, "a.heir").rules;
  EXPECT_EQ(heir.share_by, ShareBy::kHistory);
  EXPECT_EQ(heir.share_among, ShareAmong::kUsers);
  EXPECT_EQ(heir.usage_half_life, 2h);
  EXPECT_EQ(heir.max_cpu_shares, 10);
  const QueueRules own = configured_queue(config, "a.own").rules;
  EXPECT_EQ(own.usage_half_life, 5min);
  EXPECT_EQ(own.max_cpu_shares, 50);
}

TEST(ClusterConfig, AnAclMayBeWrittenInThreeWays) {
  const auto acl = [](const std::string& written) {
    const Acl read = configured_queue(queue_table("a", "admin_acl = " + written), "a").admin_acl;
    return join(read.users, ",") + "|" + join(read.groups, ",");
  };
  EXPECT_EQ(acl("{ users = ['ann', 'bo'], groups = ['ops'] }"), "ann,bo|ops");
  EXPECT_EQ(acl("['ann', '@ops', 'bo', 'group:dev']"), "ann,bo|ops,dev");
  EXPECT_EQ(acl("'ann,bo ops,dev'"), "ann,bo|ops,dev");
  EXPECT_EQ(acl("' ops'"), "|ops");
  EXPECT_EQ(acl("'*'"), "*|");
  EXPECT_EQ(acl("' '"), "|");
}

TEST(ClusterConfig, ContradictionsNameTheQueueAndBothNumbers) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {queue_table("a", "min = { cores = 8 }\nmax = { cores = 4 }"),
       "c.toml:3: queue[0].min: in queue 'a', its min of 8 cores is above its max of 4 cores"},
      {queue_table("a.b.c", "min = { memory = '8GiB' }") +
           queue_table("a", "max = { memory = '4GiB' }"),
       "in queue 'a.b.c', its min of 8 GiB of memory is above the max of 4 GiB of memory that "
       "queue 'a' has"},
      {queue_table("a", "max = { gpu = 4 }") + queue_table("a.b", "min = { gpu = 3 }\nmax = '50%'"),
       "its min of 3 gpu is above its max of 2 gpu"},
      {queue_table("a", "min = '60%'\nmax = '50%'"), "min of 60% of cores is above its max of 50%"},
      {queue_table("a") + queue_table("root.a"),
       "c.toml:5: queue[1].path: queue 'a' is declared twice"},
      {queue_table("a", "default_priority = 9\nmax_priority = 5"),
       "in queue 'a', its default_priority of 9 is above its max_priority of 5"},
      {"[cluster]\ndefault_priority = 9\nmax_priority = 5", "c.toml:2: cluster.default_priority"},
      {queue_table("a", "priority_acl = [{ users = ['ann'], max = 2, default = 4 }]"),
       "queue[0].priority_acl[0].default: in queue 'a', the entry's default of 4 is above its max "
       "of 2"},
      {queue_table("a", "max = { a = 1, b = 1, c = 1 }") +
           "[local]\nresources = { d = 1, e = 1, f = 1 }",
       "6 named resources (a, b, c, d, e, f), and the limit is 5"},
  };
  for (const auto& [content, message] : cases) {
    EXPECT_THAT(refusal(read_config_file(content)), HasSubstr(message));
  }
  // Beneath a guarantee, 60 % of it can well be less than half of the parent's maximum.
  EXPECT_EQ(refusal(read_config_file(queue_table("a", "min = '10%'") +
                                     queue_table("a.b", "min = '60%'\nmax = '50%'"))),
            "accepted");
}

TEST(ClusterConfig, SlipsAreRefusedWithWhatWasMeant) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {queue_table("a", "wieght = 2"), "did you mean 'weight'?"},
      {"[[queue]]\npth = 'a'", "did you mean 'path'?"},
      {"[[queue]]\nweight = 2", "the queue has no path"},
      {"[queue]\npath = 'a'", "in double brackets"},
      {"queue = [1]", "expected a table"},
      {queue_table("a", "max = { memroy = '1GiB' }"), "did you mean 'memory'?"},
      {queue_table("a", "max = { core = 1 }"), "did you mean 'cores'?"},
      {queue_table("a", "min = { GPUs = 1 }"), "did you mean 'gpu'?"},
      {queue_table("a", "max = { memory = 4096 }"), "has no unit"},
      {queue_table("a", "max = '120%'"), "not a percentage from 0 to 100"},
      {queue_table("a", "max = 0.5"), "a table of resources or a percentage"},
      {queue_table("a", "weight = -1"), "-1 is out of range"},
      {queue_table("a", "weight = nan"), "is out of range"},
      {queue_table("a", "policy = 'fiffo'"), "did you mean 'fifo'?"},
      {queue_table("a", "submit_acl = 'ann, bo'"), "'bo' would be taken for groups"},
      {queue_table("a", "submit_acl = ['ann,bo']"), "several names in one"},
      {queue_table("a", "budget = 5"), "there is no market"},
      {queue_table("a", "preempt_after = 'off'"), R"(, or "never")"},
      {queue_table("a", "max_preempt_cost = -1"), "-1 is out of range"},
      {queue_table("a", "max_cpu_shares = 0"), "from 1 to 10000"},
      {queue_table("a", "share_by = 'past'"), "history"},
      {queue_table("a", "share_among = 'user'"), "users"},
      {queue_table("a", "usage_half_life = '0s'"), "queue[0].usage_half_life"},
      {"[cluster]\nusage_half_life = 0", "cluster.usage_half_life"},
      {queue_table("a..b"), "has an empty name"},
      {queue_table("a/b"), "cannot be a queue's path"},
      {queue_table("root.root"), "the name 'root'"},
      {queue_table("a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a"), "17 levels deep, and the limit is 16"},
      {"[local]\nresources = { cores = 2 }", "set cores, outside of resources"},
  };
  for (const auto& [content, message] : cases) {
    EXPECT_THAT(refusal(read_config_file(content)), HasSubstr(message));
  }
}

TEST(ClusterConfig, PreemptionIsInheritedUntilTurnedOff) {
  const std::string content =
      queue_table(
          "a",
          "preempt_after = '0s'\npreemptible = false\nmax_grace = '1m'\nmax_preempt_cost = 7") +
      queue_table("a.heir") + queue_table("a.off", "preempt_after = 'never'");
  const QueueRules heir = configured_queue(content, "a.heir").rules;
  EXPECT_EQ(heir.preempt_after, 0s);
  EXPECT_FALSE(heir.preemptible);
  EXPECT_EQ(heir.max_grace, 1min);
  EXPECT_EQ(heir.max_preempt_cost, 7);
  EXPECT_EQ(configured_queue(content, "a.off").rules.preempt_after, std::nullopt);
  EXPECT_THAT(
      must(read_config_file("[cluster]\nexclusive_labels = 'sla'")).cluster.exclusive_labels,
      ElementsAre("sla"));
}

TEST(ClusterConfig, WarnsOfAResourceThatNoNodeHas) {
  const std::string queue = queue_table("a", "max = { fpag = 1, gpu = 1 }");
  EXPECT_THAT(warn_of_config(must(read_config_file(queue + "[local]\nresources = { gpu = 2 }"))),
              ElementsAre(HasSubstr("queue 'a' names the resource 'fpag', which no node has")));
}

TEST(ClusterConfig, WarnsOfAResourceThatOnlyAnotherPartitionHas) {
  const auto warnings = [](std::string_view keys, std::string_view labels) {
    return warn_of_config(must(read_config_file(compose(
        "cluster.exclusive_labels = ['big']\nlocal.resources.gpu = 2\nlocal.labels = [{}]\n{}",
        labels, queue_table("a", std::string(keys))))));
  };
  EXPECT_THAT(warnings("min.gpu = 1\nlabel_min.big = '50%'", "'big'"),
              ElementsAre("queue 'a' names the resource 'gpu' in min, which holds only on nodes "
                          "that have none; the nodes that do have it go by label_min.big"));
  EXPECT_THAT(warnings("max.gpu = 0\nlabel_min.big = '50%'", "'big'"),
              ElementsAre(HasSubstr("go by label_max.big")));
  EXPECT_THAT(warnings("label_min.big.gpu = 1", ""), ElementsAre(HasSubstr("go by min")));
  EXPECT_THAT(warnings("min.gpu = 1", "'big'"), IsEmpty());
  EXPECT_THAT(warnings("min = '50%'\nlabel_min.big.gpu = 1", "'big'"), IsEmpty());
}

TEST(ClusterConfig, TakesManyThousandQueues) {
  std::string content;
  for (int leaf = 0; leaf < 10'000; ++leaf) {
    content += queue_table(compose("team{}.user{}", leaf % 100, leaf), "max = { cores = 4 }");
  }
  EXPECT_EQ(must(read_config_file(content)).cluster.queues.size(), 10'101);
}

TEST(ClusterConfig, ATemplateAndAChildInheritASitesKeys) {
  const std::string content = queue_table("p", R"(max_task = { memory = "8GiB", cores = 4 }
          max_lifetime = "1h"
          default_labels = ["ssd"]
          user_weights = { "jo.li" = 2 }
          on_demand = true
          template = { weight = 2, max_task.cores = 1, label_max.ssd = "50%" })") +
                              queue_table("p.a", "max_lifetime = 'never'\nallowed_labels = []");
  const QueueSpec made = *configured_queue(content, "p").child_template;
  EXPECT_EQ(made.weight, 2);
  EXPECT_THAT(made.rules.max_task, ElementsAre(Pair("cores", 1), Pair("memory", 8192)));
  EXPECT_EQ(made.rules.max_lifetime, 1h);
  EXPECT_EQ(made.label_max.at("ssd").fraction_of_each, 0.5);
  const QueueRules child = configured_queue(content, "p.a").rules;
  EXPECT_FALSE(child.max_lifetime);
  EXPECT_THAT(child.default_labels, IsEmpty());
  EXPECT_THAT(child.user_weights, ElementsAre(Pair("jo.li", 2)));
}

TEST(ClusterConfig, ABadKeyOfASiteGetsItsLineAndARemedy) {
  for (const auto& [keys, told] : std::vector<std::pair<std::string, std::string>>{
           {"user_limit_factor = -1", R"(, or "none")"},
           {"min_user_share = 25", "write a number from 0 to 1"},
           {"user_weights = { ann = 0 }", "0 is out of range"},
           {"user_weights = ['ann']", "write it as { ann = 2 }"},
           {"running_jobs_by_user = { 'ann,bo' = 1 }", "several names in one"},
           {"max_jobs = 1.5", "a whole number"},
           {"max_task = { memory = '50%' }", "cannot be a percentage"},
           {"max_lifetime = '0s'", R"(or "never")"},
           {"default_lifetime = '2h'\nmax_lifetime = '1h'", "above its max_lifetime of 1h"},
           {"default_labels = ['x']\nallowed_labels = ['y']", "not among its allowed_labels"},
           {"label_min.ssd = '50%'", "the label 'ssd' is not exclusive"},
           {"label_max = { ssd = 5 }", "a table of resources or a percentage"},
           {"template = { weight = 2 }", "add on_demand = true"},
           {"parent = false\non_demand = true", "parent is false"},
           {"template = { path = 'x' }\nparent = true", "unknown key 'path'"},
           {"template.template.template = {}\nparent = true", "unknown key 'template'"},
           {"template.min.cores = 8\nparent = true\nmax.cores = 4", "that queue 'a' has"},
           {"on_demand = true\n[market]\nqueue = 'a'", "each needs an account"}}) {
    EXPECT_THAT(refusal(read_config_file(queue_table("a", keys))),
                ::testing::AllOf(StartsWith("c.toml:3"), HasSubstr(told)));
  }
}

TEST(ClusterConfig, ABadPlacementRuleGetsItsLineAndARemedy) {
  for (const auto& [keys, told] : std::vector<std::pair<std::string, std::string>>{
           {"", "the rule has no queue"},
           {"queue = 'a.%usr'", "did you mean '%user'?"},
           {"queue = 'u_%user'", "is no variable"},
           {"queue = 'a..%user'", "remove the extra dot"},
           {"queue = '%specified.%specified'", "more than once"},
           {"queue = 'a', reject = true", "has no use for queue"},
           {"queue = 'a.b', create_parent = true", "add create = true"},
           {"queue = 'a', users = []", "names nobody"},
           {"queue = 'a', otherwise = 'skip'", "one of next, reject, default"}}) {
    EXPECT_THAT(
        refusal(read_config_file(compose("placement = [{{ reject = true }},\n{{ {} }}]", keys))),
        ::testing::AllOf(StartsWith("c.toml:2"), HasSubstr(told)));
  }
  EXPECT_THAT(refusal(read_config_file("[placement]\nqueue = 'a'")), HasSubstr("double brackets"));
}

}  // namespace heddle::testing

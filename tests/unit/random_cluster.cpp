#include "random_cluster.h"

#include <algorithm>

#include "unit_test.h"

namespace heddle::testing {
namespace {

void add_to(Amounts& sum, const Amounts& more) {
  for (const auto& [name, amount] : more) sum[name] += amount;
}

// Of the resources that `limit` names, and of which `part` has some.
void expect_within(const Amounts& used, const Amounts& limit, const Amounts& part) {
  for (const auto& [name, most] : limit) {
    if (part.contains(name) && part.at(name) > 0) {
      EXPECT_LE(used.at(name), most + 1e-6) << name;
    }
  }
}

}  // namespace

RandomCluster::RandomCluster(unsigned seed) : random_(seed), control_(draw_queues(), {}) {
  for (std::int64_t count = 1 + below(5); count > 0; --count) {
    NodeSpec spec{.name = compose("n{}", nodes_.size()),
                  .capacity = {.millicores = 2000 << below(3),
                               .memory_mib = 4096 << below(3),
                               .tasks = 4 + below(12)}};
    if (one_in(2)) spec.resources["gpu"] = 1 + below(4);
    nodes_.push_back({.spec = spec});
    report(nodes_.size() - 1);
  }
}

QueueSpec RandomCluster::draw_queue(std::string path, QueueId parent) {
  QueueSpec queue{
      .path = std::move(path), .parent = parent, .weight = static_cast<double>(below(4))};
  if (one_in(3)) queue.min.fraction_of_each = 0.4;
  if (one_in(5)) queue.min.amounts["cores"] = 2;
  if (one_in(4)) queue.max.amounts["memory"] = static_cast<double>(4096 << below(2));
  if (one_in(6)) queue.max.fraction_of_each = 0.6;
  if (one_in(10)) queue.user_max.amounts["memory"] = 4096;
  if (one_in(10)) queue.max_running_jobs = 1 + below(3);
  queue.rules = {.policy = static_cast<Policy>(below(3)),
                 .backfill = !one_in(8),
                 .demand_weight = static_cast<DemandWeight>(below(4)),
                 .priority_mode = static_cast<PriorityMode>(below(2)),
                 .max_priority = 5,
                 .max_hold = 40s};
  if (one_in(3)) queue.rules.age_step = 20s;
  return queue;
}

// The tree is always the same, so that one config can replace another.
ClusterSpec RandomCluster::draw_queues() {
  ClusterSpec cluster;
  cluster.queues.resize(1);
  leaves_ = {"a", "b", "p.c", "p.q.d", "p.q.e"};
  for (const auto& [path, parent] : {std::pair{"p", 0U},
                                     {"p.q", 1U},
                                     {"a", 0U},
                                     {"b", 0U},
                                     {"p.c", 1U},
                                     {"p.q.d", 2U},
                                     {"p.q.e", 2U}}) {
    cluster.queues.push_back(draw_queue(path, QueueId{parent}));
    cluster.queues[parent].is_leaf = false;
  }
  return cluster;
}

GroupSpec RandomCluster::draw_group() {
  // So many sizes that some must share a class.
  GroupSpec group{.count = 1 + below(6),
                  .memory_mib = one_in(2) ? 512 << below(4) : 1 + below(6000)};
  if (one_in(2)) group.millicores = 500 * (1 + below(6));
  if (one_in(6)) group.resources["gpu"] = 1 + below(2);
  return group;
}

void RandomCluster::submit() {
  JobSpec spec{.queue = leaves_[static_cast<std::size_t>(below(std::ssize(leaves_)))],
               .priority = below(7) - 2};
  for (std::int64_t groups = 1 + below(3); groups > 0; --groups)
    spec.groups.push_back(draw_group());
  spec.groups[0].master = one_in(4);
  if (one_in(4)) spec.cpu = static_cast<CpuClass>(below(3));
  if (!one_in(3)) spec.time_limit = 1s * (1 + below(60));
  std::ignore = control_.submit(now_, {.name = compose("u{}", below(3))}, spec);
}

void RandomCluster::disturb() {
  const std::int64_t what = below(12);
  if (what < 8 || jobs_.empty()) {
    for (std::int64_t count = one_in(60) ? 100 : 1; count > 0; --count) submit();
    return;
  }
  const JobId job = std::next(jobs_.begin(), below(std::ssize(jobs_)))->first;
  if (what == 8) {
    control_.cancel(job, Urgency::kAtOnce);
  } else if (what == 9) {
    const std::string& queue = leaves_[static_cast<std::size_t>(below(std::ssize(leaves_)))];
    std::ignore = control_.change({}, job, {.priority = below(5), .queue = queue});
  } else if (what == 10 && one_in(3)) {
    must(control_.reconfigure(draw_queues()));
  } else if (what == 11) {
    const auto node = static_cast<std::size_t>(below(std::ssize(nodes_)));
    nodes_[node].accepts_tasks = one_in(2);
    std::erase_if(tasks_, [&](const auto& task) { return raw(task.second.node) == node; });
    report(node);
  }
}

void RandomCluster::report(std::size_t node) { control_.observe_node(now_, nodes_[node]); }

void RandomCluster::end(AttemptId id, const Outcome& outcome) {
  control_.observe_end(now_, tasks_.extract(id).mapped().node, id, outcome);
}

void RandomCluster::step() {
  now_ = std::min(now_ + 1s * below(5), wake_at_.value_or(Time::max()));
  for (const auto& [id, task] : std::map(tasks_)) {
    if (task.ends <= now_) end(id, {.exit_code = 0});
  }
  for (std::int64_t events = below(3); events > 0; --events) disturb();
  decide();
  control_.audit();
  check_nodes();
  check_shares();
  check_reasons();
}

void RandomCluster::decide() {
  const Round round = control_.decide(now_);
  wake_at_ = round.wake_at;
  EXPECT_GT(wake_at_.value_or(Time::max()), now_);
  for (const auto& job : round.writes.new_jobs) jobs_[job->id].job = job;
  for (const auto& [id, job] : round.writes.changed_jobs) jobs_[id].job = job;
  for (const auto& [id, status] : round.writes.statuses) jobs_[id].status = status;
  std::erase_if(jobs_, [](const auto& entry) { return is_over(entry.second.status.state); });

  std::vector<AttemptId> started;
  for (const Decision& decision : round.decisions) {
    if (const auto* const start = std::get_if<Start>(&decision)) {
      const Launch& launch = start->launch;
      const Duration run =
          std::min<Duration>(1s * (1 + below(60)), launch.job->spec.time_limit.value_or(1h));
      tasks_[launch.attempt] = {.node = start->node, .group = launch.group, .ends = now_ + run};
      started.push_back(launch.attempt);
      history_ += compose("{}@{} ", to_string(launch.attempt), raw(start->node));
    } else if (const auto* const stop = std::get_if<Stop>(&decision);
               stop != nullptr && tasks_.contains(stop->attempt)) {
      tasks_.at(stop->attempt).ends = now_;
    }
  }
  check_limits(started);
}

Amounts RandomCluster::size_of(AttemptId id) const {
  const Job& job = *jobs_.at(id.job).job;
  const std::uint32_t group = tasks_.at(id).group;
  Amounts size{{"cores", static_cast<double>(job.shape(group).millicores) / 1000},
               {"memory", static_cast<double>(job.shape(group).memory_mib)},
               {"slots", 1}};
  for (const auto& [name, amount] : job.spec.groups[group].resources)
    size[name] = static_cast<double>(amount);
  return size;
}

void RandomCluster::check_nodes() const {
  std::vector<Amounts> used(nodes_.size());
  for (const auto& [id, task] : tasks_) add_to(used[raw(task.node)], size_of(id));
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    const NodeSpec& spec = nodes_[node].spec;
    EXPECT_TRUE(nodes_[node].accepts_tasks || used[node].empty());
    expect_within(
        used[node],
        {{"cores", static_cast<double>(spec.capacity.millicores) / 1000},
         {"memory", static_cast<double>(spec.capacity.memory_mib)},
         {"slots", static_cast<double>(spec.capacity.tasks)},
         {"gpu", static_cast<double>(spec.resources.empty() ? 0 : spec.resources.at("gpu"))}},
        used[node]);
  }
}

// A reload or a lost node may leave a queue over a limit, but no start does.
void RandomCluster::check_limits(const std::vector<AttemptId>& started) const {
  const ClusterSpec& cluster = control_.cluster();
  const auto lineage = [&](JobId id) {
    return cluster.lineage(must(find_queue(cluster, jobs_.at(id).job->spec.queue)));
  };
  std::map<QueueId, Amounts> used;
  std::map<std::pair<QueueId, std::string>, Amounts> by_user;
  for (const auto& [id, task] : tasks_) {
    for (const QueueId queue : lineage(id.job)) {
      add_to(used[queue], size_of(id));
      add_to(by_user[{queue, jobs_.at(id.job).job->owner.name}], size_of(id));
    }
  }
  const std::vector<QueueView> views = control_.queues();
  for (const AttemptId id : started) {
    for (const QueueId queue : lineage(id.job)) {
      const QueueSpec& spec = cluster.at(queue);
      expect_within(used[queue], spec.max.amounts, size_of(id));
      expect_within(used[queue], views[raw(queue)].max, size_of(id));
      expect_within(by_user[{queue, jobs_.at(id.job).job->owner.name}], spec.user_max.amounts,
                    size_of(id));
      if (id.serial > 1 || !spec.max_running_jobs) continue;
      EXPECT_LE(views[raw(queue)].running_jobs, *spec.max_running_jobs);
    }
  }
}

void RandomCluster::check_shares() const {
  Amounts total{{"cores", 0}, {"memory", 0}, {"gpu", 0}};
  for (const NodeReport& node : nodes_) {
    if (!node.accepts_tasks) continue;
    total["cores"] += static_cast<double>(node.spec.capacity.millicores) / 1000;
    total["memory"] += static_cast<double>(node.spec.capacity.memory_mib);
    if (!node.spec.resources.empty())
      total["gpu"] += static_cast<double>(node.spec.resources.at("gpu"));
  }
  const std::vector<QueueView> views = control_.queues();
  bool all_have_enough = true;
  bool something_ran_out = false;
  for (const QueueView& queue : views) {
    for (const auto& [name, share] : queue.share) {
      const double most =
          std::min(total.at(name), queue.max.contains(name) ? queue.max.at(name) : 1e18);
      EXPECT_LE(share, std::min(most, queue.demand.at(name)) + 0.002) << name;
      all_have_enough = all_have_enough && share > queue.demand.at(name) - 0.002;
      something_ran_out =
          something_ran_out || (share > most - 0.002 && queue.demand.at(name) > share);
    }
  }
  const bool only_max_limits = std::ranges::all_of(
      control_.cluster().queues,
      [](const QueueSpec& queue) { return queue.user_max.empty() && !queue.max_running_jobs; });
  EXPECT_TRUE(all_have_enough || something_ran_out || !only_max_limits)
      << "a share was left that somebody wants";
}

// A reason is found by putting each node to the test, so a job that could start has none.
void RandomCluster::check_reasons() const {
  for (const auto& [id, record] : jobs_) {
    const bool waits = !record.status.cancelling && record.status.total().left() > 0;
    const std::optional<WaitReason> reason = control_.why_waiting(id, now_);
    EXPECT_EQ(waits, reason && !explain(*reason).empty()) << "job " << raw(id);
  }
}

}  // namespace heddle::testing

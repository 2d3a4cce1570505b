// What happens in a RandomCluster.

#include "core/sched/random_cluster.h"

#include <algorithm>

#include "support/unit/unit_test.h"

namespace heddle::testing {

RandomCluster::RandomCluster(unsigned seed, bool rich, bool has_site_limits)
    : random_(seed), rich_(rich), has_site_limits_(has_site_limits), control_(draw_queues(), {}) {
  for (std::int64_t count = 1 + below(5); count > 0; --count) {
    NodeSpec spec{.name = compose("n{}", nodes_.size()),
                  .capacity = {.millicores = 2000 << below(3),
                               .memory_mib = 4096 << below(3),
                               .tasks = 4 + below(12)}};
    if (one_in(2)) spec.resources["gpu"] = 1 + below(4);
    spec.rack = compose("r{}", below(2));
    if (one_in(3)) spec.labels.emplace_back("ssd");
    if (one_in(8)) spec.labels.emplace_back("sla");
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
  if (rich_ && !one_in(4)) queue.rules.preempt_after = 5s * below(3);
  queue.rules.preemptible = !one_in(10);
  return queue;
}

// The tree is always the same, so that one config can replace another.
ClusterSpec RandomCluster::draw_queues() {
  ClusterSpec cluster;
  cluster.queues.resize(1);
  if (rich_ && one_in(2)) cluster.exclusive_labels = {"sla"};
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
  if (has_site_limits_) draw_site_limits(cluster);
  return cluster;
}

void RandomCluster::draw_site_limits(QueueSpec& queue) {
  if (one_in(3)) queue.rules.user_limit_factor = 0.5 * static_cast<double>(1 + below(4));
  if (one_in(2)) queue.rules.min_user_share = 0.2 * static_cast<double>(below(4));
  if (one_in(3)) queue.rules.user_weights["u0"] = one_in(2) ? 2 : 0.5;
  if (one_in(10)) queue.running_jobs_by_user["u1"] = 1;
  if (one_in(10)) queue.max_jobs = 20;
  if (one_in(10)) queue.user_max_jobs = 10;
  if (one_in(4)) queue.label_max["ssd"].amounts["memory"] = 3000;
  if (one_in(6)) queue.label_max[one_in(2) ? "ssd" : "sla"].fractions["cores"] = 0.5;
}

void RandomCluster::draw_site_limits(ClusterSpec& cluster) {
  for (QueueSpec& queue : cluster.queues) {
    if (queue.path != kRootPath) draw_site_limits(queue);
    if (queue.is_leaf) continue;
    QueueSpec child = draw_queue("", kRootQueue);
    draw_site_limits(child);
    queue.child_template = std::make_shared<const QueueSpec>(std::move(child));
    queue.on_demand = true;
  }
  cluster.mappings = {{.who = {.users = {"u2"}},
                       .queue = "%specified.%user",
                       .create = true,
                       .create_parent = true}};
  leaves_.insert(leaves_.end(), {"m", "p.m", "p.n", "p.q.m"});
}

GroupSpec RandomCluster::draw_group() {
  // So many sizes that some must share a class.
  GroupSpec group{.count = 1 + below(6),
                  .memory_mib = one_in(2) ? 512 << below(4) : 1 + below(6000)};
  if (one_in(2)) group.millicores = 500 * (1 + below(6));
  if (one_in(6)) group.resources["gpu"] = 1 + below(2);
  return group;
}

void RandomCluster::draw_rules(JobSpec& spec) {
  spec.gang = !spec.groups[0].master && one_in(3);
  spec.grace = 3s * below(3);
  if (one_in(6)) spec.near = static_cast<Scope>(below(2));
  if (one_in(6)) spec.prefer_near = static_cast<Scope>(below(2));
  for (GroupSpec& group : spec.groups) {
    if (spec.gang) group.count = 1 + below(3);
    if (one_in(8)) group.labels = {one_in(2) ? "ssd" : "sla"};
    if (one_in(3)) group.tags = {compose("t{}", below(2))};
    if (one_in(8)) group.avoid = {compose("t{}", below(2))};
    if (one_in(12)) group.with = {compose("t{}", below(2))};
    if (one_in(10)) group.spread = static_cast<Scope>(below(2));
    if (one_in(10)) group.max_per_node = 2;
    if (one_in(10)) group.prefer_nodes = {"n1"};
    group.preempt_cost = static_cast<double>(below(4));
  }
}

void RandomCluster::submit() {
  JobSpec spec{.queue = leaves_[static_cast<std::size_t>(below(std::ssize(leaves_)))],
               .priority = below(7) - 2};
  for (std::int64_t groups = 1 + below(3); groups > 0; --groups) {
    spec.groups.push_back(draw_group());
  }
  spec.groups[0].master = one_in(4);
  if (one_in(4)) spec.cpu = static_cast<CpuClass>(below(rich_ ? 3 : 2));
  if (rich_) draw_rules(spec);
  if (!one_in(3)) spec.time_limit = 1s * (1 + below(60));
  std::ignore = control_.admission().submit(now_, {.name = compose("u{}", below(3))}, spec);
}

void RandomCluster::disturb() {
  const std::int64_t what = below(12);
  if (what < 8 || jobs_.empty()) {
    for (std::int64_t count = one_in(60) ? 100 : 1; count > 0; --count) submit();
    return;
  }
  const JobId job = std::next(jobs_.begin(), below(std::ssize(jobs_)))->first;
  owed_.clear();  // Any of these may end a need.
  if (what == 8) {
    control_.tasks().cancel(job, Urgency::kAtOnce);
  } else if (what == 9) {
    const std::string& queue = leaves_[static_cast<std::size_t>(below(std::ssize(leaves_)))];
    std::ignore = control_.admission().change({}, job, {.priority = below(5), .queue = queue});
  } else if (what == 10 && one_in(3)) {
    must(control_.reconfigure(draw_queues()));
  } else if (what == 11) {
    const auto node = static_cast<std::size_t>(below(std::ssize(nodes_)));
    nodes_[node].accepts_tasks = one_in(2);
    std::erase_if(tasks_, [&](const auto& task) { return raw(task.second.node) == node; });
    report(node);
  }
}

void RandomCluster::report(std::size_t node) {
  control_.reconciler().observe_node(now_, nodes_[node]);
}

void RandomCluster::end_due_tasks() {
  for (const auto& [id, task] : std::map(tasks_)) {
    if (task.ends > now_) continue;
    tasks_.erase(id);
    control_.tasks().observe_end(now_, task.node, id,
                                 {.exit_code = one_in(30) ? 1 : 0, .interrupted = task.stopped});
    if (!jobs_.at(id.job).job->spec.groups[task.group].tags.empty()) owed_.clear();
  }
}

void RandomCluster::step() {
  now_ = std::min(now_ + 1s * below(5), wake_at_.value_or(Time::max()));
  end_due_tasks();
  for (std::int64_t events = below(3); events > 0; --events) disturb();
  decide();
}

bool RandomCluster::come_to_rest() {
  is_resting_ = true;
  for (const auto& [id, record] : jobs_) {
    if (record.job->spec.time_limit) control_.tasks().cancel(id, Urgency::kAtOnce);
  }
  owed_.clear();
  for (auto& [id, task] : tasks_) task.ends = task.stopped ? task.ends : Time::max();
  for (int rounds = 0; rounds < 1000 && !::testing::Test::HasFailure(); ++rounds) {
    decide();
    Time next = wake_at_.value_or(Time::max());
    for (const auto& [id, task] : tasks_) next = std::min(next, task.ends);
    if (next == Time::max()) return true;
    now_ = next;
    end_due_tasks();
  }
  return false;
}

void RandomCluster::decide() {
  const Round round = control_.decide(now_);
  wake_at_ = round.wake_at;
  EXPECT_GT(wake_at_.value_or(Time::max()), now_);
  for (const auto& job : round.writes.new_jobs) jobs_[job->id].job = job;
  for (const auto& [id, job] : round.writes.changed_jobs) jobs_[id].job = job;
  for (const auto& [id, status] : round.writes.statuses) jobs_[id].status = status;
  std::erase_if(jobs_, [](const auto& entry) { return is_over(entry.second.status.state); });

  started_.clear();
  for (const Decision& decision : round.decisions) {
    std::visit([this](const auto& which) { take_in(which); }, decision);
  }
  control_.view().audit();
  check_nodes();
  check_limits();
  check_shares();
  check_reasons();
  check_gangs();
  for (const AttemptId id : started_) check_rules(id);
  for (const AttemptId id : started_) check_site_limits(id);
  check_takers();
}

void RandomCluster::take_in(const Start& start) {
  const Launch& launch = start.launch;
  const Duration run =
      std::min<Duration>(1s * (1 + below(60)), launch.job->spec.time_limit.value_or(1h));
  tasks_[launch.attempt] = {
      .node = start.node, .group = launch.group, .ends = is_resting_ ? Time::max() : now_ + run};
  started_.push_back(launch.attempt);
  history_ += compose("{}@{} ", to_string(launch.attempt), raw(start.node));
}

void RandomCluster::take_in(const Warn& warn) {
  Task& task = tasks_.at(warn.attempt);
  task.warned = now_;
  if (one_in(3)) task.ends = std::min(task.ends, now_ + 1s);
  history_ += compose("-{} ", to_string(warn.attempt));
}

void RandomCluster::take_in(const Stop& stop) {
  if (!tasks_.contains(stop.attempt)) return;
  Task& task = tasks_.at(stop.attempt);
  task.ends = now_;
  task.stopped = true;
  const Attempt attempt = control_.view().attempt_of(*control_.view().find_running(stop.attempt));
  if (attempt.reason != EndReason::kPreempted) return;
  const JobRecord& victim = jobs_.at(stop.attempt.job);
  EXPECT_GE(now_, task.warned.value() + victim.job->spec.grace);
  ++kills_;
  // The rest of a broken gang goes whether or not anyone still needs the room.
  if (!victim.status.gang || !victim.status.gang->fate) owed_.emplace(attempt.notice->taker, now_);
}

}  // namespace heddle::testing

#include "sim/replay/history_replay.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "codec/json_values.h"
#include "config/cluster_config.h"
#include "core/lifecycle/rules/admission_rules.h"
#include "core/lifecycle/rules/made_queues.h"
#include "sim/replay/history_jobs.h"

namespace heddle::sim {
namespace {

struct PastStep {
  Time at;
  std::size_t job = 0;
  bool cancels = false;
};

// The record has what the job's queue filled in, which another config must be free to fill in
// otherwise. A priority that the queue would not have granted was set later, and stands.
void undo_defaults(HistoryJob& job, const QueueSpec& leaf) {
  for (GroupSpec& group : job.spec.groups) {
    if (group.labels == leaf.rules.default_labels) group.labels.clear();
  }
  Warnings unheard;
  const Result<std::int64_t> granted = grant_priority(
      leaf, {.name = job.user, .group_names = job.user_groups}, job.spec.priority, unheard);
  if (!granted || *granted != job.priority) job.spec.priority = job.priority;
}

Time arrival_of(const HistoryJob& job, Time from) {
  if (job.submitted >= from) return Time(job.submitted - from);
  // Those that ran then get their room before those that waited.
  return Time(Duration(job.started && *job.started <= from ? 0 : 1));
}

std::int64_t count_tasks(const HistoryJob& job) {
  if (job.spec.master) return std::max<std::int64_t>(std::ssize(job.attempts), 1);
  std::int64_t tasks = 0;
  for (const GroupSpec& group : job.spec.groups) tasks += group.count;
  return tasks;
}

std::int64_t count_unstarted(const HistoryJob& job) {
  if (job.spec.master) return job.started ? 0 : 1;
  return count_tasks(job) - std::ranges::count(job.attempts, 1, &HistoryAttempt::number);
}

}  // namespace

Time start_of(const ClusterHistory& history) {
  if (history.jobs.empty()) return history.frame.from;
  return std::max(history.frame.from,
                  std::ranges::min_element(history.jobs, {}, &HistoryJob::submitted)->submitted);
}

HistoryReplay::HistoryReplay(ClusterHistory history, const ClusterSpec& in_force)
    : history_(std::move(history)) {
  history_.frame.from = start_of(history_);
  std::map<std::string, QueueSpec> leaves;
  for (const QueueSpec& queue : in_force.queues) {
    configured_[queue.path] = queue.opening;
    leaves[queue.path] = queue;
  }
  for (HistoryJob& job : history_.jobs) {
    const auto [leaf, is_new] = leaves.try_emplace(job.spec.queue);
    if (is_new) {
      const Result<Destination> made = plan_queue_again(in_force, job.spec.queue);
      if (made) leaf->second = made->leaf(in_force);
    }
    undo_defaults(job, leaf->second);
  }
}

Result<> HistoryReplay::check(const ClusterSpec& cluster) const {
  return check_resource_count(cluster, history_.frame.nodes);
}

Workload HistoryReplay::workload(const ClusterSpec& cluster) const {
  Workload workload{.nodes = history_.frame.nodes, .openings = openings_under(cluster)};
  std::vector<PastStep> steps;
  steps.reserve(history_.jobs.size());
  for (std::size_t position = 0; position < history_.jobs.size(); ++position) {
    const HistoryJob& job = history_.jobs[position];
    const Time arrival = arrival_of(job, history_.frame.from);
    steps.push_back({.at = arrival, .job = position});
    workload.tasks += count_tasks(job);
    if (!job.cancelled || !job.ended) continue;
    steps.push_back({.at = std::max(arrival, Time(*job.ended - history_.frame.from)),
                     .job = position,
                     .cancels = true});
  }
  std::ranges::stable_sort(steps, {}, &PastStep::at);
  workload.steps = steps.size();
  workload.step = [this, steps = std::move(steps)](std::size_t position) {
    const PastStep& step = steps[position];
    const HistoryJob& job = history_.jobs[step.job];
    if (!step.cancels) return Step{.at = step.at, .action = submit_of(job, history_.frame)};
    return Step{.at = step.at, .action = Cancel{.job = label_of(job), .may_be_over = true}};
  };
  return workload;
}

// An account's own figures count, except where `cluster` edits that of the config in force.
std::map<std::string, Opening> HistoryReplay::openings_under(const ClusterSpec& cluster) const {
  std::map<std::string, Opening> openings;
  for (const HistoryAccount& account : history_.frame.accounts) {
    openings[account.queue] = {.budget = account.balance, .rate = account.rate};
  }
  for (const QueueSpec& queue : cluster.queues) {
    const auto own = openings.find(queue.path);
    const auto before = configured_.find(queue.path);
    if (own == openings.end() || before == configured_.end()) continue;
    if (queue.opening.budget != before->second.budget) own->second.budget = queue.opening.budget;
    if (queue.opening.rate != before->second.rate) own->second.rate = queue.opening.rate;
  }
  return openings;
}

Json HistoryReplay::summary() const {
  const Time from = history_.frame.from;
  std::int64_t started = 0;
  double total_s = 0;
  double longest_s = 0;
  for (const HistoryJob& job : history_.jobs) {
    if (!job.started) continue;
    const double wait_s = std::max(to_seconds(*job.started - std::max(job.submitted, from)), 0.0);
    ++started;
    total_s += wait_s;
    longest_s = std::max(longest_s, wait_s);
  }
  return {{"from", plain_number(to_seconds(from.time_since_epoch()))},
          {"to", plain_number(to_seconds(history_.frame.to.time_since_epoch()))},
          {"jobs", history_.jobs.size()},
          {"nodes", history_.frame.nodes.size()},
          {"recorded",
           {{"started", started},
            {"mean_wait_s", plain_number(started > 0 ? total_s / static_cast<double>(started) : 0)},
            {"max_wait_s", plain_number(longest_s)}}}};
}

Warnings HistoryReplay::assumptions() const {
  std::int64_t early = 0;
  std::int64_t unfinished = 0;
  std::int64_t unstarted = 0;
  std::int64_t cancelled = 0;
  std::int64_t applications = 0;
  for (const HistoryJob& job : history_.jobs) {
    early += job.submitted < history_.frame.from ? 1 : 0;
    unfinished += job.ended ? 0 : 1;
    unstarted += count_unstarted(job);
    cancelled += job.cancelled ? 1 : 0;
    applications += job.spec.master ? 1 : 0;
  }
  Warnings all;
  const auto note = [&](std::int64_t count, std::string_view noun, std::string_view text) {
    if (count > 0) all.push_back(compose("{} {}", counted(count, noun), text));
  };
  if (history_.jobs.empty()) {
    all.emplace_back("no job waited or ran in that span; try a longer one");
  }
  if (history_.frame.nodes.empty()) {
    all.emplace_back("no job can start, since there is no node now");
  }
  note(early, "job", "came before the span: what was left of each arrives at its start");
  note(unfinished, "job",
       "had not finished: a running task lasts as long as it had so far, and at least to the "
       "span's end");
  note(unstarted, "task",
       "never ran: each lasts as long as is usual in its group, or else to the span's end");
  note(cancelled, "job", "ended by cancellation: that comes at the same time under any config");
  note(applications, "YARN application",
       "took part: each container is asked for when it was really granted, so the wait that it "
       "had is kept");
  note(history_.frame.lost_nodes, "node", "had been lost: the replay goes without");
  return all;
}

}  // namespace heddle::sim

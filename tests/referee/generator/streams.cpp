#include <algorithm>

#include "referee/generator/clusters.h"
#include "referee/generator/families.h"
#include "referee/generator/jobs.h"
#include "referee/limits.h"
#include "referee/properties/progress.h"

namespace heddle::referee {
namespace {

constexpr Millis kLastWatchedArrival = 50 * kSecond;

// A series of jobs, which brings more work than its queue can do.
struct Series {
  Job next;
  Millis period = 0;

  void add_up_to(Millis end, Model& model) {
    for (; next.at <= end; next.at += period) model.jobs.push_back(next);
  }
};

void add_watched_job(Dice& dice, Model& model) {
  const std::size_t leaf = dice.pick(leaves_of(model));
  Job job = dice.chance(50) ? varied_job(dice, model, leaf, kLarge)
                            : plain_job(dice, model, leaf, kLarge);
  job.role = Role::kWatched;
  job.at = dice.between(1, kLastWatchedArrival / kSecond) * kSecond;
  if (dice.chance(20)) job.priority = 2;
  if (!job.is_gang) {
    for (Group& group : job.groups) group.count = std::min<std::int64_t>(group.count, 2);
  }
  // By design, that policy lets shorter jobs pass for hours, which is too long to play.
  Rules& rules = model.queues[leaf].rules;
  if (rules.policy == "turnaround") rules.policy = "fifo";
  model.jobs.push_back(std::move(job));
}

// One job of endless tasks would be first for good in a leaf that goes by arrival, and would never
// give up its place among the running jobs. The promise does not cover that.
bool may_be_one_job(const Model& model, std::size_t leaf) {
  const auto limits_jobs = [&](std::size_t position) {
    const Queue& queue = model.queues[position];
    return std::min({queue.max_running_jobs, queue.user_max_running_jobs,
                     queue.first_user_running_jobs}) != kUnlimited;
  };
  const bool is_shared = std::ranges::any_of(
      model.jobs, [&](const Job& job) { return job.role == Role::kWatched && job.queue == leaf; });
  return (!is_shared || model.queues[leaf].rules.policy == "fair") &&
         std::ranges::none_of(model.lineage(leaf), limits_jobs);
}

std::int64_t tasks_at_once(const Model& model, const Job& job) {
  const Amount room = resolve_limits(model.queues, model.nodes, Rounding::kUp)[job.queue].ceiling;
  std::int64_t tasks = kUnlimited;
  for (const std::size_t resource : kResources) {
    const std::int64_t need = job.groups[0].need[resource];
    if (need > 0) tasks = std::min(tasks, room[resource] / need);
  }
  return tasks;
}

void add_stream(Dice& dice, Model& model, const Job& rival, std::vector<Series>& series) {
  const std::size_t leaf = dice.chance(40) ? rival.queue : dice.pick(leaves_of(model));
  Job job = plain_job(dice, model, leaf, dice.chance(85) ? kSmall : kLarge);
  if (dice.chance(50)) job.user = rival.user;
  if (dice.chance(6)) job.priority = dice.pick({1, 3});
  Group& group = job.groups[0];
  if (dice.chance(50)) group.tags = rival.groups.back().avoid;
  if (dice.chance(20)) group.avoid = rival.groups.back().tags & ~group.tags;
  // Tasks that all end at once would leave the node empty, and make it too easy.
  const bool is_one_job = may_be_one_job(model, leaf) && dice.chance(75);
  const std::int64_t at_once = tasks_at_once(model, job);
  if (!is_one_job) {
    job.role = Role::kStream;
    group.count = at_once / 2 + 1;
    const Millis period = (group.duration * 2 / 5) + kSecond;
    series.push_back({.next = std::move(job), .period = period});
    return;
  }
  job.role = Role::kEndless;
  group.count = kEndlessTasks;
  Job lead = job;
  lead.role = Role::kPlain;
  lead.groups[0].count = at_once / 2 + 1;
  lead.groups[0].duration = group.duration * dice.between(3, 7) / 10;
  model.jobs.push_back(std::move(lead));
  model.jobs.push_back(std::move(job));
}

}  // namespace

void make_streams(Dice& dice, Model& model) {
  add_cluster(dice, model);
  const std::size_t watched = dice.pick({1U, 1U, 2U, 3U});
  while (model.jobs.size() < watched) add_watched_job(dice, model);
  if (dice.chance(8)) {
    const std::size_t leaf = dice.pick(leaves_of(model));
    Job& service = model.jobs.emplace_back(plain_job(dice, model, leaf, kSmall));
    service.groups[0].duration = service.time_limit = kNever;
  }
  std::vector<Series> series;
  for (std::int64_t left = dice.between(1, 3); left > 0; --left) {
    const Job rival = model.jobs[dice.below(watched)];
    add_stream(dice, model, rival, series);
  }
  for (Series& each : series) each.add_up_to(kLastWatchedArrival, model);
  for (std::size_t job = 0; job < watched; ++job) {
    model.until = std::max(model.until, kLastWatchedArrival + (progress_bound(model, job) * 5 / 4));
  }
  for (Series& each : series) each.add_up_to(model.until, model);
  model.changes.push_back({.at = model.jobs[0].at + (kSecond * dice.between(0, 20))});
  if (dice.chance(5)) add_reloads(dice, model);
}

}  // namespace heddle::referee

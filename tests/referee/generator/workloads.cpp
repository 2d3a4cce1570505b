#include <algorithm>

#include "referee/generator/clusters.h"
#include "referee/generator/families.h"
#include "referee/generator/jobs.h"

namespace heddle::referee {
namespace {

void add_varied_jobs(Dice& dice, Model& model, std::int64_t count) {
  const std::vector<std::size_t> leaves = leaves_of(model);
  const std::int64_t span = dice.pick({0, 30, 90, 90});
  const bool has_priorities = dice.chance(60);
  for (; count > 0; --count) {
    const std::size_t leaf = dice.pick(leaves);
    Job job = varied_job(dice, model, leaf, dice.pick({kSmall, kSmall, kLarge, Size{10, 100}}));
    job.at = kSecond * dice.between(0, span);
    if (has_priorities) job.priority = dice.pick({0, 0, 1, 2, 5, -1});
    job.names_unreserved_cores = job.cpu == Cpu::kShared && dice.chance(6);
    model.jobs.push_back(std::move(job));
  }
}

// Each leaf gets small jobs that its guarantee may cover, and large ones that tend to outrank them.
// Grounds for preemption chase each other most easily there.
void add_contestants(Dice& dice, Model& model) {
  for (const std::size_t leaf : leaves_of(model)) {
    for (std::int64_t left = dice.between(2, 3); left > 0; --left) {
      const bool is_large = left == 1 || (left == 3 && dice.chance(30));
      Job job = plain_job(dice, model, leaf, is_large ? Size{60, 100} : Size{15, 50});
      job.at = kSecond * dice.pick({0, 0, 1, 20});
      job.priority = dice.between(0, is_large ? 5 : 1);
      job.groups[0].count = dice.pick({1, 1, 2, 3});
      model.jobs.push_back(std::move(job));
    }
  }
}

void add_change(Dice& dice, Model& model, Millis at) {
  Change change{.at = at,
                .kind = dice.pick({Change::Kind::kCancel, Change::Kind::kNodeDown,
                                   Change::Kind::kSetQueue, Change::Kind::kSetJob})};
  if (change.kind == Change::Kind::kNodeDown) {
    change.subject = dice.below(model.nodes.size());
    if (dice.chance(75)) {
      model.changes.push_back({.at = at + (kSecond * dice.between(1, 60)),
                               .kind = Change::Kind::kNodeUp,
                               .subject = change.subject});
    }
  } else if (change.kind == Change::Kind::kSetQueue) {
    // An edit starts from the first config, so there is only one.
    if (std::ranges::count(model.changes, change.kind, &Change::kind) > 0) return;
    change.subject = 1 + dice.below(model.queues.size() - 1);
    change.queue = edited_queue(dice, model, change.subject);
  } else {
    change.subject = dice.below(model.jobs.size());
    change.at += model.jobs[change.subject].at;
    change.priority = dice.between(0, 5);
    if (dice.chance(40)) change.move_to = dice.pick(leaves_of(model));
  }
  model.changes.push_back(std::move(change));
}

// A task that reaches its time limit fails. Ten failures could set a node aside, which the log does
// not show.
void cut_one_job_short(Dice& dice, Model& model) {
  Job& job = model.jobs[dice.below(model.jobs.size())];
  if (job.tasks() < 10) job.time_limit = 25 * kSecond;
}

// Time for every task to run alone several times over, and for claims to lapse.
Millis time_to_finish(const Model& model) {
  Millis serial = 0;
  for (const Job& job : model.jobs) {
    for (const Group& group : job.groups) serial += group.count * (group.duration + kMinute);
  }
  return (4 * serial) + kHour;
}

}  // namespace

void make_workload(Dice& dice, Model& model) {
  if (dice.chance(30)) {
    add_contested_cluster(dice, model);
    add_contestants(dice, model);
    add_varied_jobs(dice, model, dice.between(0, 3));
  } else {
    add_cluster(dice, model);
    add_varied_jobs(dice, model, dice.between(3, 12));
  }
  std::ranges::stable_sort(model.jobs, {}, &Job::at);
  for (int left = dice.pick({0, 0, 0, 1, 2, 3}); left > 0; --left) {
    add_change(dice, model, kSecond * dice.between(1, 100));
  }
  const bool is_standing = model.family == Family::kStanding;
  if (!is_standing && dice.chance(25)) cut_one_job_short(dice, model);
  model.until = model.last_change() + (is_standing ? 4 * kHour : time_to_finish(model));
  model.changes.push_back({.at = dice.pick(model.jobs).at});
  model.changes.push_back({.at = kSecond * dice.between(1, 150)});
  model.changes.push_back({.at = model.until});
}

void make_masters(Dice& dice, Model& model) {
  const std::int64_t gib = dice.pick({8, 10, 16});
  const Node node{.capacity = {8 * kUnit[kCores], gib * kUnit[kMemory], 0}};
  model.nodes.assign(1 + dice.below(3), node);
  Rules& rules = model.queues[kRoot].rules;
  rules.master_percent = dice.pick({50, 50, 100});
  rules.preempt_after = dice.pick<Millis>({kNever, kNever, 0, 30 * kSecond});
  rules.policy = dice.pick({"fair", "fifo"});
  add_tree(dice, model, dice.between(1, 4));
  const std::vector<std::size_t> leaves = leaves_of(model);
  for (std::int64_t left = dice.between(2, 5); left > 0; --left) {
    const std::int64_t master = dice.between(1, (gib / 2) - 1);
    const std::int64_t worker = dice.between(gib / 2, gib - (model.nodes.size() > 1 ? 0 : master));
    model.jobs.push_back({
        .at = model.jobs.empty() ? 0 : kSecond * dice.pick({0, 0, 1, 20}),
        .queue = dice.pick(leaves),
        .user = dice.below(3),
        .groups = {{.need = {0, master * kUnit[kMemory], 0},
                    .duration = 6 * kHour,
                    .is_master = true},
                   {.count = dice.between(1, 3),
                    .need = {0, worker * kUnit[kMemory], 0},
                    .duration = kSecond * dice.between(10, 60)}},
    });
  }
  // A simulated master does not end with its workers, so only the oldest job is sure of a way out.
  model.jobs[0].role = Role::kWatched;
  model.changes.push_back({.at = kSecond * dice.between(0, 60)});
  model.until = time_to_finish(model);
}

}  // namespace heddle::referee

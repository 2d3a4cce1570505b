// The scheduler leaves no room idle that a task could use, so not every split can be had. These
// cases keep to two rules, under which taking turns with the whole cluster gives any split:
//
// - A queue that has the cluster to itself leaves no hole that another queue's task fits.
// - A share is worth at least kFewestTurns of the queue's own tasks or gangs, even if the cluster
//   is only half used. So rounding to whole tasks is well within the tolerance.

#include <algorithm>

#include "referee/generator/clusters.h"
#include "referee/generator/families.h"

namespace heddle::referee {
namespace {

constexpr Millis kLongestTask = kMinute;
constexpr std::int64_t kTaskLengths = 100;
constexpr std::int64_t kFewestTurns = 15;
constexpr std::int64_t kLeastShare = kWhole / 12;

std::int64_t fewest_tasks_on_a_node(std::int64_t nodes) {
  if (nodes == 1) return 8;
  return nodes <= 4 ? 4 : 2;
}

void add_alike_nodes(Dice& dice, Model& model, std::size_t count, std::int64_t units) {
  model.contested = dice.pick({kCores, kMemory, kMemory, kGpus});
  Node node{.capacity = {64 * kUnit[kCores], 1024 * kUnit[kMemory], 0}};
  node.capacity[model.contested] = units * kUnit[model.contested];
  model.nodes.assign(count, node);
  model.until = kTaskLengths * kLongestTask;
  model.changes.push_back({.at = kSecond * dice.between(0, 300)});
  Queue& root = model.queues[kRoot];
  if (dice.chance(20)) root.rules.preempt_after = dice.pick<Millis>({0, 30 * kSecond});
  if (dice.chance(15)) root.other_keys["share_by"] = "'history'";
  if (dice.chance(15)) root.other_keys["usage_half_life"] = "'2h'";
}

Job backlog_job(const Model& model, std::size_t leaf, std::int64_t units, Millis duration) {
  Group group{.need = {0, kUnit[kMemory], 0}, .duration = duration};
  group.need[model.contested] = units * kUnit[model.contested];
  return {.role = Role::kStream,
          .queue = leaf,
          .cpu = model.contested == kCores ? Cpu::kReserved : Cpu::kShared,
          .groups = {group}};
}

// Sizes of which none fits in what another leaves of a node.
std::vector<std::int64_t> sizes_without_holes(Dice& dice, std::size_t count, std::int64_t node,
                                              std::int64_t smallest) {
  for (std::vector<std::int64_t> sizes(count);;) {
    for (std::int64_t& size : sizes) {
      size =
          dice.chance(60) ? node / dice.between(1, node / smallest) : dice.between(smallest, node);
    }
    const std::int64_t least = std::ranges::min(sizes);
    if (std::ranges::all_of(sizes, [&](std::int64_t size) { return node % size < least; })) {
      return sizes;
    }
  }
}

void add_weighted_tree(Dice& dice, Model& model) {
  const Queue root = model.queues[kRoot];
  const auto is_large_enough = [&](std::size_t leaf) {
    return model.share_by_weight(leaf) >= kLeastShare;
  };
  do {
    model.queues = {root};
    add_tree(dice, model, dice.between(2, 5));
    for (std::size_t queue = 1; queue < model.queues.size(); ++queue) {
      model.queues[queue].weight = dice.pick({1, 1, 2, 3, 4});
    }
  } while (leaves_of(model).size() < 2 || !std::ranges::all_of(leaves_of(model), is_large_enough));
}

// One queue also has all the cores, which must not cost it any GPUs.
void add_work_for_cores(Dice& dice, Model& model) {
  const Group group{.count = kEndlessTasks,
                    .need = {16 * kUnit[kCores], kUnit[kMemory], 0},
                    .duration = kLongestTask};
  model.jobs.push_back({.role = Role::kEndless,
                        .queue = dice.pick(leaves_of(model)),
                        .cpu = Cpu::kReserved,
                        .groups = {group}});
}

// The backlogs need a label, and a vast node without it has room for them all. They differ in
// length.
void hide_behind_a_label(Dice& dice, Model& model) {
  Node vast = model.nodes[0];
  for (std::int64_t& amount : vast.capacity) amount *= 1000;
  const std::int64_t units = model.nodes[0].capacity[model.contested] * std::ssize(model.nodes);
  for (Node& node : model.nodes) node.labels = 1;
  model.nodes.push_back(vast);
  for (Job& job : model.jobs) {
    Group& group = job.groups[0];
    group.labels = 1;
    if (job.is_gang) continue;
    const std::int64_t most = units / group.need[model.contested] * model.until / group.duration;
    group.count = most * dice.pick({1, 2, 10});
  }
}

}  // namespace

void make_queue_backlogs(Dice& dice, Model& model) {
  const std::int64_t nodes = dice.pick({1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 4, 6, 12, 30});
  const std::int64_t units = dice.pick({8, 12, 16});
  add_alike_nodes(dice, model, static_cast<std::size_t>(nodes), units);
  model.queues[kRoot].rules.policy = dice.pick({"fair", "fair", "fifo"});
  add_weighted_tree(dice, model);
  if (dice.chance(10)) add_market(dice, model, /*may_run_out=*/false);
  const std::vector<std::size_t> leaves = leaves_of(model);
  const std::vector<std::int64_t> sizes =
      sizes_without_holes(dice, leaves.size(), units, units / fewest_tasks_on_a_node(nodes));
  for (std::size_t position = 0; position < leaves.size(); ++position) {
    const std::int64_t share = model.share_by_weight(leaves[position]);
    const bool is_gang = nodes > 1 && dice.chance(20);
    const std::int64_t members = !is_gang ? 1 : nodes / (nodes % 2 == 0 ? dice.between(1, 2) : 1);
    const std::int64_t size = is_gang ? units : sizes[position];
    // How long it would take the queue's share of the run to do one task or gang at a time.
    const Millis worth = model.until * share / kWhole * nodes * units / (size * members);
    const Millis wanted = position == 0 ? kLongestTask : kSecond * dice.between(25, 60);
    Job job = backlog_job(model, leaves[position], size,
                          std::min(wanted, worth / (2 * kFewestTurns) / kSecond * kSecond));
    if (dice.chance(20)) job.time_limit = job.groups[0].duration;
    job.is_gang = is_gang;
    job.role = is_gang ? Role::kStream : Role::kEndless;
    job.groups[0].count = is_gang ? members : kEndlessTasks;
    const std::int64_t jobs = is_gang ? (worth / job.groups[0].duration * 5 / 4) + 4 : 1;
    model.jobs.insert(model.jobs.end(), static_cast<std::size_t>(jobs), job);
  }
  if (model.contested == kGpus && dice.chance(40)) {
    add_work_for_cores(dice, model);
  } else if (model.contested != kGpus && dice.chance(15)) {
    hide_behind_a_label(dice, model);
  }
  if (dice.chance(10)) add_reloads(dice, model);
}

void make_user_backlogs(Dice& dice, Model& model) {
  const std::int64_t nodes = dice.between(1, 2);
  const std::int64_t on_a_node = dice.between(1, 2);
  const std::int64_t slots = nodes * on_a_node;
  add_alike_nodes(dice, model, static_cast<std::size_t>(nodes), 8);
  const std::size_t leaf = add_queue(model, kRoot);
  if (dice.chance(40)) model.queues[leaf].other_keys["share_among"] = "'users'";
  Job job = backlog_job(model, leaf, 8 / on_a_node, kLongestTask);
  job.is_gang = dice.chance(30);
  job.groups[0].count = slots * (job.is_gang ? 1 : dice.pick({1, 2, 5}));
  if (slots == 2 && dice.chance(30)) job.groups[0].count = 1;
  const std::int64_t users = dice.between(2, 3);
  const std::int64_t enough =
      (kTaskLengths * slots / std::max<std::int64_t>(job.tasks(), 1) / users * 5 / 4) + slots + 1;
  // The first user submits twice as many jobs, and all of them before the others do.
  for (; job.user < static_cast<std::size_t>(users); ++job.user) {
    const std::int64_t jobs = job.user == 0 ? 2 * enough : enough;
    model.jobs.insert(model.jobs.end(), static_cast<std::size_t>(jobs), job);
    job.at += kSecond * dice.between(0, 1);
  }
}

}  // namespace heddle::referee

#include "referee/generator/jobs.h"

#include <algorithm>

#include "referee/limits.h"

namespace heddle::referee {
namespace {

Group random_group(Dice& dice, const Model& model, const Job& job, Size size) {
  const std::vector<Limits> limits = resolve_limits(model.queues, model.nodes, Rounding::kDown);
  Amount room = least_of(dice.pick(model.nodes).capacity, limits[job.queue].ceiling);
  for (const std::size_t queue : model.lineage(job.queue)) {
    room = least_of(room, limits[queue].user_max);
  }
  const auto part_of = [&](std::size_t resource, Size range) {
    const std::int64_t units = room[resource] / kUnit[resource];
    const std::int64_t part = (units * dice.between(range.least, range.most) + 50) / 100;
    return std::max<std::int64_t>(part, 1) * kUnit[resource];
  };
  Group group{.labels = model.queues[job.queue].rules.default_labels};
  if (job.cpu == Cpu::kReserved) group.need[kCores] = part_of(kCores, size);
  if (room[kGpus] > 0 && dice.chance(30)) group.need[kGpus] = part_of(kGpus, size);
  const bool needs_only_memory = group.need == Amount{};
  group.need[kMemory] = part_of(kMemory, needs_only_memory || dice.chance(50) ? size : Size{0, 10});
  if (model.family != Family::kStanding) group.duration = kSecond * dice.between(10, 60);
  if (dice.chance(20)) group.checkpoint = kSecond * dice.pick({0, 2, 5, 20});
  if (dice.chance(15)) group.preempt_cost = dice.pick({0, 5, 500});
  return group;
}

void add_placement_rules(Dice& dice, const Model& model, const Job& job, Group& group) {
  if (dice.chance(30)) group.labels |= dice.pick(model.nodes).labels;
  if (dice.chance(50)) group.tags = dice.pick({1U, 2U});
  if (dice.chance(35)) group.avoid = dice.pick({1U, 2U});
  if (!job.is_gang && dice.chance(15)) {
    group.with = dice.pick({1U, 2U}) & ~group.avoid & ~group.tags;
  }
  if (dice.chance(20)) group.spread = dice.pick({Place::kNode, Place::kNode, Place::kRack});
  if (dice.chance(15)) group.max_per_node = dice.between(1, 2);
  if (dice.chance(10)) group.preferred_node = dice.below(model.nodes.size());
}

}  // namespace

Job plain_job(Dice& dice, const Model& model, std::size_t queue, Size size) {
  Job job{.queue = queue,
          .user = dice.below(3),
          .cpu = dice.chance(8) ? Cpu::kIdle : dice.pick({Cpu::kShared, Cpu::kReserved}),
          .cpu_shares = dice.chance(15) ? dice.between(2, 9) : 1,
          .grace = kSecond * dice.pick({0, 3, 10, 15})};
  job.groups.push_back(random_group(dice, model, job, size));
  if (model.family != Family::kStanding && dice.chance(35)) {
    job.time_limit = kSecond * dice.pick({60, 60, 70, 120});
  }
  return job;
}

Job varied_job(Dice& dice, const Model& model, std::size_t queue, Size size) {
  Job job = plain_job(dice, model, queue, size);
  job.is_gang = dice.chance(20);
  if (dice.chance(25)) job.groups.push_back(random_group(dice, model, job, kSmall));
  const bool has_rules = dice.chance(30);
  const bool is_large = size.least >= kLarge.least;
  for (Group& group : job.groups) {
    const std::int64_t most = is_large ? std::ssize(model.nodes) + (job.is_gang ? 0 : 1) : 5;
    group.count = dice.between(1, most);
    if (has_rules) add_placement_rules(dice, model, job, group);
  }
  if (has_rules && dice.chance(25)) job.near = dice.pick({Place::kNode, Place::kRack});
  if (has_rules && dice.chance(15)) job.prefer_near = dice.pick({Place::kNode, Place::kRack});
  if (job.near != Place::kAnywhere) job.prefer_near = Place::kAnywhere;
  if (!job.is_gang && dice.chance(12)) {
    Group master = random_group(dice, model, job, kSmall);
    master.is_master = true;
    job.groups.insert(job.groups.begin(), master);
  }
  return job;
}

}  // namespace heddle::referee

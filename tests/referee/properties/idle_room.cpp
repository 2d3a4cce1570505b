#include "referee/properties/idle_room.h"

#include <algorithm>

#include "base/text.h"
#include "referee/room.h"

namespace heddle::referee {
namespace {

// The check is costly, and a long run repeats itself.
constexpr int kInstantsChecked = 120;
constexpr std::size_t kMostJobsChecked = 24;

}  // namespace

void NoIdleRoom::after_instant(Millis /*next*/) {
  if (++instants_ > kInstantsChecked || state.live_jobs.size() > kMostJobsChecked) return;
  for (const std::size_t job : state.live_jobs) {
    for (std::size_t group = 0; group < model.jobs[job].groups.size(); ++group) {
      if (!state.waits(job, group) || !surely_fits(state, job, group, state.tasks) ||
          may_be_held_back(job, group) || !fits_beside_all_claims(job, group)) {
        continue;
      }
      verdict.add(kNoIdleRoom, state.now,
                  compose("g{} of {} waits, though it fits beside all that others wait for", group,
                          name_of_job(job)));
    }
  }
}

bool NoIdleRoom::may_be_held_back(std::size_t job, std::size_t group) const {
  const Job& spec = model.jobs[job];
  const Group& own = spec.groups[group];
  const Rules& rules = state.rules_of(job);
  if (own.is_master || own.with != 0 || own.preferred_node || rules.user_limit_factor != 0 ||
      rules.min_user_percent != 0 || (spec.near != Place::kAnywhere && !spec.is_gang)) {
    return true;
  }
  if ((!rules.backfill && spec.groups.size() > 1) || !jobs_in_the_way(state, job).empty()) {
    return true;
  }
  // The room that is being taken for it counts as its own already.
  if (std::ranges::any_of(state.tasks, [&](const Task& task) {
        return task.notice != nullptr && task.notice->taker == job;
      })) {
    return true;
  }
  // Cores that `shared` tasks name bound what other queues may reserve.
  return own.need[kCores] > 0 && std::ranges::any_of(state.live_jobs, [&](std::size_t other) {
           return model.jobs[other].names_unreserved_cores;
         });
}

bool NoIdleRoom::fits_beside_all_claims(std::size_t job, std::size_t group) const {
  std::vector<Task> tasks = state.tasks;
  for (const std::size_t other : state.live_jobs) {
    for (std::size_t each = 0; other != job && each < model.jobs[other].groups.size(); ++each) {
      add_claims(other, each, tasks);
    }
  }
  // First without the job's other groups, which would give it a place among the running jobs.
  if (!surely_fits(state, job, group, tasks)) return false;
  if (model.jobs[job].is_gang) return true;
  for (std::size_t each = 0; each < model.jobs[job].groups.size(); ++each) {
    if (each != group) add_claims(job, each, tasks);
  }
  return surely_fits(state, job, group, tasks);
}

void NoIdleRoom::add_claims(std::size_t job, std::size_t group, std::vector<Task>& tasks) const {
  const Group& spec = model.jobs[job].groups[group];
  for (std::size_t node = 0; node < model.nodes.size(); ++node) {
    if ((spec.labels & ~model.nodes[node].labels) != 0) continue;
    std::int64_t copies = state.jobs[job].left[group];
    for (const std::size_t resource : kResources) {
      if (spec.need[resource] == 0) continue;
      copies = std::min(copies, model.nodes[node].capacity[resource] / spec.need[resource]);
    }
    for (; copies > 0; --copies) {
      tasks.push_back({.job = job, .group = group, .node = node, .need = spec.need});
    }
  }
}

}  // namespace heddle::referee

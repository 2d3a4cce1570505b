#include "referee/state.h"

#include <algorithm>

#include "base/text.h"

namespace heddle::referee {

State::State(const Model& scenario)
    : model(scenario),
      queues(scenario.queues),
      is_up(scenario.nodes.size(), true),
      jobs(scenario.jobs.size()) {
  resolve();
}

void State::resolve() {
  std::vector<Node> nodes_up;
  for (std::size_t node = 0; node < is_up.size(); ++node) {
    if (is_up[node]) nodes_up.push_back(model.nodes[node]);
  }
  for (std::size_t partition = 0; partition < kPartitions; ++partition) {
    least[partition] = resolve_limits(queues, nodes_up, Rounding::kDown, partition);
    most[partition] = resolve_limits(queues, model.nodes, Rounding::kUp, partition);
  }
}

const Task* State::find(const Entry& entry) const {
  const auto found = std::ranges::find_if(tasks, [&](const Task& task) {
    return task.index == entry.index && task.job == entry.job && task.group == entry.group;
  });
  return found == tasks.end() ? nullptr : &*found;
}

void State::apply(const Entry& entry) {
  const Job& spec = model.jobs[entry.job];
  JobState& job = jobs[entry.job];
  switch (entry.kind) {
    case Entry::Kind::kSubmit:
      job = {.is_live = true, .queue = spec.queue, .priority = entry.priority};
      for (const Group& group : spec.groups) job.left.push_back(group.count);
      live_jobs.push_back(entry.job);
      break;
    case Entry::Kind::kReject: break;
    case Entry::Kind::kStart:
      tasks.push_back({.job = entry.job,
                       .group = entry.group,
                       .index = entry.index,
                       .node = entry.node,
                       .need = spec.groups[entry.group].need,
                       .started = now});
      job.has_started = true;
      ++job.running;
      --job.left[entry.group];
      break;
    case Entry::Kind::kNotice: {
      Task& task = tasks[static_cast<std::size_t>(find(entry) - tasks.data())];
      task.first_notice = std::min(task.first_notice, now);
      task.notice = &entry;
      break;
    }
    case Entry::Kind::kDone:
    case Entry::Kind::kCancelled:
      job.is_live = false;
      std::erase(live_jobs, entry.job);
      break;
    default: end_task(entry);
  }
}

void State::end_task(const Entry& entry) {
  const Job& spec = model.jobs[entry.job];
  JobState& job = jobs[entry.job];
  tasks.erase(tasks.begin() + (find(entry) - tasks.data()));
  --job.running;
  if (!spec.is_gang) {
    const bool runs_again = entry.kind == Entry::Kind::kPreempt || entry.kind == Entry::Kind::kLost;
    if (runs_again) ++job.left[entry.group];
  } else if (job.running == 0) {  // Unless `done` follows, all of it runs again.
    std::ranges::transform(spec.groups, job.left.begin(), &Group::count);
  }
}

void State::apply(const Change& change, const Log& log) {
  switch (change.kind) {
    case Change::Kind::kNodeDown:
    case Change::Kind::kNodeUp:
      is_up[change.subject] = change.kind == Change::Kind::kNodeUp;
      resolve();
      break;
    case Change::Kind::kSetQueue:
      queues[change.subject] = change.queue;
      resolve();
      break;
    case Change::Kind::kSetJob:
      for (const Sighting& seen : log.sightings) {
        if (seen.at != change.at || seen.job != change.subject) continue;
        jobs[seen.job].queue = seen.queue;
        jobs[seen.job].priority = seen.priority;
      }
      break;
    default:  // The log shows what these do.
      break;
  }
}

bool State::waits(std::size_t job, std::size_t group) const {
  const JobState& own = jobs[job];
  if (!own.is_live || own.left[group] == 0) return false;
  return group == 0 || !model.jobs[job].groups[0].is_master || own.left[0] == 0;
}

bool State::waits(std::size_t job) const {
  for (std::size_t group = 0; group < jobs[job].left.size(); ++group) {
    if (waits(job, group)) return true;
  }
  return false;
}

Millis State::end_of_graces() const {
  Millis end = now;
  for (const Task& task : tasks) {
    if (task.notice != nullptr) end = std::max(end, task.notice->kill_at);
  }
  return end;
}

std::string name_of_job(std::size_t job) { return compose("j{}", job); }

std::string in_seconds(Millis time) { return compose("{} s", static_cast<double>(time) / kSecond); }

}  // namespace heddle::referee

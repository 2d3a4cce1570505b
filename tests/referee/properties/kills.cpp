#include "referee/properties/kills.h"

#include <algorithm>

#include "base/text.h"

namespace heddle::referee {
namespace {

bool goes_whole(const Job& job) { return job.is_gang || job.groups[0].is_master; }

}  // namespace

bool takes_its_room(const State& state, const Log& log, std::size_t job, Millis from, Millis to) {
  const Model& model = state.model;
  const auto excuses = [&](const Change& change) {
    return change.at >= from && change.at <= to && change.kind != Change::Kind::kSnapshot &&
           change.kind != Change::Kind::kNodeUp && change.kind != Change::Kind::kCancel;
  };
  if (to > log.end || std::ranges::any_of(model.changes, excuses)) return true;
  Names companions = 0;
  for (const Group& group : model.jobs[job].groups) companions |= group.with;
  const auto settles = [&](const Entry& entry) {
    const JobState& other = state.jobs[entry.job];
    if (entry.kind == Entry::Kind::kStart) {
      return entry.job == job ||
             (other.queue == state.jobs[job].queue && other.priority > state.jobs[job].priority);
    }
    if (entry.kind == Entry::Kind::kFinish || entry.kind == Entry::Kind::kStop) {
      return (model.jobs[entry.job].groups[entry.group].tags & companions) != 0;
    }
    return entry.kind == Entry::Kind::kCancelled;
  };
  return std::any_of(std::ranges::lower_bound(log.entries, from, {}, &Entry::at),
                     std::ranges::upper_bound(log.entries, to, {}, &Entry::at), settles);
}

void NoWastedKill::before(const Entry& entry) {
  if (entry.kind == Entry::Kind::kLost && goes_whole(model.jobs[entry.job])) {
    exited_at_[entry.job] = entry.at;
  }
  if (entry.kind != Entry::Kind::kPreempt) return;
  const Task& task = *state.find(entry);
  if (task.notice == nullptr) return;
  const Job& job = model.jobs[task.job];
  const Group& group = state.group_of(task);
  const bool may_have_exited = entry.at < task.notice->kill_at ||
                               task.first_notice + group.checkpoint == entry.at ||
                               task.started + std::min(group.duration, job.time_limit) <= entry.at;
  if (may_have_exited && goes_whole(job)) exited_at_[task.job] = entry.at;
  const auto exited = exited_at_.find(task.job);
  const bool is_killed =
      !may_have_exited && (exited == exited_at_.end() || exited->second < task.first_notice);
  kills_.push_back({.notice = task.notice,
                    .at = entry.at,
                    .from = is_killed ? entry.at : task.first_notice,
                    .due = state.end_of_graces()});
}

void NoWastedKill::after_instant(Millis next) {
  for (Kill& kill : kills_) {
    if (kill.at == state.now) kill.due = std::max(kill.due, state.end_of_graces());
    const Entry& notice = *kill.notice;
    if (kill.due >= next || takes_its_room(state, log, notice.taker, kill.from, kill.due)) continue;
    verdict.add(kNoWastedKill, kill.at,
                compose("{} is preempted on n{} for {}, which has not started by {}",
                        name_of_job(notice.job), notice.node, name_of_job(notice.taker),
                        in_seconds(kill.due)));
  }
  std::erase_if(kills_, [&](const Kill& kill) { return kill.due < next; });
}

}  // namespace heddle::referee

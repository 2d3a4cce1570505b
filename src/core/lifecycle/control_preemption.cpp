// The part of Control that carries a preemption from its notice to its end.

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "core/lifecycle/control.h"

namespace heddle {

Result<> Control::note_checkpoint(Time now, AttemptId id) {
  RunningAttempt& running = *TRY(find_task(id));
  running.change_particulars().checkpointed = now;
  scheduler_.update_task(running.node, attempt_of(running));
  save(running);
  return {};
}

Result<Warnings> Control::set_preempt_cost(AttemptId id, double cost) {
  RunningAttempt& running = *TRY(find_task(id));
  running.change_particulars().preempt_cost = cost;
  scheduler_.update_task(running.node, attempt_of(running));
  save(running);
  return warn_of_cost(cluster().at(jobs_.at(id.job).queue), cost);
}

Result<RunningAttempt*> Control::find_task(AttemptId id) {
  if (find_running(id) != nullptr) return &jobs_.at(id.job).running.at(id.serial);
  return fail({.code = ErrorCode::kConflict,
               .cause = compose("attempt {} is not running", to_string(id)),
               .remedy = "call this from inside a running task"});
}

// A task that is under notice already keeps its grace, and gets no second signal.
void Control::give_notice(Time now, const PreemptNotice& given) {
  LiveJob& live = jobs_.at(given.attempt.job);
  RunningAttempt& running = live.running.at(given.attempt.serial);
  std::optional<Notice>& notice = running.change_particulars().notice;
  if (!notice || notice->called_off) {
    const Duration grace = std::min(live.job->spec.grace, cluster().at(live.queue).rules.max_grace);
    notice = Notice{.given = now, .kill_at = now + grace};
    plan_kill(running);
    if (!live.job->spec.master) {
      round_.decisions.emplace_back(Warn{.node = running.node, .attempt = given.attempt});
    }
  }
  notice->taker = given.taker;
  notice->taker_queue = jobs_.at(given.taker).job->spec.queue;
  notice->ground = given.ground;
  save(running);
  touch(live);
}

void Control::call_off(AttemptId id) {
  LiveJob& live = jobs_.at(id.job);
  RunningAttempt& running = live.running.at(id.serial);
  running.change_particulars().notice->called_off = true;
  save(running);
  touch(live);
}

void Control::plan_kill(const RunningAttempt& running) {
  kills_.add({running.particulars().notice->kill_at, running.id},
             std::bind_front(&Control::kill_stands, this));
}

bool Control::kill_stands(const Deadlines::Entry& entry) const {
  const RunningAttempt* const running = find_running(entry.second);
  if (running == nullptr || running->is_killed) return false;
  const Notice* const notice = running->standing_notice();
  return notice != nullptr && notice->kill_at == entry.first;
}

// Returns when the next grace ends.
std::optional<Time> Control::kill_overdue(Time now) {
  while (const auto due = kills_.first(std::bind_front(&Control::kill_stands, this))) {
    const auto [when, id] = *due;
    if (when > now) return when;
    LiveJob& live = jobs_.at(id.job);
    RunningAttempt& running = live.running.at(id.serial);
    running.is_killed = true;
    stop(live, running, EndReason::kPreempted);
  }
  return std::nullopt;
}

void Control::count_loss(LiveJob& live, const Attempt& attempt) {
  const Duration lost = *attempt.outcome.ended - attempt.checkpointed.value_or(attempt.started);
  const double work = to_cores(live.job->spec.groups[attempt.group].millicores_or_default()) *
                      std::max(to_seconds(lost), 0.0);
  const std::string& queue = live.job->spec.queue;
  for (Losses* const losses : {&live.status.losses, &losses_[queue]}) {
    ++losses->preemptions;
    losses->work_core_s += work;
  }
  round_.events.lost_work_core_s += work;
  round_.writes.losses[queue] = losses_[queue];
  live.last_notice = attempt.notice;
}

Losses Control::losses_of(QueueId queue) const {
  const std::string& path = cluster().at(queue).path;
  Losses sum;
  const bool is_root = queue == kRootQueue;
  for (auto at = losses_.lower_bound(is_root ? "" : path);
       at != losses_.end() && (is_root || at->first.starts_with(path)); ++at) {
    if (!is_root && at->first.size() > path.size() && at->first[path.size()] != '.') continue;
    sum.preemptions += at->second.preemptions;
    sum.work_core_s += at->second.work_core_s;
  }
  return sum;
}

std::optional<Notice> Control::last_notice(JobId id) const {
  const LiveJob* const live = jobs_.find(id);
  if (live == nullptr) return std::nullopt;
  const RunningAttempt* first = nullptr;
  for (const RunningAttempt& running : live->running.values()) {
    if (running.standing_notice() != nullptr && (first == nullptr || running.id < first->id)) {
      first = &running;
    }
  }
  if (first != nullptr) return *first->standing_notice();
  return live->status.waiting_since ? live->last_notice : std::nullopt;
}

}  // namespace heddle

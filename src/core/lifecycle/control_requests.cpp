// The part of Control that serves users and administrators.

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "core/lifecycle/control.h"
#include "core/lifecycle/job_rules.h"
#include "core/lifecycle/priority.h"
#include "core/lifecycle/queue_choice.h"
#include "core/sched/explain/explainer.h"

namespace heddle {

Result<Admitted> Control::submit(Time now, User owner, JobSpec spec) {
  Warnings warnings;
  Destination where = TRY(place_job(scheduler_.ledger(), owner, spec, warnings));
  TRY(check_open_to(cluster(), owner, where));
  const bool makes_queue = !where.to_make.empty();
  const QueueId queue = open_queue(std::move(where));
  Result<Admitted> admitted =
      admit(now, std::move(owner), std::move(spec), queue, std::move(warnings));
  if (!admitted && makes_queue) close_if_empty(queue);
  return admitted;
}

Result<Admitted> Control::admit(Time now, User owner, JobSpec spec, QueueId queue,
                                Warnings warnings) {
  const QueueSpec& leaf = cluster().at(queue);
  Admitted admitted{
      .id = JobId{raw(last_job_) + 1},
      .warnings = std::move(warnings),
      .queue = leaf.path,
      .was_placed = !cluster().mappings.empty() &&
                    expand_queue_name(cluster(), spec.queue).value_or("") != leaf.path};
  TRY(job_counts_.check(scheduler_.ledger(), queue, owner.name));
  for (GroupSpec& group : spec.groups) add_default_labels(leaf, group);
  admitted.priority = TRY(grant_priority(leaf, owner, spec.priority, admitted.warnings));
  JobStatus status{.priority = admitted.priority, .cpu_shares = spec.cpu_shares};
  for (const GroupSpec& group : spec.groups) status.groups.push_back({.count = group.count});
  TRY(check_task_count(status.total().count));
  TRY(check_rules(spec));
  if (spec.master) status.master.emplace();
  if (spec.gang) status.gang.emplace();

  spec.queue = leaf.path;
  const CpuClass cpu = choose_cpu_class(spec, leaf);
  const auto job = std::make_shared<const Job>(Job{.id = admitted.id,
                                                   .owner = std::move(owner),
                                                   .submitted = now,
                                                   .cpu = cpu,
                                                   .spec = std::move(spec)});
  TRY(check_groups(leaf, *job));
  TRY(check_could_run(with_closed_nodes(*job, nullptr, scheduler_.check(job, queue)),
                      admitted.warnings));
  std::ranges::move(warn_of(*job, leaf), std::back_inserter(admitted.warnings));

  last_job_ = job->id;
  LiveJob& live = jobs_.add(job->id, {.job = job, .status = std::move(status), .queue = queue});
  note_entry(live);
  plan_expiry(live, std::nullopt);
  touch(live);
  round_.writes.new_jobs.push_back(job);

  return admitted;
}

void Control::cancel(JobId id, Urgency urgency) {
  if (!is_unfinished(id)) return;
  LiveJob& live = jobs_.at(id);
  live.status.cancelling = std::max(urgency, live.status.cancelling.value_or(urgency));
  stop_all(live, EndReason::kCancelled);
  touch(live);
}

Result<Warnings> Control::change(const User& caller, JobId id, const JobChange& wanted) {
  LiveJob& live = *TRY(find_live(id));
  Destination where{.queue = live.queue};
  if (wanted.queue) where = TRY(find_destination(scheduler_.ledger(), *wanted.queue));
  if (where.queue != live.queue) TRY(check_open_to(cluster(), caller, where));
  const bool makes_queue = !where.to_make.empty();
  const QueueId queue = open_queue(std::move(where));
  Result<Warnings> changed = apply_change(caller, live, wanted, queue);
  if (!changed && makes_queue) close_if_empty(queue);
  return changed;
}

Result<> Control::check_move(const LiveJob& live, QueueId queue, Warnings& warnings) {
  const Job& job = *live.job;
  const QueueSpec& leaf = cluster().at(queue);
  TRY(check_groups(leaf, job));
  TRY(job_counts_.check(scheduler_.ledger(), queue, job.owner.name, live.queue));
  TRY(check_could_run(scheduler_.check(live.job, queue), warnings));
  if (const auto full = check_limits_for_move(ledger(), job.id, queue)) return fail(*full);
  const std::optional<Duration> lifetime = leaf.rules.max_lifetime;
  if (lifetime && job.submitted + *lifetime < live.status.expiry.value_or(Time::max())) {
    warnings.push_back(
        compose("by the max_lifetime of queue {}, the job is cancelled {} after its submission, or "
                "now if that has passed",
                quote(leaf.path), format_duration(*lifetime)));
  }
  return {};
}

Result<Warnings> Control::apply_change(const User& caller, LiveJob& live, const JobChange& wanted,
                                       QueueId queue) {
  Warnings warnings = wanted.cpu_shares ? warn_of_cpu_shares(*live.job) : Warnings{};
  if (queue != live.queue) TRY(check_move(live, queue, warnings));
  if (wanted.priority || queue != live.queue) {
    live.status.priority = TRY(grant_priority(
        cluster().at(queue), caller, wanted.priority.value_or(live.status.priority), warnings));
  }

  if (queue != live.queue) move(live, queue);
  live.status.cpu_shares = wanted.cpu_shares.value_or(live.status.cpu_shares);
  for (const RunningAttempt& running : live.running.values()) {
    round_.reweigh.push_back(running.node);
  }
  touch(live);
  return warnings;
}

void Control::move(LiveJob& live, QueueId queue) {
  Job moved = *live.job;
  moved.spec.queue = cluster().at(queue).path;
  for (const std::uint64_t serial : live.running.sorted_ids()) {
    RunningAttempt& running = live.running.at(serial);
    scheduler_.release(running.node, running.id);
    if (!running.launched) continue;
    std::optional<std::string>& cpu_queue = running.change_particulars().cpu_queue;
    if (!cpu_queue) cpu_queue = live.job->spec.queue;
    if (cpu_queue == moved.spec.queue) cpu_queue.reset();
    save(running);
  }
  scheduler_.reconsider(moved.id);
  scheduler_.remove_job(moved.id);
  note_exit(live);
  live.job = std::make_shared<const Job>(std::move(moved));
  live.queue = queue;
  note_entry(live);
  if (cluster().at(queue).rules.max_lifetime) {
    plan_expiry(live, live.status.expiry.value_or(Time::max()));
  }
  live.cpu_group.clear();
  round_.writes.changed_jobs[live.job->id] = live.job;
  enter(live);
}

Result<> Control::reconfigure(ClusterSpec cluster) {
  std::vector<JobRecord> records;
  records.reserve(jobs_.size());
  for (const auto& [id, live] : jobs_) records.push_back({.job = live.job});
  scheduler_ = scheduler_.with_queues(TRY(with_queues_of(std::move(cluster), records)));
  job_counts_ = {};
  left_queues_.clear();
  market_.configure(this->cluster());
  reweigh(market_);
  for (auto& [id, live] : jobs_) {
    live.queue = ledger().find_queue(live.job->spec.queue).value();
    note_entry(live);
    enter(live);
    for (const RunningAttempt& running : live.running.values()) {
      round_.reweigh.push_back(running.node);
    }
  }
  promise_timeout();
  return {};
}

Result<> Control::set_expiry(JobId id, Time when) {
  LiveJob& live = *TRY(find_live(id));
  plan_expiry(live, when);
  touch(live);
  return {};
}

void Control::plan_expiry(LiveJob& live, std::optional<Time> asked) {
  live.status.expiry = grant_expiry(cluster().at(live.queue), *live.job, asked);
  if (live.status.expiry) add_deadline({*live.status.expiry, {.job = live.job->id}});
}

Result<Control::LiveJob*> Control::find_live(JobId id) {
  if (LiveJob* const live = jobs_.find(id)) return live;
  return fail({.code = ErrorCode::kConflict,
               .cause = compose("job {} has finished", raw(id)),
               .remedy = "only a pending or running job can be changed"});
}

}  // namespace heddle

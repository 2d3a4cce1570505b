#pragma once

#include <optional>
#include <vector>

#include "base/id_map.h"
#include "core/lifecycle/node_registry.h"
#include "core/lifecycle/round.h"
#include "core/lifecycle/state/deadlines.h"
#include "core/lifecycle/state/job_counts.h"
#include "core/lifecycle/state/live_job.h"
#include "core/sched/scheduler.h"

namespace heddle {

// Owns the unfinished jobs, their running attempts and the deadlines of both. It keeps the
// scheduler's copy of each job current, writes what has changed, and lets a job go when it is over.
// Finished jobs are the store's.
class JobTable {
 public:
  JobTable(Scheduler& scheduler, const NodeRegistry& nodes, Round& round)
      : scheduler_(scheduler), nodes_(nodes), round_(round) {}

  [[nodiscard]] const IdMap<JobId, LiveJob>& all() const { return jobs_; }
  [[nodiscard]] auto begin() { return jobs_.begin(); }
  [[nodiscard]] auto end() { return jobs_.end(); }
  [[nodiscard]] LiveJob& at(JobId id) { return jobs_.at(id); }
  [[nodiscard]] RunningAttempt& at(AttemptId id) { return at(id.job).running.at(id.serial); }
  [[nodiscard]] LiveJob* find(JobId id) { return jobs_.find(id); }
  // Refuses a request about a job that has finished.
  [[nodiscard]] Result<LiveJob*> existing(JobId id);
  // Null unless it holds room. These are good until the job's next start or end.
  [[nodiscard]] RunningAttempt* find_running(AttemptId id);
  [[nodiscard]] const RunningAttempt* find_running(AttemptId id) const;
  // Null unless the job has a master that runs and is not being stopped.
  [[nodiscard]] const RunningAttempt* find_master(JobId id) const;
  [[nodiscard]] Attempt attempt_of(const RunningAttempt& running) const {
    return running.to_attempt(nodes_.at(running.node).record.spec.name);
  }
  [[nodiscard]] const JobCounts& counts() const { return counts_; }

  LiveJob& add(std::shared_ptr<const Job> job, JobStatus status, QueueId queue);
  void restore(const JobRecord& record);
  void move(LiveJob& live, QueueId queue);
  // Gives the scheduler a job that it does not know, with its running tasks.
  void enter(LiveJob& live);
  // Gives every job to a scheduler that was rebuilt with other queues.
  void enter_all_again();
  // Removes a queue that was made on demand, and then its parent, unless they have jobs. It must
  // have no job that the scheduler has yet to hear of.
  void close_if_empty(QueueId id);
  // Teaches the `turnaround` policy how long a finished job ran.
  void learn_from(const Job& job, const JobStatus& status, QueueId queue);

  // Its status is to be told to the scheduler, and written.
  void touch(LiveJob& live);
  // It is to be written.
  void save(const RunningAttempt& running);
  // A round calls the first before the scheduler decides, and the second at its end.
  void update_scheduler(Time now);
  void write_statuses(Time now);

  void plan_expiry(LiveJob& live, std::optional<Time> asked);
  void set_deadline(RunningAttempt& running, Time when);
  // Serial 0 stands for the expiry of the whole job.
  std::optional<Deadlines::Entry> first_deadline();

 private:
  void note_entry(const LiveJob& live);
  void note_exit(const LiveJob& live);
  bool settle(Time now, LiveJob& live);
  void add_deadline(const Deadlines::Entry& entry);
  [[nodiscard]] bool stands(const Deadlines::Entry& entry) const;

  Scheduler& scheduler_;
  const NodeRegistry& nodes_;
  Round& round_;
  IdMap<JobId, LiveJob> jobs_;
  JobCounts counts_;
  Deadlines deadlines_;
  std::vector<LiveJob*> touched_;
  std::vector<QueueId> left_queues_;  // Made on demand, and perhaps empty now.
};

}  // namespace heddle

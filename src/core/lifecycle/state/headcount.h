#pragma once

#include <cstdint>

#include "core/model/job.h"

namespace heddle {

// Unfinished jobs and their tasks, by the states that users see. A job whose tasks were all
// preempted is pending here, though it keeps its place under max_running_jobs.
struct Headcount {
  std::int64_t running_jobs = 0;
  std::int64_t pending_jobs = 0;
  std::int64_t running_tasks = 0;
  std::int64_t pending_tasks = 0;

  // Of one job. `all` is the status's total().
  static Headcount of(const JobStatus& status, const GroupStatus& all) {
    return {.running_jobs = status.state == State::kRunning ? 1 : 0,
            .pending_jobs = status.state == State::kPending ? 1 : 0,
            .running_tasks = all.running,
            .pending_tasks = status.waiting_among(all)};
  }

  void add(const Headcount& other, std::int64_t times = 1) {
    running_jobs += times * other.running_jobs;
    pending_jobs += times * other.pending_jobs;
    running_tasks += times * other.running_tasks;
    pending_tasks += times * other.pending_tasks;
  }

  bool operator==(const Headcount&) const = default;
};

}  // namespace heddle

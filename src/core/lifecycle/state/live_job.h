#pragma once

#include <deque>
#include <map>
#include <memory>
#include <ranges>
#include <string>

#include "base/id_table.h"
#include "core/lifecycle/state/running_attempt.h"
#include "core/model/job.h"
#include "core/sched/cpu_plan.h"

namespace heddle {

// A job that has not finished, with its attempts that hold room.
struct LiveJob {
  std::shared_ptr<const Job> job;
  JobStatus status;
  QueueId queue{};
  bool is_touched = false;
  std::string cpu_group;                           // Of its new tasks, once one has started.
  IdTable<std::uint64_t, RunningAttempt> running;  // By serial.
  // By group: the last attempts of the tasks that are to run again.
  std::map<std::uint32_t, std::deque<Attempt>> requeued;
  std::optional<Notice> last_notice;  // Of an attempt that was preempted.

  // By serial, for a loop whose order shows in decisions or writes. None may end meanwhile.
  [[nodiscard]] auto running_in_order() {
    return running.sorted_ids() | std::views::transform([this](std::uint64_t serial) -> auto& {
             return running.at(serial);
           });
  }

  [[nodiscard]] CpuClaim cpu_claim(const RunningAttempt& attempt) const {
    return {.job = job->id,
            .cpu = job->cpu,
            .queue = queue,
            .started_in = attempt.particulars().cpu_queue,
            .cpu_shares = status.cpu_shares,
            .reserved_millicores = job->shape(attempt.group).millicores};
  }
};

}  // namespace heddle

#pragma once

#include <optional>

#include "core/sched/scheduler.h"

namespace heddle {

// When the job's next task would start if every task ran to its time limit and nothing more
// arrived.
[[nodiscard]] std::optional<Time> forecast_start(const Scheduler& scheduler, JobId id, Time now);

}  // namespace heddle

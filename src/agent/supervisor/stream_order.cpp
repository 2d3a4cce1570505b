#include "agent/supervisor/stream_order.h"

#include <algorithm>

#include "base/units.h"

namespace heddle {

StreamOrder order_streams(const Launch& launch, std::string socket) {
  const Job& job = *launch.job;
  // A member that waited for its turn to be read would keep those before it from ever ending.
  const bool is_followed = !launch.gang || launch.gang->nodes->size() <= kMostFollowedAttempts;
  return {.mark = {.uid = job.owner.uid, .submitted = job.first_submitted()},
          .socket = job.spec.attached && is_followed ? std::move(socket) : "",
          .takes_input = job.spec.takes_input};
}

std::int64_t cap_within_budget(const Launch& launch, std::int64_t max_log_bytes,
                               std::int64_t budget_bytes, std::int64_t max_tasks) {
  const std::int64_t sharers =
      launch.job->spec.attached ? std::max<std::int64_t>(std::min(launch.count, max_tasks), 1) : 1;
  return std::min(max_log_bytes, std::max(budget_bytes / 4 / sharers, 4 * kKiB));
}

}  // namespace heddle

#pragma once

#include <cstdint>
#include <optional>

#include "base/error.h"
#include "core/sched/explain/empty_cluster.h"
#include "core/sched/order/order.h"
#include "core/sched/order/usage.h"
#include "core/sched/preempt/preemption.h"

namespace heddle {

// Says why a job waits, by putting it to the tests that a pass does. It owns nothing, and reads the
// scheduler's parts as the last round left them.
struct Explainer {
  [[nodiscard]] std::optional<WaitReason> why_waiting(JobId id) const;

  const Ledger& ledger;
  const Order& order;
  const UsageMemory& usage;
  const Claims& claims;
  const SharedCores& shared_cores;
  const Preemption& preemption;
  const EmptyCluster& empty_cluster;
  Time now;

 private:
  [[nodiscard]] WaitReason why_limited(const Turn& turn, const Breach& breach) const;
  [[nodiscard]] std::vector<Precedence> precedence_within(QueueId top, const Turn& turn) const;
  [[nodiscard]] bool would_start_within(JobSlot slot, std::uint32_t group, Duration limit) const;
  [[nodiscard]] std::optional<Preempting> find_claims(JobId id) const;
  [[nodiscard]] std::optional<WaitReason> why_request_waits(JobSlot slot,
                                                            std::uint32_t group) const;
};

// Refuses a move that would put the job's running tasks over a limit.
[[nodiscard]] std::optional<Error> check_limits_for_move(const Ledger& ledger, JobId id,
                                                         QueueId queue);

}  // namespace heddle

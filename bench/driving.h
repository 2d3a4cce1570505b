#pragma once

// What the benchmarks need to stand in for a manager and its agents.

#include <vector>

#include "core/lifecycle/control.h"

namespace heddle::bench {

inline NodeSpec node_of(std::string name, std::int64_t cores) {
  return {
      .name = std::move(name),
      .capacity = {.millicores = cores * 1000, .memory_mib = cores * 4096, .tasks = cores * 16}};
}

// `batch` borrows all room, and `urgent` may take half of it back without waiting.
inline ClusterSpec batch_and_urgent() {
  ClusterSpec cluster;
  cluster.queues.resize(1);
  cluster.queues.push_back({.path = "batch"});
  cluster.queues.push_back({.path = "urgent",
                            .min = {.fraction_of_each = 0.5},
                            .rules = {.preempt_after = Duration::zero()}});
  return cluster;
}

inline JobId must_submit(Control& control, Time now, JobSpec spec) {
  const Result<Admitted> admitted =
      control.admission().submit(now, {.name = "user"}, std::move(spec));
  ensure(admitted.has_value(), "a benchmark's job is admitted");
  return admitted->id;
}

// Its room is free in the next round.
inline void cancel_at_once(Control& control, Time now, JobId id) {
  control.tasks().cancel(id, Urgency::kAtOnce);
  for (const auto& [node, attempt] : control.view().running_attempts(id)) {
    control.tasks().observe_end(now, node, attempt, {.interrupted = true});
  }
}

template <class Kind>
std::vector<Kind> all_of_kind(const Round& round) {
  std::vector<Kind> found;
  for (const Decision& decision : round.decisions) {
    if (const auto* const one = std::get_if<Kind>(&decision)) found.push_back(*one);
  }
  return found;
}

}  // namespace heddle::bench

#pragma once

#include "sim/traces/trace.h"
#include "sim/workload.h"

namespace heddle::sim {

// One node with all the cores, and a job of one reserved task for each row. The workload refers to
// `trace`, which must outlive it.
Workload replay_of(const Trace& trace, const ClusterSpec& cluster);

// What was read, and what was left out or changed.
Json summarize_trace(const Trace& trace);

}  // namespace heddle::sim

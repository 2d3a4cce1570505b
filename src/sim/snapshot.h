#pragma once

#include <optional>
#include <string>

#include "codec/json.h"
#include "core/lifecycle/cluster_view.h"
#include "sim/history.h"

namespace heddle::sim {

// The sentence of `heddle why`, with other jobs called by their names.
std::optional<std::string> why_waiting(const ClusterView& view, const History& history, JobId id,
                                       Time now);

// The fields of a `snapshot` event.
Json take_snapshot(const ClusterView& view, const History& history, Time now);

}  // namespace heddle::sim

#pragma once

#include <functional>
#include <optional>

#include "core/sched/ledger/node_index.h"

namespace heddle {

// As NodeIndex::find(), for a shape with named resources. The tightest node may be left with GPUs
// but too few cores or too little memory to use them. Where many nodes fit, a better one is taken.
std::optional<NodeId> find_without_stranding(NodeIndex& nodes, const Room& shape,
                                             const std::function<bool(NodeId)>& accept);

}  // namespace heddle

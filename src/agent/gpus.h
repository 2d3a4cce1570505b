#pragma once

// A node's GPUs are the devices that the daemon's own CUDA_VISIBLE_DEVICES lists, or else 0, 1, ...

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/cluster.h"

namespace heddle {

constexpr const char* kGpuVariable = "CUDA_VISIBLE_DEVICES";

// How many NVIDIA's own tool lists, and no more than the daemon's variable does.
std::int64_t detect_gpus();
// Refuses a node that declares more GPUs than the daemon's own variable lists.
Result<> check_gpus(const NodeSpec& node);
// The variable for a task that has these of the node's GPUs. Nothing on a node that declares none.
std::optional<std::string> visible_gpus(const NodeSpec& node,
                                        const std::vector<std::int64_t>& gpus);

}  // namespace heddle

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/job.h"
#include "model/resources.h"

namespace heddle {

struct QueueSpec {
  std::string path;
  double weight = 1;
  CpuClass cpu = CpuClass::kShared;
};

struct ClusterSpec {
  std::vector<QueueSpec> queues{{.path = "default"}};  // Leaves. A QueueId is a position here.
  std::uint32_t daemon_uid = 0;
};

struct NodeSpec {
  std::string name;
  Resources capacity;
};

}  // namespace heddle

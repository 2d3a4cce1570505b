#pragma once

#include <cstdint>

#include "base/time.h"

namespace heddle {

// What a tree of processes has used.
struct Usage {
  CpuTime cpu_time{};
  std::int64_t memory_bytes = 0;
  std::int64_t peak_memory_bytes = 0;
};

}  // namespace heddle

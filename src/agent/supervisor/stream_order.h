#pragma once

#include <cstdint>
#include <string>

#include "core/model/log_read.h"
#include "core/model/node_link.h"

namespace heddle {

// The part of a task's order that concerns its standard streams.
struct StreamOrder {
  JobMark mark;
  std::string socket;  // The path of its StreamSocket. Only if it is to wait for a client.
  bool takes_input = false;
};

StreamOrder order_streams(const Launch& launch, std::string socket);

// The cap on each of a task's logs. It is lowered where the node's budget is small, so that the
// budget has no cause to remove what an attached client has yet to read.
std::int64_t cap_within_budget(const Launch& launch, std::int64_t max_log_bytes,
                               std::int64_t budget_bytes, std::int64_t max_tasks);

}  // namespace heddle

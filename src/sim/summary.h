#pragma once

#include "codec/json.h"
#include "sim/history.h"

namespace heddle::sim {

// What `heddle sim --json` prints: figures for the whole run, and under `queues` the same for each
// queue with all that is beneath it.
Json summarize(const History& history);

}  // namespace heddle::sim

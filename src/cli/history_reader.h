#pragma once

#include <cstdint>

#include "client/client.h"
#include "sim/replay/history_replay.h"
#include "sim/settings.h"

namespace heddle {

struct ReplayInput {
  sim::Settings in_force;
  sim::HistoryReplay replay;
};

// Gets the config in force and the latest `span` of history from the daemon, a page at a time.
// Refuses more than `most_records` jobs and attempts together.
Result<ReplayInput> fetch_history(Client& client, Duration span, std::int64_t most_records);

}  // namespace heddle

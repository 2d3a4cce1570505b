#pragma once

// Queues and amounts as the API and `heddle config check` give them out.

#include "codec/json.h"
#include "core/lifecycle/control.h"

namespace heddle {

// { "cores": 2, "memory_mib": 4096, "gpu": 1 }
Json amounts_view(const Amounts& amounts);

// { "preemptions": 2, "lost_work_core_seconds": 12.5 }
Json losses_view(const Losses& losses);

// Both are arrays in which each queue is followed by those beneath it.
// As configured, with what each queue inherits.
Json queue_settings_view(const ClusterSpec& cluster);
// As they stand now. Every user may see this, so it leaves the ACLs out.
Json queues_view(const Control& control);

}  // namespace heddle

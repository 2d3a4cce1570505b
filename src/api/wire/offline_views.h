#pragma once

// The API's views that `heddle config check` and `heddle doctor` also make with no daemon.

#include "codec/json.h"
#include "core/model/cluster.h"
#include "core/model/node_link.h"

namespace heddle {

// { "cores": 2, "memory_mib": 4096, "gpu": 1 }
Json amounts_view(const Amounts& amounts);

// The keys that every user may see.
Json public_settings_view(const ClusterSpec& cluster, QueueId id);
// All keys of all queues, with what each inherits. Each queue is followed by those beneath it.
Json queue_settings_view(const ClusterSpec& cluster);

// As in GET /status. `heddle doctor` makes one itself where no daemon runs.
Json enforcement_view(const Enforcement& enforcement);

}  // namespace heddle

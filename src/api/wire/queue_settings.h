#pragma once

// The queues' settings, as the API and `heddle config check` give them out.

#include "codec/json.h"
#include "core/model/cluster.h"

namespace heddle {

// { "cores": 2, "memory_mib": 4096, "gpu": 1 }
Json amounts_view(const Amounts& amounts);

// The keys that every user may see.
Json public_settings_view(const ClusterSpec& cluster, QueueId id);
// All keys of all queues, with what each inherits. Each queue is followed by those beneath it.
Json queue_settings_view(const ClusterSpec& cluster);

}  // namespace heddle

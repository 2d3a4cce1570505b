#pragma once

// The queues' present state, as the API gives it out.

#include "api/wire/queue_settings.h"
#include "codec/json.h"
#include "core/lifecycle/cluster_view.h"

namespace heddle {

// { "preemptions": 2, "lost_work_core_seconds": 12.5 }
Json losses_view(const Losses& losses);

// As they stand now, each followed by those beneath it. Every user may see this, so it leaves the
// ACLs out.
Json queues_view(const ClusterView& view);

}  // namespace heddle

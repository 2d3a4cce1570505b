#pragma once

#include <cstddef>

#include "core/lifecycle/cluster_view.h"
#include "manager/metrics/exposition.h"
#include "manager/metrics/reasons.h"
#include "manager/metrics/use_meter.h"

namespace heddle {

// Beyond this, the queues nearest to the root have metrics, and so do the first of the market.
constexpr std::size_t kMostQueuesInMetrics = 200;

void write_cluster(Exposition& page, const ClusterView& view, const Census& census,
                   const MeasuredUse& use);
void write_reasons(Exposition& page, const Reasons& reasons);
void write_queues(Exposition& page, const ClusterView& view, Time now);
// Nothing without a market.
void write_market(Exposition& page, const Market& market, Time now);

}  // namespace heddle

#pragma once

#include <string>
#include <vector>

#include "codec/json.h"
#include "core/model/cluster.h"

namespace heddle {

// The [market] table, for a cluster whose queues have been read.
Result<MarketSpec> as_market(const Json& table, const ClusterSpec& cluster);
// Only a member may have a budget or a rate.
Result<> check_opening(const ClusterSpec& cluster, QueueId id);

// Makes the market's paths absolute, from the config's folder, and reads the budget file if it is
// there.
Result<> load_market_files(ClusterSpec& cluster, const std::string& config_path);
std::vector<std::string> warn_of_market(const ClusterSpec& cluster);
// A queue that spends a budget, and has no submit_acl of its own or from above, gets one that names
// nobody. Only its admins may then use it. A simulation has nobody to keep out, and skips this.
void close_market_queues(ClusterSpec& cluster);

}  // namespace heddle

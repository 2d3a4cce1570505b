#pragma once

#include <set>
#include <string>

#include "base/error.h"
#include "codec/json.h"
#include "core/model/cluster.h"

namespace heddle {

// Reads the keys `cluster`, `queue`, `placement` and `market` of a document, and ignores its
// others. An error's place is a key path, for TomlFile::locate().
Result<ClusterSpec> read_cluster(const Json& document);

// The resources other than cores and memory that the queue's quotas, and its template's, name.
std::set<std::string> named_resources_of(const QueueSpec& queue);
// For all the names of a cluster, its nodes' included.
Result<> check_resource_count(const std::set<std::string>& names);
Result<> check_resource_count(const ClusterSpec& cluster, const std::vector<NodeSpec>& nodes);

}  // namespace heddle

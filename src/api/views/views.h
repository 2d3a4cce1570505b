#pragma once

// The JSON that the API gives out. Its field names are a promise to users' scripts.

#include <cstdint>

#include "api/wire/offline_views.h"
#include "codec/json.h"
#include "codec/json_writer.h"
#include "core/model/cluster.h"
#include "manager/manager.h"

namespace heddle {

// The part of job_view() that needs no look at the nodes or the tasks.
void write_brief_job(JsonWriter& json, const JobRecord& record);
Json job_view(const Manager& manager, const JobRecord& record);
// These two cost too much to be given for each job of a list.
Json share_view(const Manager& manager, JobId id);
Json wait_view(const Manager& manager, const JobRecord& record);
// `limit` tasks from `offset` on, counting through the groups in order.
Result<Json> tasks_view(const Manager& manager, const JobRecord& record, std::int64_t offset,
                        std::int64_t limit);
Json node_view(const NodeView& node);
// As they stand now, each followed by those beneath it. Every user may see this, so it leaves the
// ACLs out.
Json queues_view(const ClusterView& view, Time now);

// The fields of a status that every daemon has. Those that only some know are null.
Json daemon_view(const std::string& folder, Time started);
Json managers_view(const std::vector<ManagerEndpoints>& managers);
Json reloaded_view(const std::string& path, const Warnings& warnings);

}  // namespace heddle

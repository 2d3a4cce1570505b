#pragma once

// The JSON of what core/report finds.

#include "codec/json.h"
#include "core/report/job_summary.h"
#include "core/report/node_tenants.h"

namespace heddle {

Json tenant_view(const Tenant& tenant);
Json job_summary_view(const JobSummary& summary);

}  // namespace heddle

#include "api/views/report_views.h"

#include "base/units.h"
#include "codec/json_values.h"

namespace heddle {

Json tenant_view(const Tenant& tenant) {
  const Job& job = *tenant.job;
  const Attempt& attempt = tenant.attempt;
  const Resources room = job.shape(attempt.sized_as());
  const auto guarded = [&](const Json& value) { return tenant.is_private ? Json() : value; };
  return {{"job", guarded(to_string(job.id))},
          {"name", guarded(job.spec.name)},
          {"group", guarded(job.spec.groups.at(attempt.group).name)},
          {"index", guarded(attempt.index)},
          {"user", job.owner.name},
          {"queue", job.spec.queue},
          {"cores", plain_number(to_cores(room.millicores))},
          {"memory_mib", room.memory_mib},
          {"resources", job.spec.groups.at(attempt.sized_as()).resources},
          {"started_at", unix_seconds(attempt.started)},
          {"until", or_null(tenant.until, unix_seconds)}};
}

}  // namespace heddle

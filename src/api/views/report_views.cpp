#include "api/views/report_views.h"

#include "base/units.h"
#include "codec/json_values.h"

namespace heddle {
namespace {

Json millicores_view(std::int64_t millicores) { return plain_number(to_cores(millicores)); }

Json failure_cause_view(const Job& job, const FailureCause& cause) {
  const auto named = [&](const std::pair<std::uint32_t, std::int64_t>& task) -> Json {
    return {{"group", job.spec.groups.at(task.first).name}, {"index", task.second}};
  };
  return {{"count", cause.count},
          {"reason", or_null(cause.reason, name_of<EndReason>)},
          {"exit_status", cause.exit_status},
          {"message", cause.message},
          {"node", text_or_null(cause.node)},
          {"tasks", array_of(cause.tasks, named)}};
}

Json group_use_view(const JobRecord& record, std::uint32_t group, const GroupUse& use) {
  return {{"group", record.job->spec.groups.at(group).name},
          {"attempts", use.attempts},
          {"peak_memory_mib", use.peak_memory_mib == 0 ? Json() : Json(use.peak_memory_mib)},
          {"peak_cores", millicores_view(use.millicores)},
          {"longest_seconds", plain_seconds(use.longest)},
          {"suggested_memory_mib", or_null(suggest_memory_mib(record, group, use))},
          {"suggested_cores", or_null(suggest_millicores(record, group, use), millicores_view)}};
}

}  // namespace

Json job_summary_view(const JobSummary& summary) {
  const JobRecord& record = summary.record;
  Json use = Json::array();
  for (std::uint32_t group = 0; group < summary.use.size(); ++group) {
    if (summary.use[group].attempts == 0) continue;
    use.push_back(group_use_view(record, group, summary.use[group]));
  }
  const std::optional<Duration> time_limit =
      use.empty() ? std::nullopt : suggest_time_limit(record, summary.use);
  return {{"failures", array_of(summary.failures.commonest_first(),
                                std::bind_front(failure_cause_view, std::cref(*record.job)))},
          {"use", std::move(use)},
          {"suggested_time_limit_seconds", or_null(time_limit, plain_seconds)}};
}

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
          {"cores", millicores_view(room.millicores)},
          {"memory_mib", room.memory_mib},
          {"resources", job.spec.groups.at(attempt.sized_as()).resources},
          {"started_at", unix_seconds(attempt.started)},
          {"until", or_null(tenant.until, unix_seconds)}};
}

}  // namespace heddle

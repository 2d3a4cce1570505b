#include "yarn/client_call.h"

namespace heddle::yarn {
namespace {

constexpr std::int64_t kJobsPerRead = 1000;
constexpr std::int64_t kMostListed = 10'000;

bool matches(const pb::ListRequest& filter, const pb::ApplicationReport& report) {
  const auto same_type = [&](const std::string& type) {
    return ::strcasecmp(type.c_str(), report.type().c_str()) == 0;
  };
  const auto has_tag = [&](const std::string& tag) {
    return !report.tags().empty() && allows(report.tags(), tag);
  };
  return allows(filter.states(), report.state()) && allows(filter.users(), report.user()) &&
         (allows(filter.queues(), report.queue()) ||
          allows(filter.queues(), compose("{}.{}", kRootPath, report.queue()))) &&
         (filter.types().empty() || std::ranges::any_of(filter.types(), same_type)) &&
         (filter.tags().empty() || std::ranges::any_of(filter.tags(), has_tag));
}

}  // namespace

Result<pb::ApplicationReports> list_applications(const ClientCall& call,
                                                 const pb::ListRequest& filter) {
  const bool unfinished_only =
      !filter.states().empty() && std::ranges::all_of(filter.states(), [](int state) {
        return state <= pb::APPLICATION_RUNNING;
      });
  const std::int64_t most =
      filter.has_limit() ? std::min(filter.limit(), kMostListed) : kMostListed;
  pb::ApplicationReports found;
  for (JobQuery query{
           .unfinished_only = unfinished_only, .with_master_only = true, .limit = kJobsPerRead};
       ;) {
    const std::vector<JobRecord> records = TRY(call.cluster.manager.list_jobs(call.caller, query));
    if (records.empty()) return found;
    for (const JobRecord& record : records) {
      if (found.reports_size() >= most) return found;
      if (pb::ApplicationReport report = application_report(call.cluster, record);
          matches(filter, report)) {
        *found.add_reports() = std::move(report);
      }
    }
    query.after = records.back().job->id;
  }
}

}  // namespace heddle::yarn

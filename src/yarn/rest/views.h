#pragma once

// The reports of RPC, in the shapes of YARN's REST API.

#include "yarn/rest/call.h"

namespace heddle::rest {

Json resource_view(const pb::ResourceProto& size);
Json resource_view(const Resources& size);
Json resource_view(const Amounts& size);
// As a percentage, to four places. 0 of nothing.
double percent(double part, double whole);
Json info_view(Time started, std::string_view role);

// Works out once what all the applications of a list have in common.
class AppViewer {
 public:
  explicit AppViewer(const Call& call);

  [[nodiscard]] Result<Json> view(const Call& call, const JobRecord& record,
                                  const pb::ApplicationReportProto& report) const;

 private:
  double cluster_mib_;
  std::map<std::string, double> capacity_mib_;  // By queue.
};

Json state_view(const yarn::Cluster& cluster, const JobRecord& record);
Json timeout_view(const JobStatus& status);
// The first is an entry of the list of attempts, and the second is one attempt on its own.
Json attempt_entry(const yarn::Cluster& cluster, const JobRecord& record, const Attempt& master);
Json attempt_view(const pb::ApplicationAttemptReportProto& report, bool for_insider);
Json container_view(const pb::ContainerReportProto& report, bool for_insider);
Json node_view(const NodeSpec& node, const pb::NodeReportProto& report);

}  // namespace heddle::rest

#pragma once

// What YARN's clients ask for, checked and put in heddle's words.

#include <map>

#include "base/error.h"
#include "core/model/job.h"
#include "yarn/proto/records.pb.h"
#include "yarn/records/site.h"
#include "yarn/translate/placement.h"

namespace heddle::yarn {

// Every NodeManager has it.
constexpr const char* kNodeManagerLabel = "nodemanager";

// What a submission says of the containers that its master will ask for.
struct WorkerTerms {
  std::string application;
  Names labels;                                  // For a request that names none.
  std::map<std::int32_t, double> preempt_costs;  // By the request's priority.
  bool needs_node_managers = false;              // Every request gets their label.
  std::vector<std::string> services;             // That all its containers are known to need.
};

Result<WorkerTerms> worker_terms(const pb::ApplicationSubmissionContextProto& submission,
                                 const YarnConfig& config = {});
// What a node is sent to start the container.
std::string launch_request(const Site& site, const Job& job, const pb::NodeIdProto& node,
                           const pb::ContainerLaunchContextProto& context);
Result<JobSpec> to_job(const Site& site, const pb::ApplicationSubmissionContextProto& submission,
                       const pb::ResourceProto& largest);
// The group that an ask's priority, request id, size and labels stand for, with its count.
Result<GroupSpec> to_group(const pb::ResourceRequestProto& ask, const WorkerTerms& terms,
                           const pb::ResourceProto& largest);
// YARN takes any 32-bit number, and lowers one that is too high.
std::int64_t to_priority(const pb::PriorityProto& priority);

// "2026-01-31T12:00:00.250+0100", to the second.
Result<Time> parse_time(const std::string& written);

}  // namespace heddle::yarn

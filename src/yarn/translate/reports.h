#pragma once

// heddle's jobs and attempts, in YARN's words.

#include <optional>

#include "manager/manager.h"
#include "os/event_loop.h"
#include "yarn/proto/private.pb.h"
#include "yarn/records/site.h"
#include "yarn/translate/app_states.h"
#include "yarn/translate/diagnostics.h"

namespace heddle::yarn {

// What the protocols work on.
struct Cluster {
  const Site& site;
  Manager& manager;
};

// Call before answering from the store and the scheduler, which agree only between rounds. Refuses
// if another manager may lead, since what this one says of an application could then be false.
Result<> settle(Manager& manager);

// 0 for none.
std::int64_t to_ms(std::optional<Time> time);

// Without checking who asks. kNotFound if there is none.
Result<JobRecord> find_application(const Cluster& cluster, const std::string& id);
Result<std::optional<Attempt>> find_container(const Cluster& cluster, JobId job,
                                              const pb::ContainerIdProto& id);
Result<std::vector<Attempt>> masters_of(const Cluster& cluster, JobId job);
// How many containers have the size of each group.
std::vector<std::int64_t> running_by_size(const ClusterView& view, const JobRecord& record);
// The most that one container can have.
pb::ResourceProto largest_container(const Cluster& cluster);
google::protobuf::RepeatedPtrField<pb::ResourceTypeInfoProto> resource_types(
    const Cluster& cluster);

// The pages that a master has named for after its end, such as a history server's. Empty if it has
// not finished, or what it named is no HTTP URL.
std::string final_url_in(const pb::Notes& notes);

pb::ApplicationReportProto application_report(const Cluster& cluster, const JobRecord& record);
// As in YARN, an unmanaged master gets its token in its owner's report, until it has registered.
// With Kerberos, whoever may read the report gets one by which to call the master.
void add_tokens(const Site& site, const User& reader, const JobRecord& record,
                pb::ApplicationReportProto& report);
pb::ApplicationAttemptReportProto attempt_report(const Cluster& cluster, const JobRecord& record,
                                                 const Attempt& master);
// In order. The last may be waiting for room, and then has no container.
Result<pb::AttemptReports> attempt_reports(const Cluster& cluster, const JobRecord& record);
// All of a status but the id and the size.
void write_condition(const Job& job, const Attempt& attempt, pb::ContainerStatusProto& status);
pb::ContainerStatusProto container_status(const Job& job, const Attempt& attempt);
pb::ContainerReportProto container_report(const Cluster& cluster, const Job& job,
                                          const Attempt& attempt);

}  // namespace heddle::yarn

#pragma once

#include <algorithm>

#include "core/lifecycle/access.h"
#include "yarn/ipc/rpc.h"
#include "yarn/records/ids.h"
#include "yarn/rm/clients/job_walk.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

class Delegation;

// One call of ApplicationClientProtocol.
struct ClientCall {
  const Cluster& cluster;
  ApplicationIds& ids;
  LongReads& reads;
  const User& caller;
  std::string_view request;
  const RpcReply& reply;
  Login login;
  Delegation* delegation = nullptr;  // Null without Kerberos.

  Result<> answer(const google::protobuf::MessageLite& message) const {
    reply(message.SerializeAsString());
    return {};
  }

  Result<> raise(std::string_view exception, const std::string& id) const {
    reply(yarn_exception(exception, "there is no " + id));
    return {};
  }

  Result<JobRecord> application(const pb::ApplicationIdProto& id) const {
    JobRecord record = TRY(find_application(cluster, to_text(id)));
    TRY(check_access(cluster.manager.view().cluster(), caller, *record.job));
    return record;
  }

  Result<JobRecord> application_to_change(const pb::ApplicationIdProto& id) const {
    JobRecord record = TRY(application(id));
    TRY(check_may_change(cluster.manager.view().cluster(), caller, *record.job));
    return record;
  }

  // Answers once the change is durable.
  Result<> change(const std::function<Result<>(Control&, Time)>& make,
                  const google::protobuf::MessageLite& message) const {
    cluster.manager.change(
        make, [reply = reply, answer = message.SerializeAsString()](const Result<>& made) {
          reply(made ? RpcResult(answer) : to_thrown(made.error()));
        });
    return {};
  }
};

// An empty filter allows everything.
template <class List, class Value>
bool allows(const List& filter, const Value& value) {
  return filter.empty() || std::find(filter.begin(), filter.end(), value) != filter.end();
}

// `wanted` may be the leaf's own name, or the path of the leaf or of a queue above it.
bool is_in_queue(const std::string& queue, std::string_view wanted);

// A list ends when it has grown to this.
constexpr std::size_t kMostListedBytes = std::size_t{24} * 1024 * 1024;

// Finds the applications that a reader may see and a filter allows, in the order of a JobWalk.
class ApplicationSearch {
 public:
  // Returns how much it has added to the answer, or nothing if it passed the application over.
  using Take = std::function<Result<std::optional<std::size_t>>(const JobRecord&,
                                                                const pb::ApplicationReportProto&)>;

  ApplicationSearch(const Cluster& cluster, const User& reader,
                    pb::GetApplicationsRequestProto filter);

  // Returns whether the search is over.
  Result<bool> step(const Take& take);

 private:
  const Cluster& cluster_;
  std::uint32_t reader_uid_;
  pb::GetApplicationsRequestProto filter_;
  JobWalk walk_;
  std::int64_t found_ = 0;
  std::size_t bytes_ = 0;
};

// Gathers a search's reports, in order of submission.
class ReportList {
 public:
  ReportList(const Cluster& cluster, const User& reader,
             const pb::GetApplicationsRequestProto& filter)
      : search_(cluster, reader, filter) {}

  Result<bool> step();
  pb::ApplicationReports take();

 private:
  ApplicationSearch search_;
  std::map<JobId, pb::ApplicationReportProto> found_;
};

}  // namespace heddle::yarn

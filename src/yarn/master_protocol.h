#pragma once

#include <map>
#include <memory>

#include "yarn/reports.h"
#include "yarn/rpc.h"

namespace heddle::yarn {

// ApplicationMasterProtocol: how a master registers, asks for containers and finishes.
//
// A session lasts from a registration until the daemon restarts. The master
// is then told to register again, upon which it repeats all that it still wants.
class MasterSessions {
 public:
  explicit MasterSessions(const Cluster& cluster) : cluster_(cluster) {}

  // The caller has checked that the call is from the job's running master.
  Result<> handle(const JobRecord& record, const RpcCall& call, const RpcReply& reply);

 private:
  struct Session {
    std::int64_t master_number = 0;
    pb::Notes notes;  // As the last answer left them. The next request acknowledges that answer.
    pb::AllocateAnswer last_answer;
    bool has_node_token = false;
  };

  Result<> register_master(const JobRecord& record, const pb::RegisterRequest& request,
                           const RpcReply& reply);
  Result<> allocate(const JobRecord& record, const pb::AllocateRequest& request,
                    const RpcReply& reply);
  Result<> finish(const JobRecord& record, const pb::FinishRequest& request, const RpcReply& reply);
  Result<> gather_news(JobId job, Session& session);

  const Cluster& cluster_;
  std::map<JobId, std::shared_ptr<Session>> sessions_;
};

}  // namespace heddle::yarn

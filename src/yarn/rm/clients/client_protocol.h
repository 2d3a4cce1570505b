#pragma once

#include "yarn/ipc/rpc.h"
#include "yarn/records/ids.h"
#include "yarn/rm/clients/job_walk.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

// ApplicationClientProtocol: what submitters and the yarn command call, and the REST API.
class ClientProtocol {
 public:
  ClientProtocol(Timers& timers, const Cluster& cluster)
      : cluster_(cluster), ids_(cluster.site.first_timestamp), reads_(timers, cluster.manager) {}

  Result<> handle(const User& caller, const RpcCall& call, const RpcReply& reply);
  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  LongReads& reads() { return reads_; }

 private:
  Cluster cluster_;
  ApplicationIds ids_;
  LongReads reads_;
};

}  // namespace heddle::yarn

#pragma once

#include "yarn/ipc/rpc.h"
#include "yarn/records/ids.h"
#include "yarn/rm/clients/job_walk.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

class Delegation;

// ApplicationClientProtocol: what submitters and the yarn command call, and the REST API.
class ClientProtocol {
 public:
  ClientProtocol(Timers& timers, const Cluster& cluster, Delegation* delegation)
      : cluster_(cluster),
        delegation_(delegation),
        ids_(cluster.site.first_timestamp),
        reads_(timers, cluster.manager) {}

  Result<> handle(const User& caller, const RpcCall& call, const RpcReply& reply);
  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  // Null without Kerberos.
  [[nodiscard]] Delegation* delegation() const { return delegation_; }
  LongReads& reads() { return reads_; }

 private:
  Cluster cluster_;
  Delegation* delegation_;
  ApplicationIds ids_;
  LongReads reads_;
};

}  // namespace heddle::yarn

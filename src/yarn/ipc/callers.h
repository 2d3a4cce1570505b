#pragma once

// Who is calling, for all but masters, whose tokens say it all.

#include <memory>
#include <optional>

#include "yarn/ipc/rpc.h"
#include "yarn/proto/rpc.pb.h"
#include "yarn/records/site.h"

namespace heddle::yarn {

// All that is known once a connection has sent its context. It may go to another thread.
struct Stranger {
  YarnConfig config;
  std::optional<KerberosSettings> kerberos;
  std::shared_ptr<const Kerberos> logins;
  Peer peer;
  Login login;
  pb::IpcConnectionContextProto context;
};

struct KnownCaller {
  RpcCaller caller;
  Login login;  // With the names of an impersonation.
};

// May block on the user database, and on a name server.
Result<KnownCaller> identify_caller(const Stranger& stranger);

}  // namespace heddle::yarn

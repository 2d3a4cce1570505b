#pragma once

#include "os/event_loop.h"
#include "os/fd.h"
#include "yarn/ipc/rpc.h"
#include "yarn/ipc/web_call.h"
#include "yarn/records/site.h"

namespace heddle::yarn {

// Serves Hadoop RPC on a listening socket, until the subscription is dropped. The site must outlive
// it. Clients take turns, so a flood of calls keeps neither others nor scheduling waiting. `web`
// takes the connections that speak HTTP.
[[nodiscard]] Subscription serve_rpc(EventLoop& loop, Fd listener, const Site& site,
                                     RpcHandler handler, WebHandler web = nullptr,
                                     UserTokenKinds token_kinds = {});

}  // namespace heddle::yarn

#pragma once

// Who asks for containers' logs, on each of the two kinds of port that serve them.

#include "auth/authentication.h"
#include "yarn/ipc/web_call.h"
#include "yarn/log_pages/log_request.h"

namespace heddle::yarn {

// On the HTTP ports, for browsers and scripts. The rules are those of an application's pages.
Handled handle_log_page(const LogSite& site, const Authenticator& auth, const HttpRequest& request,
                        const Respond& respond);

// On the YARN port, for `yarn logs`, which can show no token but has reached that port already. The
// rules are those of YARN's RPC, and so with Kerberos it takes a ticket alone.
Subscription handle_log_call(const LogSite& site, const WebCall& call);

}  // namespace heddle::yarn

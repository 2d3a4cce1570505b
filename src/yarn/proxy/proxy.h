#pragma once

#include "auth/authentication.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

// Whether its master runs, and has named a tracking URL.
bool has_pages(const Manager& manager, const JobRecord& record);

// Serves /proxy/APPLICATION/..., the web pages of an application's master, to the job's owner and
// to administrators. It connects only to a port of the master's node on which the job's owner
// listens.
Handled handle_proxy(EventLoop& loop, const Authenticator& auth, const Cluster& cluster,
                     const HttpRequest& request, const Respond& respond);

}  // namespace heddle::yarn

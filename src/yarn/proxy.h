#pragma once

#include "api/http.h"
#include "manager/manager.h"
#include "yarn/site.h"

namespace heddle::yarn {

// Serves /proxy/APPLICATION/..., the web pages of an application's master, to the job's owner and
// to administrators. It connects only to a port of this machine on which the job's owner listens.
Subscription handle_proxy(EventLoop& loop, const Site& site, Manager& manager,
                          const HttpRequest& request, const Respond& respond);

}  // namespace heddle::yarn

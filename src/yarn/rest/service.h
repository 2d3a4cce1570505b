#pragma once

// The REST API of YARN's ResourceManager.

#include <string>
#include <vector>

#include "yarn/rest/call.h"

namespace heddle::rest {

// Whether the request is for this API.
bool is_rest(const HttpRequest& request);

// Serves /ws/v1/cluster on the leader. It owns the counts of ended applications, and leaves every
// change to the client protocol, so that REST and RPC follow the same rules.
class Service {
 public:
  explicit Service(yarn::ClientProtocol& clients) : clients_(clients), ends_(clients.cluster()) {}

  Subscription handle(const Daemon& daemon, const HttpRequest& request, const Respond& respond);

 private:
  yarn::ClientProtocol& clients_;
  EndCounts ends_;
};

// Lets through, of the public requests, only the reads of this API that call the server by an IP
// address or one of `names`. Under another name, a site's page could read them. With
// Kerberos, changes get through too.
HttpHandler guard_public(std::vector<std::string> names, bool takes_tickets, HttpHandler handler);

// A manager that stands by says so in /info, and leaves all else to `forward`.
Subscription stand_by(const YarnConfig& config, Time started, const HttpRequest& request,
                      const Respond& respond, const HttpHandler& forward);

}  // namespace heddle::rest

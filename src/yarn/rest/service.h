#pragma once

// The REST API of YARN's ResourceManager.

#include <string>
#include <vector>

#include "api/api.h"
#include "yarn/rest/census.h"
#include "yarn/rm/clients/client_protocol.h"

namespace heddle::rest {

// Whether the request is for this API.
bool is_rest(const HttpRequest& request);

class Service {
 public:
  explicit Service(yarn::ClientProtocol& clients) : clients_(clients), ends_(clients.cluster()) {}

  Subscription handle(const Api& api, const HttpRequest& request, const Respond& respond);

 private:
  yarn::ClientProtocol& clients_;
  EndCounts ends_;
};

// Lets through, of the public requests, only the reads of this API that call the server by an IP
// address or one of `names`. Under another name, a site's page could read them.
HttpHandler guard_public(std::vector<std::string> names, HttpHandler handler);

// A manager that stands by says so in /info, and leaves all else to `forward`.
Subscription stand_by(const YarnConfig& config, Time started, const HttpRequest& request,
                      const Respond& respond, const HttpHandler& forward);

}  // namespace heddle::rest

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "auth/authentication.h"
#include "core/model/cluster.h"
#include "core/model/log_aggregation.h"
#include "core/model/node_link.h"
#include "manager/log_source.h"
#include "manager/manager.h"
#include "manager/market_driver.h"
#include "net/http/http.h"
#include "os/event_loop.h"

namespace heddle {

class Attachments;
class JobSearch;
class Monitor;

struct ConfigText {
  std::string path;  // Empty if there is no file.
  std::string toml;  // The part that a replay uses.
};

// What the routes of /api/v1 work on.
struct Api {
  EventLoop& loop;
  Manager& manager;
  const MarketDriver& market;
  Monitor& monitor;
  LogSource& logs;
  std::shared_ptr<Attachments> attachments;
  JobSearch& search;
  std::function<bool(const JobRecord&)> has_pages;  // Whether its master names a web UI now.
  std::function<Enforcement()> enforcement;         // Of the daemon's own node, if it has one.
  Authenticator auth;
  std::string folder;
  std::string socket_path;
  std::string http_url;
  std::string https_url;  // These two are empty under `heddle up`.
  std::string agents_address;
  std::string yarn_address;
  std::int64_t yarn_max_attempts = 0;
  std::function<std::string()> yarn_principal = [] { return ""; };  // Empty without Kerberos.
  LogAggregation log_aggregation;
  Time started;
  Reload reload;
  std::function<Result<ConfigText>()> config_text;
  // Each replay that is under way holds a copy.
  std::shared_ptr<void> what_ifs = std::make_shared<bool>();
  std::vector<ManagerEndpoints> managers;  // The leader first.
};

Handled handle_request(const Api& api, const HttpRequest& request, const Respond& respond);

}  // namespace heddle

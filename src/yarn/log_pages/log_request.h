#pragma once

#include <functional>
#include <string>

#include "auth/spnego.h"
#include "manager/log_source.h"
#include "net/http/http.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

// What the routes of containers' logs work on.
struct LogSite {
  EventLoop& loop;
  Cluster cluster;
  LogSource& logs;
  std::string history_url;               // See LogAggregation.
  std::shared_ptr<const Spnego> spnego;  // Null without Kerberos.
};

// The way back to the client.
struct LogOutlet {
  Respond respond;
  // Where a text of any length can be sent instead. It calls when there is room for more.
  std::function<void(std::string, std::function<void()>)> stream;
  std::function<void(std::string)> end_stream;
};

// Serves a NodeManager's routes for logs, for the containers on all agents:
//   /ws/v1/node/containers/ID/logs[/FILE]    which `yarn logs` calls
//   /node/containerlogs/ID/USER[/FILE]       to which Spark's UI and the reports link
Handled answer_log_request(const LogSite& site, const User& caller, const HttpRequest& request,
                           LogOutlet outlet);

// Without asking who calls. kNotFound if the path names no container of a known application.
Result<JobRecord> application_in_log_path(const LogSite& site, const HttpRequest& request);

}  // namespace heddle::yarn

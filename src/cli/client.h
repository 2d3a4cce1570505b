#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cli/http_client.h"
#include "cli/options.h"
#include "codec/json.h"
#include "model/error.h"

namespace heddle {

// The API, over a state folder's socket. Paths are given without /api/v1.
class Client {
 public:
  static Result<Client> connect(const Options& options);

  Result<Json> get(const std::string& path);
  Result<Json> send(std::string_view method, const std::string& path, const Json& body);
  // A GET that may wait long, and carries on across a restart of the daemon.
  Result<Json> await(const std::string& path);

  // All pages of the job list.
  Result<Json> list_jobs(bool all);

 private:
  Result<> ensure_connected();
  Result<Json> exchange(std::string_view method, const std::string& path, const std::string& body);

  std::string folder_;
  std::unique_ptr<HttpConnection> connection_;
};

// "/jobs/7" for an id as a user typed it.
Result<std::string> job_path(const std::string& id);

}  // namespace heddle

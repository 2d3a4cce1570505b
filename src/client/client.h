#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "client/http_client.h"
#include "client/local_daemon.h"
#include "client/login.h"
#include "codec/json.h"
#include "codec/json_cursor.h"

namespace heddle {

// The API, over a state folder's socket or a login. Paths are given without /api/v1. Every call
// waits some seconds for a leader.
class Client {
 public:
  // To the cluster of the login, if find_login() gives one, and otherwise as connect_here().
  static Result<Client> connect(const std::optional<std::string>& dir);
  static Result<Client> connect(Login login);
  // To the daemon on this machine. `dir` is that of --dir.
  static Result<Client> connect_here(const std::optional<std::string>& dir);

  [[nodiscard]] bool is_remote() const { return login_.has_value(); }

  Result<Json> get(const std::string& path);
  // A change is sent once at most.
  Result<Json> send(std::string_view method, const std::string& path, const Json& body);
  // A GET that may wait long, and carries on across a restart or a fail-over.
  Result<Json> await(const std::string& path);

  // Goes through all pages of a job list. `take` must take the job at the cursor, or throw.
  // Each parameter in `filters` ends with '&'.
  Result<> each_job(std::string_view route, bool all, const std::function<void(JsonCursor&)>& take,
                    std::string_view filters = {});

 private:
  enum class Patience : std::uint8_t { kElection, kRestart };

  Result<> ensure_connected();
  void hang_up();
  [[nodiscard]] std::string place() const;

  Result<HttpResponse> get_patiently(const std::string& path, Patience patience);
  Result<HttpResponse> try_get(const std::string& path, Patience patience);
  Result<HttpResponse> receive_while_led();
  bool is_led();

  LocalDaemon local_;           // Unless there is a login.
  std::optional<Login> login_;  // The manager in use, or next to try, comes first.
  tls::Context trust_;
  std::unique_ptr<HttpConnection> connection_;
  std::unique_ptr<HttpConnection> probe_;  // To the same manager, for while an answer takes long.
  bool was_served_ = false;                // The latest try had a daemon behind it for a while.
};

}  // namespace heddle

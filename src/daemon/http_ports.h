#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/daemon.h"
#include "net/http/http.h"

namespace heddle {

// A daemon's plain HTTP: the API on 127.0.0.1 and, with a rest_port, YARN's reads on `listen`.
class HttpPorts {
 public:
  static Result<HttpPorts> open(const DaemonConfig& config, const std::string& listen,
                                const Options& options, const StateFolder& folder);

  [[nodiscard]] std::uint16_t api_port() const;
  [[nodiscard]] Subscription serve(EventLoop& loop, const HttpHandler& handler) const;

 private:
  Fd api_;
  std::optional<Fd> rest_;
  std::vector<std::string> names_;
};

}  // namespace heddle

#include "daemon/http_ports.h"

#include "agent/cgroups/machine.h"
#include "net/http/server/server.h"
#include "os/sockets.h"
#include "yarn/rest/service.h"

namespace heddle {

Result<HttpPorts> HttpPorts::open(const DaemonConfig& config, const std::string& listen,
                                  const Options& options, const StateFolder& folder) {
  const std::optional<std::int64_t> rest = config.yarn.rest_port;
  // Linux lets no two sockets share an address and a port. So one serves both, and the address
  // that a connection was made to says which it wants.
  const bool is_wildcard = listen == "0.0.0.0" || listen == "::";
  const bool is_shared =
      rest == config.http_port && (is_wildcard || listen == "127.0.0.1" || listen == "localhost");
  HttpPorts ports;
  Port api{.service = "http", .setting = "port under [http]", .number = config.http_port};
  if (is_shared && is_wildcard) api.host = listen;
  ports.api_ = TRY(listen_for(api, options, folder));
  if (!rest) return ports;
  if (!is_shared) {
    ports.rest_ = TRY(listen_for(
        {.service = "rest", .setting = "rest_port under [yarn]", .host = listen, .number = *rest},
        options, folder));
  }
  ports.names_ = config.yarn.rest_hosts;
  ports.names_.insert(ports.names_.end(), {"localhost", inspect_machine().name, listen,
                                           config.manager.address.value_or(listen)});
  return ports;
}

std::uint16_t HttpPorts::api_port() const { return port_of(api_); }

Subscription HttpPorts::serve(EventLoop& loop, const HttpHandler& handler) const {
  const HttpHandler guarded = rest::guard_public(names_, handler);
  return std::make_shared<std::array<Subscription, 2>>(std::array{
      serve_http(loop, api_.duplicate(), guarded),
      rest_ ? serve_http(loop, rest_->duplicate(), guarded, Audience::kPublic) : nullptr});
}

}  // namespace heddle

#include "daemon/daemon.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "agent/cgroups/machine.h"
#include "base/text.h"
#include "net/http/server/server.h"
#include "os/process.h"
#include "os/programs.h"
#include "os/sockets.h"
#include "yarn/rest/service.h"

namespace heddle {

Result<DaemonProcess> become_daemon() {
  TRY(client_program());
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);  // A closed terminal is no reason to stop watching tasks.
  std::signal(SIGXFSZ, SIG_IGN);
  ::umask(0022);
  // Each client and agent takes a descriptor, and each task two.
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t before = std::exchange(files.rlim_cur, files.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &files);
  return DaemonProcess{.stop_signals = catch_signals({SIGINT, SIGTERM, kRestartSignal}),
                       .open_files = static_cast<std::int64_t>(before)};
}

Result<std::shared_ptr<const Kerberos>> open_kerberos(const DaemonConfig& config,
                                                      const StateFolder& folder) {
  if (!config.kerberos) return nullptr;
  return std::make_shared<const Kerberos>(TRY(Kerberos::for_manager(config, folder.path())));
}

Result<Fd> listen_for(const Port& port, const Options& options, const StateFolder& folder) {
  Result<Fd> listener = options.any_port
                            ? folder.listen_on_kept_port(port.service, port.host)
                            : listen_tcp(port.host, static_cast<std::uint16_t>(port.number));
  if (listener) return listener;
  listener.error().remedy =
      listener.error().code == ErrorCode::kConflict || port.host == "127.0.0.1"
          ? compose("pass --any-port, or set {} in the config", port.setting)
          : "check that the address in the config is one of this machine's";
  return listener;
}

Result<std::vector<Fd>> listen_for_yarn(const YarnConfig& config, const std::string& host,
                                        const Options& options, const StateFolder& folder) {
  std::vector<Fd> listeners;
  listeners.push_back(TRY(listen_for(
      {.service = "yarn", .setting = "port under [yarn]", .host = host, .number = config.port},
      options, folder)));
  if (options.any_port) return listeners;
  for (const std::int64_t number : config.extra_ports) {
    listeners.push_back(TRY(listen_for(
        {.setting = "extra_ports under [yarn]", .host = host, .number = number}, options, folder)));
  }
  return listeners;
}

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
  ports.takes_tickets_ = config.kerberos.has_value();
  ports.names_ = config.yarn.rest_hosts;
  ports.names_.insert(ports.names_.end(), {"localhost", inspect_machine().name, listen,
                                           config.manager.address.value_or(listen)});
  return ports;
}

std::uint16_t HttpPorts::api_port() const { return port_of(api_); }

Subscription HttpPorts::serve(EventLoop& loop, const HttpHandler& handler) const {
  const HttpHandler guarded = rest::guard_public(names_, takes_tickets_, handler);
  return std::make_shared<std::array<Subscription, 2>>(std::array{
      serve_http(loop, api_.duplicate(), guarded),
      rest_ ? serve_http(loop, rest_->duplicate(), guarded, Audience::kPublic) : nullptr});
}

}  // namespace heddle

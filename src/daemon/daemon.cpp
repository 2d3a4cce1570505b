#include "daemon/daemon.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "base/text.h"
#include "os/process.h"
#include "os/programs.h"
#include "os/sockets.h"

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

}  // namespace heddle

#pragma once

// The commands of `heddled`, and what its daemons have in common.

#include <csignal>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "auth/kerberos/kerberos.h"
#include "base/error.h"
#include "cli/args/options.h"
#include "config/daemon_config.h"
#include "daemon/state_folder.h"
#include "net/http/http.h"
#include "os/fd.h"

namespace heddle {

// The commands for which `heddle` runs `heddled`. Each returns the program's exit status.
Result<int> up_command(const Options& options);
Result<int> manager_command(const Options& options);
Result<int> agent_command(const Options& options);
Result<int> store_command(const Options& options);

// Stops the daemon as SIGTERM does with --keep-tasks.
constexpr int kRestartSignal = SIGUSR2;

struct DaemonProcess {
  Fd stop_signals;
  std::int64_t open_files = 0;  // The soft limit before it was raised, which tasks get back.
};

// Call before any thread is started.
Result<DaemonProcess> become_daemon();

// A manager's. Null if Kerberos is off.
Result<std::shared_ptr<const Kerberos>> open_kerberos(const DaemonConfig& config,
                                                      const StateFolder& folder);

struct Port {
  std::string_view service;  // Names the file in which --any-port keeps it.
  std::string_view setting;
  std::string host = "127.0.0.1";
  std::int64_t number = 0;
};

Result<Fd> listen_for(const Port& port, const Options& options, const StateFolder& folder);
// On `port` and then on `extra_ports`, which --any-port leaves out: they serve nothing of their
// own.
Result<std::vector<Fd>> listen_for_yarn(const YarnConfig& config, const std::string& host,
                                        const Options& options, const StateFolder& folder);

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
  bool takes_tickets_ = false;
};

}  // namespace heddle

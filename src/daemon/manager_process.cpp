// `heddle manager`.

#include "daemon/manager_process.h"

#include "agent/cgroups/machine.h"
#include "base/text.h"
#include "net/http/server/server.h"
#include "os/console.h"
#include "os/identity.h"
#include "os/log.h"
#include "os/process.h"
#include "os/sockets.h"
#include "store/etcd/transfer.h"
#include "store/sqlite/sqlite_store.h"

namespace heddle {
namespace {

Result<> serve_terms(ManagerProcess& process) {
  while (!process.is_stopping) {
    const std::unique_ptr<Election> election = TRY(stand_by(process));
    if (!election) break;
    const auto serve = [&]() -> Result<> {
      const std::unique_ptr<Store> store = TRY(election->open_store(process.folder.path()));
      return lead(process, *store, election.get());
    };
    // What keeps it from leading may pass if it is etcd's fault. Otherwise another should try.
    const Result<> served = serve();
    if (served) continue;
    if (served.error().code != ErrorCode::kUnavailable && !election->view().lost) return served;
    log_warning("cannot lead: " + describe(served.error()));
  }
  return {};
}

}  // namespace

Result<ManagerProcess> ManagerProcess::open(const Options& options) {
  ManagerProcess process{.config = TRY(LiveConfig::load(options.config, Runs::kManager)),
                         .daemon = TRY(become_daemon()),
                         .folder = TRY(StateFolder::claim(TRY(daemon_folder(options.dir))))};
  const DaemonConfig& config = process.config.settings();
  const StateFolder& folder = process.folder;
  process.kerberos = TRY(open_kerberos(config, folder));
  const std::string& listen = config.manager.listen;
  const bool is_wildcard = listen == "0.0.0.0" || listen == "::";
  process.host = config.manager.address.value_or(is_wildcard ? inspect_machine().name : listen);
  process.grant = {.token = TRY(folder.secret("token")), .user = TRY(this_user())};
  const auto open_port = [&](const Port& port) { return listen_for(port, options, folder); };
  process.http = TRY(HttpPorts::open(config, listen, options, folder));
  process.https = TRY(open_port({.service = "https",
                                 .setting = "https_port under [manager]",
                                 .host = listen,
                                 .number = config.manager.https_port}));
  process.yarn = TRY(listen_for_yarn(config.yarn, listen, options, folder));
  const std::uint16_t agents = port_of(TRY(open_port({.service = "agents",
                                                      .setting = "port under [manager]",
                                                      .host = listen,
                                                      .number = config.manager.port})));
  process.local = TRY(listen_local(folder.path(), kSocketName));
  process.agents_listen = host_and_port(listen, agents);
  process.self = {.agents = host_and_port(process.host, agents),
                  .https = "https://" + host_and_port(process.host, port_of(process.https)),
                  .yarn = host_and_port(process.host, port_of(process.yarn.front()))};
  return process;
}

std::string ManagerProcess::http_url() const {
  return compose("http://127.0.0.1:{}", http.api_port());
}

std::vector<std::string> ManagerProcess::hosts() const {
  std::vector<std::string> all = config.settings().manager.names;
  all.insert(all.end(), {host, "localhost", "127.0.0.1"});
  return all;
}

Result<rpc::Tls> ManagerProcess::take_identity(const Authority& authority) {
  const tls::Identity identity = TRY(authority.make_manager_identity(hosts(), wall_time()));
  for (const std::string& name : hosts()) {
    if (authority.may_vouch_for(name)) continue;
    log_warning(compose(
        "browsers and curl cannot reach this manager as {}, for which the authority may not vouch; "
        "run `heddle authority rotate`, and then `heddle authority retire`",
        quote(name)));
  }
  if (https_context) {
    TRY(tls::change_identity(https_context, identity));
  } else {
    https_context = TRY(tls::server_context(identity));
  }
  return rpc::Tls{.authority = authority.certificate,
                  .key = identity.key,
                  .certificate = identity.certificate,
                  .server_name = std::string(tls::kManagerName)};
}

Subscription ManagerProcess::serve_locally(EventLoop& loop, const HttpHandler& handler) const {
  return std::make_shared<std::array<Subscription, 2>>(
      std::array{serve_http(loop, local.duplicate(), handler), http.serve(loop, handler)});
}

void ManagerProcess::say_ready(std::string_view role) {
  if (std::exchange(has_said_ready, true)) {
    log_info(compose("now {}", role));
    return;
  }
  std::ignore = print(compose("ready: {}, agents join at {}, state in {}, API at {}\n", role,
                              self.agents, printable(folder.path()), http_url()));
}

void ManagerProcess::run(EventLoop& loop) {
  const Subscription signals = loop.on_readable(daemon.stop_signals.get(), [&] {
    if (take_signal(daemon.stop_signals) == 0) return;
    is_stopping = true;
    loop.stop();
  });
  loop.run();
}

std::vector<ManagerEndpoints> candidates_in(const Election::View& view) {
  std::vector<ManagerEndpoints> candidates;
  for (const std::string& text : view.candidates) {
    if (auto candidate = agent_link::from_wire<ManagerEndpoints>(text)) {
      candidates.push_back(*std::move(candidate));
    }
  }
  return candidates;
}

Result<int> manager_command(const Options& options) {
  ManagerProcess process = TRY(ManagerProcess::open(options));
  if (process.config.settings().etcd) {
    TRY(check_moved(process.folder.store()));
    TRY(serve_terms(process));
  } else {
    TRY(lead(process, *TRY(open_sqlite_store(TRY(process.folder.make_store()))), nullptr));
  }
  return 0;
}

}  // namespace heddle

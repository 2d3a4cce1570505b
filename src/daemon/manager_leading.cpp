// One term of `heddle manager` as the leader.

#include "agent_link/manager_end/gateway.h"
#include "daemon/authority_keeper.h"
#include "daemon/leader.h"
#include "daemon/manager_process.h"
#include "net/address.h"
#include "net/http/server/server.h"
#include "os/log.h"
#include "os/sockets.h"
#include "yarn/ipc/tokens.h"
#include "yarn/rm/serve.h"

namespace heddle {
namespace {

std::string host_of_manager(const ManagerEndpoints& manager) {
  return parse_address(manager.agents).value_or(Address()).host;
}

Result<Keyring> open_keyring(const ManagerProcess& process, Store& store, const Election* election,
                             Time now) {
  tls::AuthorityTerms terms{.lifetime = process.config.settings().manager.authority_lifetime,
                            .hosts = process.hosts()};
  if (election != nullptr) {
    for (const ManagerEndpoints& other : candidates_in(election->view())) {
      terms.hosts.push_back(host_of_manager(other));
    }
  }
  return Keyring::open(store, now, std::move(terms));
}

}  // namespace

Result<> lead(ManagerProcess& process, Store& store, Election* election) {
  const DaemonConfig& config = process.config.settings();
  EventLoop loop;
  Keyring keyring = TRY(open_keyring(process, store, election, loop.now()));
  // Masters that `heddle up` started on this folder go on with the tokens that they have.
  yarn::Site site{.config = config.yarn,
                  .key = TRY(keyring.secret("yarn", TRY(process.folder.secret("yarn.key")))),
                  .rpc_port = port_of(process.yarn.front()),
                  .http_port = process.http.api_port(),
                  .kerberos = config.kerberos,
                  .logins = process.kerberos,
                  .principal = process.kerberos ? process.kerberos->principal : Principal(),
                  .first_timestamp = TRY(yarn::reserve_timestamps(store, loop.now())),
                  .https_url = is_loopback(process.host) ? "" : process.self.https,
                  .other_ports = {port_of(process.https),
                                  parse_address(process.self.agents).value_or(Address()).port},
                  .managers = {process.self.yarn}};
  const auto leader = TRY(Leader::open({.loop = loop,
                                        .config = process.config,
                                        .store = store,
                                        .site = site,
                                        .folder = process.folder,
                                        .counters = process.counters}));
  Manager& manager = leader->manager();
  Sessions sessions(loop, manager);
  leader->monitor().time_readings_by(std::bind_front(&Sessions::usage_read_at, &sessions));
  sessions.set_yarn([&](const std::string& node) {
    return YarnContact{.port = site.rpc_port, .page_key = yarn::page_key_for(site, node)};
  });

  Api api = leader->make_api(sessions, process.folder);
  api.auth.grant = process.grant;
  api.auth.keyring = &keyring;
  api.https_url = process.self.https;
  api.agents_address = process.self.agents;
  api.yarn_address = process.self.yarn;
  api.started = process.started;
  api.managers = {process.self};
  const HttpHandler handler = leader->handler(api);
  Subscription agents;
  // Agents then come back at once, and are told of the authorities. Their tasks go on meanwhile.
  const auto open_agents_port = [&]() -> Result<> {
    const rpc::Tls secure = TRY(process.take_identity(keyring.authority()));
    agents.reset();
    agents = TRY(
        agent_link::serve_agents(loop, process.agents_listen, secure,
                                 {.manager = manager,
                                  .sessions = sessions,
                                  .keyring = keyring,
                                  .api = handler,
                                  .certificate_lifetime = config.manager.certificate_lifetime}));
    return {};
  };
  TRY(open_agents_port());
  const Subscription local = process.serve_locally(loop, handler);
  const Subscription https = serve_https(loop, process.https.duplicate(), process.https_context,
                                         process.scrapers.learning_from(handler));
  const Subscription yarn =
      yarn::serve(loop, process.yarn, leader->clients(), api.reload, leader->log_handler());

  std::string proclaimed;
  const auto follow_election = [&]() -> Result<> {
    const Election::View view = election->view();
    if (view.lost) return fail(*view.lost);
    api.managers = candidates_in(view);
    // One that has gone stays listed: it may be back, and lead, before a container ends.
    for (const ManagerEndpoints& other : api.managers) {
      if (std::ranges::count(site.managers, other.yarn) == 0) site.managers.push_back(other.yarn);
      keyring.add_host(host_of_manager(other));
    }
    std::vector<std::string> addresses(api.managers.size());
    std::ranges::transform(api.managers, addresses.begin(), &ManagerEndpoints::agents);
    const Authority& authority = keyring.authority();
    const std::string news = agent_link::to_wire(
        agent_link::Proclamation{.agents = process.self.agents,
                                 .authority_key = authority.key,
                                 .authority_certificate = authority.certificate,
                                 .managers = addresses,
                                 .former_authorities = write_former_authorities(authority.former)});
    if (news == proclaimed) return {};
    sessions.set_managers(std::move(addresses));
    TRY(election->proclaim(news));
    proclaimed = news;
    return {};
  };
  const AuthorityKeeper keeper(loop, store, keyring, process.grant.user, [&]() -> Result<> {
    TRY(open_agents_port());
    return election == nullptr ? Result<>() : follow_election();
  });
  Subscription changes;
  if (election != nullptr) {
    changes = election->watch(loop, [&] {
      const Result<> followed = follow_election();
      if (followed) return;
      const bool is_over = election->view().lost.has_value();
      log_warning((is_over ? "no longer the leader: " : "cannot greet the standbys: ") +
                  describe(followed.error()));
      if (is_over) loop.stop();
    });
    TRY(follow_election());
  }
  process.say_ready("leading");
  process.run(loop);
  if (store.is_held()) manager.flush_for_stop();
  return {};
}

}  // namespace heddle

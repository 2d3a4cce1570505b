#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent_link/calls/calls.h"
#include "auth/authentication.h"
#include "daemon/daemon.h"
#include "daemon/live_config.h"
#include "daemon/scrapers.h"
#include "manager/metrics/counters.h"
#include "net/grpc/rpc.h"
#include "net/tls/channel.h"
#include "store/etcd/election.h"

namespace heddle {

// What `heddle manager` keeps from one term to the next. Each stretch of leading or standing by has
// an event loop and servers of its own, so nothing of a lost term can act in the next.
struct ManagerProcess {
  static Result<ManagerProcess> open(const Options& options);

  LiveConfig config;
  DaemonProcess daemon;
  StateFolder folder;
  TokenGrant grant;
  std::shared_ptr<const Kerberos> kerberos;  // Null if it is off.
  std::string host;                          // As other machines know this one.
  Fd local;
  HttpPorts http;
  Fd https;
  std::vector<Fd> yarn;
  std::string agents_listen;  // gRPC makes its own socket.
  ManagerEndpoints self;
  Time started = wall_time();
  Counters counters;
  Scrapers scrapers;
  tls::Context https_context;  // Null until it has been or seen a leader.
  bool has_said_ready = false;
  bool is_stopping = false;

  [[nodiscard]] std::string http_url() const;
  // The names and addresses that its certificate should have.
  [[nodiscard]] std::vector<std::string> hosts() const;
  // Makes itself a certificate, which HTTPS shows from now on. Returns it for the agents' link.
  Result<rpc::Tls> take_identity(const Authority& authority);
  // On the socket and in plain HTTP.
  [[nodiscard]] Subscription serve_locally(EventLoop& loop, const HttpHandler& handler) const;
  void say_ready(std::string_view role);
  // Until the loop is stopped, or a signal comes.
  void run(EventLoop& loop);
};

std::vector<ManagerEndpoints> candidates_in(const Election::View& view);

// With no election it leads alone. Returns at a signal, or when the term is lost.
Result<> lead(ManagerProcess& process, Store& store, Election* election);
// Returns once it leads, or with null at a signal.
Result<std::unique_ptr<Election>> stand_by(ManagerProcess& process);

}  // namespace heddle

// `heddle manager` while another leads, or none does.

#include <nlohmann/json.hpp>

#include "agent_link/calls/one_call.h"
#include "agent_link/manager_end/gateway.h"
#include "api/dashboard.h"
#include "api/probes.h"
#include "api/views/views.h"
#include "auth/origins.h"
#include "auth/spnego.h"
#include "auth/spnego_gate.h"
#include "codec/json_values.h"
#include "daemon/manager_process.h"
#include "daemon/side_api.h"
#include "manager/metrics/process_metrics.h"
#include "net/http/awaiting_users.h"
#include "net/http/server/server.h"
#include "os/listeners.h"
#include "os/log.h"
#include "yarn/rest/service.h"
#include "yarn/rm/serve.h"

namespace heddle {
namespace {

constexpr Duration kEnterAgainAfter{500};
constexpr Duration kHealthPatience{1500};
constexpr std::string_view kCallerRoute = "/api/v1/caller";

class Standby {
 public:
  explicit Standby(ManagerProcess& process)
      : process_(process),
        users_(loop_),
        side_{.folder = process.folder,
              .status = [this] { return status(); },
              .reload = [this] { return process_.config.reload(nullptr); },
              .started = process.started},
        handler_(
            behind_spnego(loop_, Spnego::open(process.kerberos, process.config.settings().yarn),
                          awaiting_users(loop_, users_, std::bind_front(&Standby::handle, this)))),
        local_(process.serve_locally(loop_, handler_)),
        yarn_(yarn::stand_by(loop_, process.yarn)) {}

  Result<std::unique_ptr<Election>> run() {
    // Probes and Prometheus must find a leader that has lost etcd.
    if (process_.https_context) open_https();
    step_ = loop_.after(Duration::zero(), [this] { enter(); });
    process_.run(loop_);
    step_.reset();
    if (failure_) return fail(*failure_);
    return process_.is_stopping ? nullptr : std::move(election_);
  }

 private:
  void enter() {
    step_.reset();
    election_.reset();
    Result<std::unique_ptr<Election>> entered =
        Election::enter(*process_.config.settings().etcd, agent_link::to_wire(process_.self));
    if (!entered) {
      try_again(entered.error());
      return;
    }
    election_ = *std::move(entered);
    election_->keep_warm(process_.folder.path());
    complaint_.clear();
    step_ = election_->watch(loop_, [this] { look(); });
    look();
  }

  void try_again(const Error& error) {
    if (error.code != ErrorCode::kUnavailable) {
      give_up(error);
      return;
    }
    if (std::exchange(complaint_, describe(error)) != describe(error)) {
      log_warning(complaint_ + "; trying again");
    }
    set_leader("");
    step_ = loop_.after(kEnterAgainAfter, [this] { enter(); });
  }

  void give_up(const Error& error) {
    failure_ = error;
    loop_.stop();
  }

  void look() {
    const Election::View view = election_->view();
    managers_ = candidates_in(view);
    if (view.lost) {
      try_again({.code = ErrorCode::kUnavailable, .cause = describe(*view.lost)});
    } else if (view.leads) {
      set_leader("");
      loop_.stop();
    } else if (!view.proclaimed) {
      set_leader("");
    } else if (const Result<> followed = follow(*view.proclaimed); !followed) {
      give_up(followed.error());
    }
  }

  Result<> follow(const std::string& proclaimed) {
    const auto leader = TRY(agent_link::from_wire<agent_link::Proclamation>(proclaimed));
    const bool has_new_authority =
        leader.authority_certificate + leader.former_authorities != authorities_;
    if (has_new_authority) TRY(take_authority(leader));
    if (has_new_authority || leader.agents != leader_) {
      channel_.emplace(leader.agents, secure_);
      set_leader(leader.agents);
    }
    // Until then the leader's failure would leave agents with nobody to turn to.
    if (std::ranges::count(leader.managers, process_.self.agents) > 0 &&
        !std::exchange(is_known_, true)) {
      process_.say_ready("standing by");
    }
    return {};
  }

  Result<> take_authority(const agent_link::Proclamation& leader) {
    Authority authority;
    authority.key = leader.authority_key;
    authority.certificate = leader.authority_certificate;
    authority.former = TRY(read_former_authorities(leader.former_authorities));
    secure_ = TRY(process_.take_identity(authority));
    agents_.reset();
    agents_ = TRY(agent_link::redirect_agents(loop_, process_.agents_listen, secure_,
                                              [this] { return leader_; }));
    if (!https_) open_https();
    authorities_ = leader.authority_certificate + leader.former_authorities;
    return {};
  }

  void open_https() {
    https_ = serve_https(loop_, process_.https.duplicate(), process_.https_context, handler_);
  }

  void set_leader(const std::string& address) {
    if (std::exchange(leader_, address) != address) forwarded_.tell(true);
  }

  Subscription handle(HttpRequest request, const Respond& respond) {
    if (std::optional<HttpResponse> page = dashboard_response(request)) {
      respond(*std::move(page));
      return nullptr;
    }
    // The links that the leader gives must lead to this machine's port.
    if (request.peer && request.path.starts_with("/api/")) {
      request.host = compose("127.0.0.1:{}", process_.http.api_port());
    }
    if (const Result<> named = name_local_caller(request); !named) {
      respond(error_response(named.error()));
      return nullptr;
    }
    if (is_probe(request)) return handle_probe(std::move(request), respond);
    if (answer_on_the_side(side_, request, respond)) return nullptr;
    if (!rest::is_rest(request)) return pass_on(request, respond);
    return rest::stand_by(process_.config.settings().yarn, process_.started, request, respond,
                          std::bind_front(&Standby::pass_on, this));
  }

  // Neither the folder's token nor a uid of this machine means anything to another manager. Root's
  // uid does, and the leader must know that nothing else vouches for it.
  Result<> name_local_caller(HttpRequest& request) {
    if (request.peer || request.ticket || request.over_tls || !check_browser_headers(request)) {
      return {};
    }
    if (const auto caller = Authenticator{process_.grant}.identify(request, loop_.now())) {
      request.peer = caller->user;
    } else if (const std::uint32_t uid = request.loopback_uid.value_or(0);
               uid != 0 &&
               (request.path.starts_with(yarn::kProxyPrefix) || is_log_path(request.path)) &&
               !shows_credential(request)) {
      request.peer = TRY(users_.find(uid));
    }
    return {};
  }

  // The leader says whether the token is good.
  Subscription serve_scraper(HttpRequest request, const Respond& respond) {
    if (request.authorization.empty()) {
      respond(error_response(missing_token()));
      return nullptr;
    }
    request.method = "GET";
    request.path = kCallerRoute;
    request.query.clear();
    const auto answer = [this, respond, shown = request.authorization](HttpResponse verdict) {
      process_.scrapers.learn(shown, verdict.status);
      respond(process_.scrapers.knows(shown) ? metrics_response(metrics()) : std::move(verdict));
    };
    return pass_on(request, answer);
  }

  Subscription handle_probe(HttpRequest request, const Respond& respond) {
    const Result<Probe> probe = read_probe(request);
    if (!probe) {
      respond(error_response(probe.error()));
    } else if (*probe == Probe::kMetrics) {
      if (request.over_tls && !request.ticket) return serve_scraper(std::move(request), respond);
      respond(metrics_response(metrics()));
    } else if (*probe == Probe::kReady) {
      request.path = kHealthRoute;
      return pass_on(request, respond);
    } else {
      respond(health_response(*probe == Probe::kLive));
    }
    return nullptr;
  }

  [[nodiscard]] std::string metrics() const {
    Exposition page;
    write_process(
        page,
        {.role = Role::kStandby, .started = process_.started, .has_leader = !leader_.empty()});
    write_store_health(page, complaint_.empty());
    write_counters(page, process_.counters);
    return page.take();
  }

  Subscription pass_on(const HttpRequest& request, const Respond& respond) {
    if (leader_.empty()) {
      respond(
          error_response({.code = ErrorCode::kUnavailable,
                          .cause = complaint_.empty() ? "no manager leads at the moment"
                                                      : "this manager is cut off: " + complaint_,
                          .remedy = "try again in a few seconds; if it lasts, look at etcd"}));
      return nullptr;
    }
    const auto patience = request.path == kHealthRoute || request.path == kCallerRoute
                              ? std::optional(kHealthPatience)
                              : std::nullopt;
    // A leader that hangs never answers, so the request ends with its term.
    return std::make_shared<std::array<Subscription, 2>>(
        std::array{agent_link::forward(loop_, *channel_, request, patience, respond),
                   forwarded_.add(true, [respond, method = request.method] {
                     respond(agent_link::unanswered(method));
                   })});
  }

  [[nodiscard]] Json status() const {
    const ManagerEndpoints& self = process_.self;
    const std::optional<KerberosSettings>& kerberos = process_.config.settings().kerberos;
    const std::string principal =
        kerberos
            ? yarn::principal_for_clients(process_.kerberos->principal, *kerberos, managers_.size())
            : "";
    return {{"role", "standby"},
            {"leader", text_or_null(leader_)},
            {"managers", managers_view(managers_)},
            {"endpoints",
             {{"http", process_.http_url()},
              {"https", self.https},
              {"agents", self.agents},
              {"yarn", self.yarn}}},
            {"yarn_max_attempts", process_.config.settings().yarn.max_attempts},
            {"yarn_principal", text_or_null(principal)},
            {"store_error", text_or_null(complaint_)}};
  }

  ManagerProcess& process_;
  EventLoop loop_;
  UserDirectory users_;
  std::unique_ptr<Election> election_;
  std::optional<Error> failure_;
  std::string complaint_;
  std::string leader_;
  bool is_known_ = false;  // To the agents.
  std::vector<ManagerEndpoints> managers_;
  std::string authorities_;  // Tells whether the leader proclaims others.
  rpc::Tls secure_;
  std::optional<rpc::Channel> channel_;
  Listeners<bool> forwarded_;
  SideApi side_;
  HttpHandler handler_;
  Subscription local_;
  Subscription yarn_;
  Subscription agents_;
  Subscription https_;
  Subscription step_;
};

}  // namespace

Result<std::unique_ptr<Election>> stand_by(ManagerProcess& process) {
  return Standby(process).run();
}

}  // namespace heddle

#include "daemon/leader.h"

#include <algorithm>
#include <iterator>

#include "api/dashboard.h"
#include "auth/spnego_gate.h"
#include "manager/attachments.h"
#include "net/http/awaiting_users.h"
#include "os/log.h"
#include "yarn/proxy/proxy.h"

namespace heddle {

Result<std::unique_ptr<Leader>> Leader::open(const Setup& setup) {
  std::unique_ptr<Leader> leader(new Leader(setup));
  leader->manager_ = TRY(Manager::open(setup.loop, setup.config.settings().cluster, setup.store,
                                       leader->masters_, setup.own_node, &leader->monitor_));
  leader->locator_.emplace(setup.loop, *leader->manager_,
                           NodeLocator::Setup{.topology = setup.config.settings().topology});
  leader->expiry_.emplace(setup.loop, setup.store, setup.config.settings().history,
                          std::bind_front(&NodeLinks::discard_logs, &leader->manager_->links()));
  leader->market_ = std::make_unique<MarketDriver>(setup.loop, *leader->manager_);
  leader->masters_.attach(*leader->manager_);
  const yarn::Cluster cluster{.site = setup.site, .manager = *leader->manager_};
  if (setup.site.kerberos) {
    leader->delegation_ = TRY(yarn::Delegation::open(setup.loop, cluster, setup.folder.renewer()));
  }
  leader->clients_ =
      std::make_unique<yarn::ClientProtocol>(setup.loop, cluster, leader->delegation_.get());
  leader->rest_ = std::make_unique<rest::Service>(*leader->clients_);
  for (const std::string& warning : setup.config.warnings()) log_warning(warning);
  return leader;
}

Result<Reloaded> Leader::reload(const User& caller) {
  const Retention kept_before = setup_.config.settings().history;
  const ClusterSpec before = manager_->view().cluster();
  Warnings of_jobs;
  const auto apply = [&](const DaemonConfig& wanted) -> Result<> {
    of_jobs = TRY(manager_->reconfigure(wanted.cluster));
    return {};
  };
  Reloaded done = TRY(setup_.config.reload(apply));
  // The config and the nodes may both tell of the local node.
  std::erase_if(of_jobs, [&](const std::string& each) {
    return std::ranges::count(done.warnings, each) > 0;
  });
  std::ranges::move(of_jobs, std::back_inserter(done.warnings));
  manager_->audit(caller, audited_reload(done.path, {.cluster = before, .history = kept_before},
                                         {.cluster = manager_->view().cluster(),
                                          .history = setup_.config.settings().history}));
  if (auto& kerberos = setup_.site.kerberos) {
    kerberos->service_acls = setup_.config.settings().kerberos.value().service_acls;
  }
  expiry_->set_rule(setup_.config.settings().history);
  locator_->reload(setup_.config.settings().topology);
  if (setup_.on_reloaded) setup_.on_reloaded();
  manager_->flush();
  for (std::string& warning : market_->on_reload(before)) {
    done.warnings.push_back(std::move(warning));
  }
  return done;
}

Api Leader::make_api(LogSource& logs, const StateFolder& folder) {
  const LogAggregation& aggregation = setup_.config.settings().log_aggregation;
  // The YARN port is in the clear, so its cookies have a key of their own, and only read logs.
  const auto spnego = Spnego::open(setup_.site.logins, setup_.site.config);
  log_site_ = std::make_unique<yarn::LogSite>(yarn::LogSite{.loop = setup_.loop,
                                                            .cluster = clients_->cluster(),
                                                            .logs = logs,
                                                            .history_url = aggregation.history_url,
                                                            .spnego = spnego});
  Authenticator auth{.users = &users_};
  if (delegation_) {
    auth.holder_of_delegation =
        std::bind_front(&yarn::Delegation::holder_of, delegation_.get(), std::ref(users_));
  }
  return {.loop = setup_.loop,
          .manager = *manager_,
          .market = *market_,
          .monitor = monitor_,
          .logs = logs,
          .attachments = std::make_shared<Attachments>(setup_.loop, *manager_, logs),
          .search = search_,
          .has_pages = std::bind_front(yarn::has_pages, std::cref(*manager_)),
          .auth = std::move(auth),
          .folder = folder.path(),
          .socket_path = folder.socket(),
          .http_url = "http://" + setup_.site.http_address(),
          .yarn_max_attempts = setup_.config.settings().yarn.max_attempts,
          .yarn_principal = [this] { return setup_.site.principal_for_clients(); },
          .log_aggregation = aggregation,
          .reload = std::bind_front(&Leader::reload, this),
          .config_text = [this] { return setup_.config.text(); }};
}

yarn::WebHandler Leader::log_handler() const {
  return std::bind_front(yarn::handle_log_call, std::cref(*log_site_));
}

HttpHandler Leader::handler(const Api& api) {
  const auto route = [this, &api](const HttpRequest& request, const Respond& respond) {
    if (std::optional<HttpResponse> page = dashboard_response(request)) {
      respond(*std::move(page));
      return Subscription();
    }
    if (rest::is_rest(request)) {
      return rest_->handle({api.loop, api.auth, api.started}, request, respond);
    }
    if (is_log_path(request.path)) {
      Handled page = yarn::handle_log_page(*log_site_, api.auth, request, respond);
      if (!page) respond(error_response(page.error()));
      return std::move(page).value_or(nullptr);
    }
    Handled handled =
        request.path.starts_with(yarn::kProxyPrefix)
            ? yarn::handle_proxy(api.loop, api.auth, clients_->cluster(), pages_, request, respond)
            : handle_request(api, request, respond);
    if (!handled) respond(error_response(handled.error()));
    return std::move(handled).value_or(nullptr);
  };
  return behind_spnego(setup_.loop, spnego_, awaiting_users(setup_.loop, users_, route));
}

}  // namespace heddle

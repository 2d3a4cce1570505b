#pragma once

#include <functional>
#include <memory>

#include "api/api.h"
#include "daemon/live_config.h"
#include "daemon/state_folder.h"
#include "manager/history/expiry.h"
#include "manager/history/job_search.h"
#include "manager/history/scrubber.h"
#include "manager/metrics/monitor.h"
#include "manager/node_locator.h"
#include "os/user_directory.h"
#include "yarn/delegation/delegation.h"
#include "yarn/log_pages/log_ports.h"
#include "yarn/proxy/page_fetcher.h"
#include "yarn/records/site.h"
#include "yarn/rest/service.h"
#include "yarn/rm/clients/client_protocol.h"
#include "yarn/rm/masters/master_protocol.h"

namespace heddle {

// The manager and all that serves its clients, under `heddle up` or for one term of `heddle
// manager`.
class Leader {
 public:
  struct Setup {
    EventLoop& loop;
    LiveConfig& config;
    Store& store;
    yarn::Site& site;
    const StateFolder& folder;
    Counters& counters;
    NodeLink* own_node = nullptr;
    std::function<void()> on_reloaded;
  };

  static Result<std::unique_ptr<Leader>> open(const Setup& setup);
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;

  [[nodiscard]] Manager& manager() const { return *manager_; }
  [[nodiscard]] Monitor& monitor() { return monitor_; }
  [[nodiscard]] yarn::ClientProtocol& clients() const { return *clients_; }
  // With the members that `heddle up` and `heddle manager` fill in alike.
  [[nodiscard]] Api make_api(LogSource& logs, const StateFolder& folder);
  // The API, the dashboard, and YARN's proxy and REST API. `api` must outlive it.
  [[nodiscard]] HttpHandler handler(const Api& api);
  // For HTTP on the YARN port. Both handlers need make_api() first.
  [[nodiscard]] yarn::WebHandler log_handler() const;

 private:
  explicit Leader(const Setup& setup)
      : setup_(setup),
        users_(setup.loop),
        spnego_(Spnego::open(setup.site.logins, setup.site.config)),
        masters_(setup.site),
        search_(setup.loop, setup.store),
        scrubber_(setup.loop, setup.store),
        monitor_(setup.loop, setup.counters) {}

  Result<Reloaded> reload(const User& caller);

  Setup setup_;
  UserDirectory users_;
  std::shared_ptr<const Spnego> spnego_;
  yarn::MasterLaunch masters_;
  yarn::PageFetcher pages_;
  JobSearch search_;
  Scrubber scrubber_;
  Monitor monitor_;
  std::unique_ptr<Manager> manager_;
  std::optional<NodeLocator> locator_;
  std::optional<Expiry> expiry_;
  std::unique_ptr<MarketDriver> market_;
  std::unique_ptr<yarn::Delegation> delegation_;
  std::unique_ptr<yarn::ClientProtocol> clients_;  // RPC and REST give out ids from one stock.
  std::unique_ptr<rest::Service> rest_;
  std::unique_ptr<yarn::LogSite> log_site_;
};

}  // namespace heddle

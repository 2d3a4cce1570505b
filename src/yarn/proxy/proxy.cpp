#include "yarn/proxy/proxy.h"

#include "auth/origins.h"
#include "net/address.h"
#include "net/socket_owner.h"
#include "yarn/ipc/tokens.h"
#include "yarn/proxy/forward.h"
#include "yarn/proxy/other_sites.h"
#include "yarn/records/ids.h"

namespace heddle::yarn {
namespace {

struct UrlParts {
  std::string_view authority;
  std::string_view path;
};

UrlParts split_url(std::string_view url) {
  if (url.starts_with("http://")) url.remove_prefix(std::string_view("http://").size());
  const std::size_t slash = std::min(url.find('/'), url.size());
  return {.authority = url.substr(0, slash), .path = url.substr(slash)};
}

// The port of the pages, and the way there.
struct Pages {
  std::uint16_t port = 0;
  PageRoute route;
};

// The URL's host is never connected to: the way leads to the master's node, or nowhere.
Result<Pages> find_pages(const Site& site, const ClusterView& view, const JobRecord& record) {
  const Job& job = *record.job;
  const RunningAttempt* const master = view.find_master(job.id);
  const pb::RegisterApplicationMasterRequestProto registered =
      notes_of(record.status).registration();
  const std::string& url = registered.tracking_url();
  Error none{.code = ErrorCode::kUnavailable,
             .cause = "the application has no web pages now",
             .remedy = compose("see `heddle show {0}` and `heddle logs {0}`", raw(job.id))};
  if (master == nullptr || url.empty()) return fail(none);

  const NodeSpec& node = view.spec_of_node(master->node);
  // There, nothing could check whose port it is.
  if (node.kind == NodeKind::kNodeManager) {
    none.cause = compose("heddle passes on no pages from a NodeManager, and the master runs on {}",
                         quote(node.name));
    none.remedy = compose("open {} on that machine, or through an SSH tunnel", quote(url));
    return fail(none);
  }
  none.cause = compose("the application does not serve plain HTTP on {} at {}",
                       node.address.empty() ? "this machine" : "its master's node", quote(url));
  const std::string_view authority = split_url(url).authority;
  const std::size_t colon = authority.rfind(':');
  const auto port = parse_number<std::uint16_t>(authority.substr(colon + 1));
  if (!port || *port == site.http_port || *port == site.rpc_port ||
      std::ranges::count(site.other_ports, *port) > 0 ||
      std::ranges::count(site.config.extra_ports, *port) > 0) {
    return fail(none);
  }
  if (node.address.empty()) {
    if (owner_of_loopback_listener(*port) != job.owner.uid) return fail(none);
    return Pages{.port = *port, .route = {.port = *port}};
  }
  // The same port of the master's node may have another application's pages.
  const std::string_view host = authority.substr(0, colon);
  if (host != registered.host() && !is_host_of(host, node) && !is_loopback(host)) return fail(none);
  return Pages{.port = *port,
               .route = {.host = node.address == "::1" ? host_of(node) : node.address,
                         .port = node.yarn_port,
                         .pass = page_pass(page_key_for(site, node.name),
                                           {.port = *port, .uid = job.owner.uid}),
                         .refusal = none}};
}

}  // namespace

bool has_pages(const Manager& manager, const JobRecord& record) {
  return manager.view().find_master(record.job->id) != nullptr &&
         !notes_of(record.status).registration().tracking_url().empty();
}

Handled handle_proxy(EventLoop& loop, const Authenticator& auth, const Cluster& cluster,
                     const HttpRequest& request, const Respond& respond) {
  TRY(check_browser_headers(request));
  if (std::optional<HttpResponse> refusal = turn_away_other_sites(request)) {
    respond(*std::move(refusal));
    return nullptr;
  }
  const Viewer viewer = TRY(auth.identify_viewer(request, loop.now()));
  const User& caller = viewer.user;
  Manager& manager = cluster.manager;

  const std::string base = request.path.substr(0, request.path.find('/', kProxyPrefix.size()));
  const std::optional<JobId> id =
      TRY(manager.store().find_external(base.substr(kProxyPrefix.size())));
  if (!id) return not_found("there is no such application", "`heddle show` gives a job's");
  const JobRecord record = TRY(manager.get_job(caller, *id));
  const bool is_own = caller.uid == record.job->owner.uid;
  if (viewer.may_be_forwarded && !is_own) {
    return forbidden("root's connection may be anybody's, passed on by a tunnel or a proxy",
                     "open the page as the job's owner or an admin of its queue, or send a token");
  }
  if (base == request.path) {
    respond({.status = 302, .location = base + "/"});
    return nullptr;
  }

  const Pages pages = TRY(find_pages(cluster.site, manager.view(), record));
  // No page may run where the dashboard keeps its token, nor another user's where it could read all
  // the applications that an administrator may see.
  const bool sandboxed = !is_own || !is_at_applications_origin(request);
  if (is_own && sandboxed && !request.over_tls && request.method == "GET" &&
      request.fetch_dest == "document") {
    respond({.status = 302, .location = applications_origin(request) + request.target});
    return nullptr;
  }
  HttpRequest onward = request;
  onward.target = request.target.substr(base.size());
  onward.host = compose("127.0.0.1:{}", pages.port);
  return forward_http(loop, pages.route, onward,
                      [respond, base, host = onward.host, sandboxed](HttpResponse response) {
                        response.sandboxed = sandboxed;
                        // A redirect must lead back through here.
                        if (const UrlParts to = split_url(response.location);
                            !to.path.empty() && (to.authority.empty() || to.authority == host)) {
                          response.location =
                              (to.path.starts_with(base) ? "" : base) + std::string(to.path);
                        }
                        respond(std::move(response));
                      });
}

}  // namespace heddle::yarn

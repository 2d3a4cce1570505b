#include "yarn/proxy.h"

#include "api/authentication.h"
#include "os/identity.h"
#include "os/socket_owner.h"
#include "yarn/forward.h"
#include "yarn/reports.h"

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

// The URL's host is never used: whatever it says, the master's node is this machine.
Result<std::uint16_t> find_port(const Site& site, const Job& job, const std::string& url) {
  const std::string_view authority = split_url(url).authority;
  const auto port = parse_number<std::uint16_t>(authority.substr(authority.rfind(':') + 1));
  if (port && *port != site.http_port && *port != site.rpc_port &&
      owner_of_loopback_listener(*port) == job.owner.uid) {
    return *port;
  }
  return fail(
      {.code = ErrorCode::kUnavailable,
       .cause = url.empty()
                    ? "the application has no web pages now"
                    : "the application does not serve plain HTTP on this machine at " + quote(url),
       .remedy = compose("see `heddle show {0}` and `heddle logs {0}`", raw(job.id))});
}

Result<Subscription> proxy(EventLoop& loop, const Site& site, Manager& manager,
                           const HttpRequest& request, const Respond& respond) {
  TRY(check_browser_headers(request));
  const std::optional<std::uint32_t> uid = request.peer ? request.peer->uid : request.loopback_uid;
  if (!uid) {
    return fail(
        {.code = ErrorCode::kForbidden, .cause = "the kernel cannot say who owns this connection"});
  }

  const std::string base = request.path.substr(0, request.path.find('/', kProxyPrefix.size()));
  const std::optional<JobId> id =
      TRY(manager.store().find_external(base.substr(kProxyPrefix.size())));
  if (!id) {
    return fail({.code = ErrorCode::kNotFound,
                 .cause = "there is no such application",
                 .remedy = "`heddle show` gives a job's"});
  }
  const User caller = request.peer ? *request.peer : look_up_user(*uid).value_or(User{.uid = *uid});
  const JobRecord record = TRY(manager.get_job(caller, *id));
  if (base == request.path) {
    respond({.status = 302, .location = base + "/"});
    return nullptr;
  }

  const bool is_up = manager.control().find_master(*id) != nullptr;
  const std::string url = is_up ? notes_of(record.status).registration().tracking_url() : "";
  const std::uint16_t port = TRY(find_port(site, *record.job, url));
  HttpRequest onward = request;
  onward.target = request.target.substr(base.size());
  onward.host = compose("127.0.0.1:{}", port);
  return forward_http(loop, port, onward,
                      [respond, base, host = onward.host,
                       foreign = *uid != record.job->owner.uid](HttpResponse response) {
                        // Another user's page must not reach what an administrator may see.
                        response.sandboxed = foreign;
                        // A redirect must lead back through here.
                        if (const UrlParts to = split_url(response.location);
                            !to.path.empty() && (to.authority.empty() || to.authority == host)) {
                          response.location =
                              (to.path.starts_with(base) ? "" : base) + std::string(to.path);
                        }
                        respond(std::move(response));
                      });
}

}  // namespace

Subscription handle_proxy(EventLoop& loop, const Site& site, Manager& manager,
                          const HttpRequest& request, const Respond& respond) {
  Result<Subscription> handled = proxy(loop, site, manager, request, respond);
  if (!handled) respond(error_response(handled.error()));
  return std::move(handled).value_or(nullptr);
}

}  // namespace heddle::yarn

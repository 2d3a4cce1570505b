#include "yarn/rest/service.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "auth/origins.h"
#include "base/text.h"
#include "core/lifecycle/access.h"
#include "net/address.h"
#include "net/http/router.h"
#include "yarn/rest/views.h"

namespace heddle::rest {
namespace {

constexpr std::string_view kPrefix = "/ws/v1/cluster";
// Clients take a manager that answers here to be alive.
constexpr std::string_view kFrontPage = "/cluster";
constexpr std::size_t kMostBodyBytes = std::size_t{1024} * 1024;

// A route has `read`, or `change`, or is one that heddle `lacks`.
struct RestRoute {
  std::string_view path;  // After the prefix.
  Handled (*read)(const Call&) = nullptr;
  std::string_view change_method;
  Handled (*change)(const Call&, const Json&) = nullptr;
  std::string_view lacks;
};

constexpr std::string_view kLabelsInConfig =
    "heddle takes labels from each node's config; change `labels` there and reload";

constexpr auto kRestRoutes = std::to_array<RestRoute>({
    {"", get_info},
    {"info", get_info},
    {"userinfo", get_user_info},
    {"metrics", get_metrics},
    {"scheduler", get_scheduler},
    {"queues/{}/access", get_queue_access},
    {"nodes", list_nodes},
    {"nodes/{}", get_node},
    {"nodes/{}/get-labels", get_labels_of_node},
    {"get-node-labels", get_labels},
    {"get-rm-node-labels", get_labels},
    {"get-node-to-labels", get_labels_by_node},
    {"label-mappings", get_nodes_by_label},
    {"appstatistics", get_statistics},
    {"apps", list_apps, "POST", submit},
    {"apps/new-application", nullptr, "POST", new_application},
    {"apps/{}", get_app},
    {"apps/{}/state", get_state, "PUT", put_state},
    {"apps/{}/priority", get_priority, "PUT", put_priority},
    {"apps/{}/queue", get_queue, "PUT", put_queue},
    {"apps/{}/timeouts", get_timeouts},
    {"apps/{}/timeouts/{}", get_timeout},
    {"apps/{}/timeout", nullptr, "PUT", put_timeout},
    {"apps/{}/appattempts", list_attempts},
    {"apps/{}/appattempts/{}", get_attempt},
    {"apps/{}/appattempts/{}/containers", list_containers},
    {"apps/{}/appattempts/{}/containers/{}", get_container},
    {"containers/{}/signal/{}", nullptr, "POST", signal_container},
    {"delegation-token", nullptr, "POST", get_token},
    {"delegation-token", nullptr, "DELETE", cancel_token},
    {"delegation-token/expiration", nullptr, "POST", renew_token},
    {.path = "reservation/...",
     .lacks = "heddle has no reservations; give the queue a guarantee with `min`"},
    {.path = "scheduler-conf/...",
     .lacks = "heddle takes its queues from its config file; edit that and run `heddle reload`"},
    {.path = "scheduler/...",
     .lacks = "heddle keeps no log of the scheduler's activities; an application's diagnostics "
              "say why it waits"},
    {.path = "nodes/{}/resource",
     .lacks = "heddle takes a node's size from the node's config; change it there and reload"},
    {.path = "nodes/{}/replace-labels", .lacks = kLabelsInConfig},
    {.path = "replace-node-to-labels", .lacks = kLabelsInConfig},
    {.path = "add-node-labels", .lacks = kLabelsInConfig},
    {.path = "remove-node-labels", .lacks = kLabelsInConfig},
});

// Hadoop's own clients try each address with OPTIONS first.
bool is_read(const HttpRequest& request) {
  return request.method == "GET" || request.method == "HEAD" || request.method == "OPTIONS";
}

// The route for a path that has the prefix: the one for this change, or else any. Its arguments
// point into `target`.
std::optional<FoundRoute<RestRoute>> route_of(const Target& target, std::string_view method) {
  const std::vector<std::string_view> all(target.steps().begin(), target.steps().end());
  const PathSteps steps = PathSteps(all).subspan(split(kPrefix, '/').size());
  const auto makes_it = [&](const RestRoute& route) { return route.change_method == method; };
  if (auto found = find_route(kRestRoutes, steps, makes_it)) return found;
  return find_route(kRestRoutes, steps, [](const RestRoute& /*any*/) { return true; });
}

bool has_prefix(std::string_view path) {
  return path.starts_with(kPrefix) &&
         (path.size() == kPrefix.size() || path[kPrefix.size()] == '/');
}

// guard_public() has seen to a public one.
Result<> check_headers(const HttpRequest& request) {
  return request.is_public ? Result<>() : check_browser_headers(request);
}

bool is_open_to(const HttpRequest& request, const YarnConfig& config) {
  return config.open_rest && !request.under_kerberos;
}

// A wrong token is refused even where none is needed. `user.name` is only a claim.
Result<std::optional<User>> caller_of(const Daemon& daemon, const Manager& manager,
                                      const HttpRequest& request, bool is_open) {
  if (is_open && !request.peer && !to_lower(request.authorization).starts_with("bearer")) {
    return std::nullopt;
  }
  User caller = TRY(daemon.auth.identify(request, daemon.clock.now())).user;
  TRY(check_served(manager.view().cluster(), caller));
  return caller;
}

yarn::Login login_of(const HttpRequest& request) {
  if (!request.ticket) return {};
  const TicketHolder& holder = *request.ticket;
  return {.method = yarn::LoginMethod::kKerberos,
          .name = holder.user.proxy.empty() ? holder.principal : holder.user.name};
}

std::string url_of(const HttpRequest& request, const Target& target) {
  std::string path = "/" + printable(join(target.steps(), "/"));
  if (!parse_address(request.host, 80)) return path;
  return compose("{}://{}{}", request.over_tls ? "https" : "http", request.host, path);
}

Handled make_change(const RestRoute& route, const Call& call, const HttpRequest& request) {
  if (request.body.size() > kMostBodyBytes) {
    return too_large("the body is larger than the limit of 1 MiB", "keep data in local-resources");
  }
  if (!request.body.empty() && to_lower(request.content_type).find("/xml") != std::string::npos) {
    call.reply.error(415, "javax.ws.rs.NotSupportedException",
                     "heddle writes XML, but does not read it; send the body as application/json");
    return nullptr;
  }
  return route.change(call, TRY(json_body(request)));
}

Handled follow_route(Call call, const HttpRequest& request) {
  const auto found = route_of(call.target, request.method);
  if (!found) return fail(no_route(request.path, "docs/rest.md"));
  const RestRoute& route = found->route;
  call.names.assign(found->arguments.begin(), found->arguments.end());
  if (is_read(request) && route.read != nullptr) return route.read(call);
  if (request.method == route.change_method) return make_change(route, call, request);
  if (route.lacks.empty()) {
    call.reply.error(
        405, "javax.ws.rs.NotAllowedException",
        compose("this route does not take {}; see docs/rest.md", quote(request.method)));
  } else {
    call.reply.error(400, "java.lang.UnsupportedOperationException", std::string(route.lacks));
  }
  return nullptr;
}

Result<> check_public(const std::vector<std::string>& names, bool takes_tickets,
                      const HttpRequest& request) {
  const std::string host = to_lower(parse_address(request.host, 80).value_or(Address()).host);
  if (!parse_subnet(host) && std::ranges::count(names, host, to_lower) == 0) {
    return fail({.code = ErrorCode::kForbidden,
                 .place = "Host",
                 .cause = quote(request.host) + " is not a name of this server",
                 .remedy = "use its IP address, or add the name to rest_hosts under [yarn]"});
  }
  TRY(check_origin(request));
  if (is_rest(request) && (takes_tickets || is_read(request))) return {};
  if (takes_tickets) return forbidden("this port only serves /ws/v1/cluster", "use HTTPS");
  return forbidden("this port takes no token, and only answers reads of /ws/v1/cluster",
                   "send the request over HTTPS, or to 127.0.0.1, with a token");
}

}  // namespace

bool is_rest(const HttpRequest& request) {
  return has_prefix(request.path) || request.path == kFrontPage ||
         request.path == compose("{}/", kFrontPage);
}

Subscription Service::handle(const Daemon& daemon, const HttpRequest& request,
                             const Respond& respond) {
  const Reply reply(format_for(request.accept), respond);
  const auto answer = [&]() -> Handled {
    TRY(check_headers(request));
    if (!has_prefix(request.path)) {
      respond({.body = compose("This is heddle. YARN's REST API is under {}.\n", kPrefix),
               .content_type = "text/plain"});
      return nullptr;
    }
    Manager& manager = clients_.cluster().manager;
    const bool is_open = is_read(request) && is_open_to(request, clients_.cluster().site.config);
    const std::optional<User> caller = TRY(caller_of(daemon, manager, request, is_open));
    const Target target = TRY(Target::parse(request.target));
    TRY(yarn::settle(manager));
    return follow_route({.daemon = daemon,
                         .clients = clients_,
                         .ends = ends_,
                         .caller = caller,
                         .login = login_of(request),
                         .named_token = request.named_token,
                         .reader = is_open ? overseer(manager.view()) : caller.value(),
                         .client = caller ? std::to_string(caller->uid) : "at " + request.peer_host,
                         .url = url_of(request, target),
                         .target = target,
                         .reply = reply},
                        request);
  };
  Handled handled = answer();
  if (!handled) reply.error(handled.error());
  return std::move(handled).value_or(nullptr);
}

HttpHandler guard_public(std::vector<std::string> names, bool takes_tickets, HttpHandler handler) {
  return [names = std::move(names), takes_tickets, handler = std::move(handler)](
             const HttpRequest& request, const Respond& respond) -> Subscription {
    const Result<> allowed =
        request.is_public ? check_public(names, takes_tickets, request) : Result<>();
    if (allowed) return handler(request, respond);
    Reply(format_for(request.accept), respond).error(allowed.error());
    return nullptr;
  };
}

Subscription stand_by(const YarnConfig& config, Time started, const HttpRequest& request,
                      const Respond& respond, const HttpHandler& forward) {
  const Reply reply(format_for(request.accept), respond);
  const Result<Target> target = Target::parse(request.target);
  const auto found = has_prefix(request.path) && target ? route_of(*target, "GET") : std::nullopt;
  const bool asks_info = is_read(request) && found && found->route.read == get_info;
  const auto tell_info = [reply, started] {
    reply.named("clusterInfo", info_view(started, "STANDBY"));
  };
  if (asks_info && (request.peer || request.ticket || is_open_to(request, config)) &&
      check_headers(request)) {
    tell_info();
    return nullptr;
  }
  // Only the leader can tell whether a user's token is good.
  return forward(request, [=](HttpResponse response) {
    const Json failure =
        response.status < 400 ? Json() : parse_json(response.body).value_or(Json());
    if (asks_info && response.status == 200) {
      tell_info();
    } else if (failure.contains("error")) {  // This manager's own.
      reply.error(error_from_json(failure["error"]));
    } else {
      respond(std::move(response));
    }
  });
}

}  // namespace heddle::rest

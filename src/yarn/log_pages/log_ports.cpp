#include "yarn/log_pages/log_ports.h"

#include <algorithm>

#include "auth/claimed_names.h"
#include "auth/forwarders.h"
#include "auth/origins.h"
#include "base/text.h"
#include "base/url_escape.h"
#include "core/lifecycle/access.h"
#include "net/address.h"
#include "net/http/query.h"
#include "net/http/server/wire.h"
#include "yarn/log_pages/log_views.h"

namespace heddle::yarn {
namespace {

constexpr std::string_view kNameCookie = "hadoop.auth=";

// Hadoop's clients give their name in an OPTIONS request, and then send the cookie of its answer.
// The cookie is only the same claim again, so it needs no signature.
HttpResponse answer_options(const HttpRequest& request) {
  HttpResponse response{.content_type = kLogTextType, .headers = {{"Allow", "GET, OPTIONS"}}};
  if (const auto name = request.query.find("user.name"); name != request.query.end()) {
    response.headers["Set-Cookie"] =
        compose("{}{}; Path=/; HttpOnly", kNameCookie,
                escape_for_url(form_decode(name->second).value_or("")));
  }
  return response;
}

Result<std::string> name_claimed_in(const HttpRequest& request, std::string_view head) {
  if (const auto name = request.query.find("user.name"); name != request.query.end()) {
    return form_decode(name->second);
  }
  for (std::string_view line : split(head, '\n')) {
    const std::size_t at = line.find(kNameCookie);
    if (at == std::string_view::npos || !to_lower(line).starts_with("cookie:")) continue;
    line.remove_prefix(at + kNameCookie.size());
    if (line.starts_with('"')) line.remove_prefix(1);
    return percent_decode(line.substr(0, line.find_first_of("\";\r")));
  }
  return "";
}

// Under a name of its own, another site's page could read the answer in a browser.
Result<> check_yarn_ports_host(const Site& site, const HttpRequest& request) {
  const std::string host = parse_address(request.host, 80).value_or(Address()).host;
  if (parse_subnet(host) || host == "localhost" ||
      std::ranges::count(site.managers, request.host) > 0) {
    return {};
  }
  return forbidden(quote(request.host) + " is not a name of this server",
                   "use its IP address, or the address in the container's report");
}

Result<HttpRequest> parse_web_call(std::string head) {
  RequestReader reader;
  if (!TRY(reader.read_header(head))) return invalid("the request is cut short", "send HTTP/1.1");
  return reader.take();
}

LogOutlet outlet_of(const WebCall& call) {
  return {
      .respond =
          [call](const HttpResponse& response) {
            call.send_last(response_header(response, /*keep_alive=*/false) + response.body);
          },
      // The end of the connection is the end of the text.
      .stream =
          [call, head = compose("HTTP/1.1 200 OK\r\nContent-Type: {}\r\nX-Content-Type-Options: "
                                "nosniff\r\nConnection: close\r\n\r\n",
                                kLogTextType)](const std::string& text,
                                               std::function<void()> next) mutable {
            call.send(std::exchange(head, "") + text, std::move(next));
          },
      .end_stream = call.send_last};
}

Handled answer_for(const LogSite& site, const Result<User>& caller, const HttpRequest& request,
                   const LogOutlet& outlet) {
  if (!caller) return fail(caller.error());
  TRY(check_served(site.cluster.manager.view().cluster(), *caller));
  return answer_log_request(site, *caller, request, outlet);
}

Handled take_call_by_ticket(const LogSite& site, const WebCall& call, HttpRequest request,
                            const LogOutlet& outlet) {
  if (!site.spnego->is_shown_in(request, site.loop.now())) {
    outlet.respond(ask_for_ticket());
    return nullptr;
  }
  request.peer_host = call.peer.address;
  auto reading = std::make_shared<Subscription>();
  const auto answer = [&site, request, outlet, reading](const Result<Spnego::Admission>& admitted) {
    if (!admitted) {
      outlet.respond(refuse_ticket(admitted.error()));
    } else if (request.method == "OPTIONS") {
      outlet.respond(admitted->finish({.content_type = kLogTextType}));
    } else if (Handled begun = answer_for(site, admitted->holder.user, request, outlet)) {
      *reading = *std::move(begun);
    } else {
      outlet.respond(error_response(begun.error()));
    }
  };
  call.offload(
      [spnego = site.spnego, request, answer, now = site.loop.now()]() -> BlockingPool::Report {
        return std::bind_front(answer, spnego->admit(request, now));
      });
  return reading;
}

Handled take_log_call(const LogSite& site, const WebCall& call, const LogOutlet& outlet) {
  const HttpRequest request = TRY(parse_web_call(call.head));
  if (!is_log_path(request.path)) {
    return not_found("this port speaks Hadoop RPC, and HTTP only for containers' logs",
                     "`heddle status` has the HTTP address");
  }
  if (request.method == "OPTIONS" && !site.spnego) {
    outlet.respond(answer_options(request));
    return nullptr;
  }
  if (request.user_agent.starts_with("Mozilla/")) {
    outlet.respond({.status = 302, .location = site.cluster.site.pages_url() + request.target});
    return nullptr;
  }
  TRY(check_yarn_ports_host(site.cluster.site, request));
  if (site.spnego) return take_call_by_ticket(site, call, request, outlet);
  auto reading = std::make_shared<Subscription>();
  const auto answer = [&site, request, outlet, reading](const Result<User>& caller) -> Result<> {
    *reading = TRY(answer_for(site, caller, request, outlet));
    return {};
  };
  call.offload([config = site.cluster.site.config, peer = call.peer, answer,
                respond = outlet.respond,
                name = TRY(name_claimed_in(request, call.head))]() mutable -> BlockingPool::Report {
    peer.may_be_forwarded = peer.uid == 0U && !root_speaks_for_itself(peer.inode);
    return [answer, respond, caller = identify_claimant(config, peer, {name})] {
      if (const Result<> begun = answer(caller); !begun) respond(error_response(begun.error()));
    };
  });
  return reading;
}

}  // namespace

Handled handle_log_page(const LogSite& site, const Authenticator& auth, const HttpRequest& request,
                        const Respond& respond) {
  TRY(check_browser_headers(request));
  if (request.method == "OPTIONS") {
    respond({.content_type = kLogTextType});
    return nullptr;
  }
  const Viewer viewer = TRY(auth.identify_viewer(request, site.loop.now()));
  if (viewer.may_be_forwarded &&
      TRY(application_in_log_path(site, request)).job->owner.uid != viewer.user.uid) {
    return forbidden("root's connection may be anybody's, passed on by a tunnel or a proxy",
                     "open the page as the job's owner or an admin of its queue, or send a token");
  }
  return answer_log_request(site, viewer.user, request, {.respond = respond});
}

Subscription handle_log_call(const LogSite& site, const WebCall& call) {
  const LogOutlet outlet = outlet_of(call);
  Handled handled = take_log_call(site, call, outlet);
  if (!handled) outlet.respond(error_response(handled.error()));
  return std::move(handled).value_or(nullptr);
}

}  // namespace heddle::yarn

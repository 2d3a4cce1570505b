#include "api/routes/routes.h"

#include <limits>

#include "auth/origins.h"
#include "auth/sign_ins.h"
#include "base/text.h"
#include "codec/fields.h"
#include "codec/json_values.h"

namespace heddle {
namespace {

SignIns sign_ins_of(const Api& api) {
  return {api.manager.store(), api.auth.grant, api.auth.keyring, api.loop.now(), api.auth.users};
}

}  // namespace

Result<Caller> identify_api_caller(const Api& api, const HttpRequest& request) {
  if (shows_session(request)) return sign_ins_of(api).identify(bearer_token(request.authorization));
  return api.auth.identify(request, api.loop.now());
}

// A job could run `heddle token create`.
Result<> check_session_may(const HttpRequest& request, std::string_view route) {
  const bool mints =
      request.method == "POST" &&
      (route == "/api/v1/tokens" || route == "/api/v1/sessions" || route == "/api/v1/jobs");
  if (!mints || !shows_session(request)) return {};
  return forbidden("a browser's session cannot make tokens, sessions or jobs",
                   "use the command line, or a token");
}

Handled create_session(Call& call) {
  const HttpRequest& request = call.request;
  const Json body = TRY(json_body(request));
  std::optional<std::int64_t> browser_uid;
  Fields fields(body);
  fields.read("browser_uid", browser_uid, as_integer(0, std::numeric_limits<std::uint32_t>::max()));
  TRY(fields.finish());
  SignInWish wish{.caller = {.user = call.caller, .token = call.token},
                  .showed_folder_token = !request.peer && !call.token && !request.ticket,
                  .over_tls = request.over_tls};
  if (request.ticket) wish.ticket_expires = request.ticket->expires;
  if (browser_uid) wish.browser_uid = static_cast<std::uint32_t>(*browser_uid);

  const SignInSecret code = TRY(sign_ins_of(call.api).make_code(wish));
  const std::string origin =
      request.over_tls ? dashboard_origin(request) : loopback_url_for(request, call.api.http_url);
  return call.answer({{"code", code.text},
                      {"url", compose("{}/ui/#code={}", printable(origin), code.text)},
                      {"expires_at", unix_seconds(code.expires)}},
                     201);
}

Handled redeem_session(const Api& api, const HttpRequest& request, const Respond& respond) {
  TRY(Query(request.query).finish());
  const Json body = TRY(json_body(request));
  std::optional<std::string> code;
  Fields fields(body);
  fields.read("code", code, as_bytes);
  TRY(fields.finish());
  if (!code) return invalid("no code was given", "send the one that POST /sessions gave");
  const SignInBrowser browser{
      .over_tls = request.over_tls,
      .loopback_uid = request.peer ? request.peer->uid : request.loopback_uid};
  const SignInSecret session = TRY(sign_ins_of(api).redeem(*code, browser));
  respond(json_response({{"token", session.text},
                         {"user", bytes_to_json(session.user)},
                         {"expires_at", unix_seconds(session.expires)}}));
  return nullptr;
}

Handled end_session(Call& call) {
  const Json body = TRY(json_body(call.request));
  TRY(Fields(body).finish());
  if (!shows_session(call.request)) {
    return invalid("the request shows no session's token",
                   "send the one that POST /sessions/redeem gave");
  }
  TRY(sign_ins_of(call.api).end(bearer_token(call.request.authorization)));
  return call.answer(Json::object());
}

}  // namespace heddle

// Getting, renewing and cancelling the manager's delegation tokens.

#include <nlohmann/json.hpp>

#include "yarn/delegation/delegation.h"
#include "yarn/records/credentials.h"
#include "yarn/rest/bodies.h"
#include "yarn/rest/call.h"

namespace heddle::rest {
namespace {

Result<pb::AboutToken> token_in_header(const Call& call) {
  const Result<pb::TokenProto> token = yarn::parse_token_text(call.named_token);
  if (!token) {
    return invalid("the header Hadoop-YARN-RM-Delegation-Token is missing, or holds no token",
                   "put the `token` there that POST /delegation-token gave");
  }
  pb::AboutToken about;
  *about.mutable_token() = *token;
  return about;
}

Handled tell_of_new_token(const Call& call, const pb::AboutToken& made) {
  const auto record = TRY(call.clients.delegation()->tokens().check(made.token(), wall_time()));
  return call.reply.bare("delegation-token", {{"token", yarn::token_text(made.token())},
                                              {"renewer", record.renewer},
                                              {"owner", call.login.name},
                                              {"kind", made.token().kind()},
                                              {"expiration-time", yarn::to_ms(record.expires)},
                                              {"max-validity", yarn::to_ms(record.max_date)}});
}

}  // namespace

Handled get_token(const Call& call, const Json& body) {
  pb::GetDelegationTokenRequestProto request;
  if (TRY(find_member(body, "renewer")) != nullptr) {
    request.set_renewer(TRY(needed(body, "renewer", as_text)));
  }
  return call.ask<pb::AboutToken>("getDelegationToken", request, tell_of_new_token);
}

Handled renew_token(const Call& call, const Json& /*body*/) {
  return call.ask<pb::RenewDelegationTokenResponseProto>(
      "renewDelegationToken", TRY(token_in_header(call)),
      [](const Call& later, const pb::RenewDelegationTokenResponseProto& answer) {
        return later.reply.bare("delegation-token", {{"expiration-time", answer.expires_ms()}});
      });
}

Handled cancel_token(const Call& call, const Json& /*body*/) {
  return call.change("cancelDelegationToken", TRY(token_in_header(call)),
                     [](const Call& later) { return later.reply.empty(200); });
}

}  // namespace heddle::rest

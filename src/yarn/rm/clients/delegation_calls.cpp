#include "yarn/rm/clients/delegation_calls.h"

#include "auth/kerberos/kerberos.h"
#include "yarn/delegation/delegation.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

Result<DelegationTokens*> delegation_tokens_for(const ClientCall& call) {
  if (call.delegation == nullptr) {
    return invalid("without Kerberos, heddle has no delegation tokens",
                   "for the REST API, send a token from `heddle token create`");
  }
  if (call.login.method == LoginMethod::kKerberos) return &call.delegation->tokens();
  return forbidden("delegation tokens are issued, renewed and cancelled only with a Kerberos login",
                   "run kinit, and call with that ticket and no token");
}

}  // namespace

Result<> get_delegation_token(const ClientCall& call) {
  DelegationTokens& tokens = *TRY(delegation_tokens_for(call));
  std::string renewer =
      TRY(parse_message<pb::GetDelegationTokenRequestProto>(call.request)).renewer();
  if (!renewer.empty()) renewer = TRY(call.cluster.site.logins->rules.user_of(renewer));
  pb::AboutToken answer;
  *answer.mutable_token() = TRY(tokens.issue(call.caller, call.login.name, renewer, wall_time()));
  return call.answer(answer);
}

Result<> renew_delegation_token(const ClientCall& call) {
  DelegationTokens& tokens = *TRY(delegation_tokens_for(call));
  const auto request = TRY(parse_message<pb::AboutToken>(call.request));
  pb::RenewDelegationTokenResponseProto answer;
  answer.set_expires_ms(to_ms(TRY(tokens.renew(call.caller, request.token(), wall_time()))));
  return call.answer(answer);
}

Result<> cancel_delegation_token(const ClientCall& call) {
  DelegationTokens& tokens = *TRY(delegation_tokens_for(call));
  const auto request = TRY(parse_message<pb::AboutToken>(call.request));
  TRY(tokens.cancel(call.caller, request.token(), wall_time()));
  return call.answer(pb::Nothing());
}

}  // namespace heddle::yarn

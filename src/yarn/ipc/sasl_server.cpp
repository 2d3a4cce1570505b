#include "yarn/ipc/sasl_server.h"

#include <algorithm>

#include "auth/kerberos/kerberos.h"
#include "os/log.h"
#include "yarn/ipc/frames.h"
#include "yarn/ipc/ticket_login.h"
#include "yarn/ipc/tokens.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

using Sasl = pb::RpcSaslProto;

Sasl::SaslAuth& add_offer(Sasl& offers, const char* method, const char* mechanism) {
  Sasl::SaslAuth& offer = *offers.add_offers();
  offer.set_method(method);
  offer.set_mechanism(mechanism);
  return offer;
}

// The admin must hear of a fault of the set-up, but not once for each caller. Any other is no fault
// of a token, as its code would tell the client.
Error ticket_refusal(Error error) {
  static std::string last_logged;
  if (error.code == ErrorCode::kUnauthenticated) error.code = ErrorCode::kForbidden;
  if (error.code == ErrorCode::kUnavailable && last_logged != describe(error)) {
    last_logged = describe(error);
    log_warning("nobody can log in to YARN by Kerberos: " + last_logged);
  }
  return error;
}

}  // namespace

Protections protection_of(const Site& site) {
  return site.kerberos ? site.kerberos->protection : Protections{RpcProtection::kAuthentication};
}

tl::unexpected<Error> refuse_simple_login() {
  return forbidden("SIMPLE authentication is not enabled, since this cluster uses Kerberos",
                   "set hadoop.security.authentication to kerberos, and run kinit");
}

void SaslServer::take(const Sasl& message, const Done& done) {
  if (message.state() == Sasl::NEGOTIATE && !by_token_ && !by_ticket_) {
    done(offer());
  } else if (message.state() == Sasl::INITIATE && by_token_ && message.offers_size() == 1) {
    TokenLogin login = *std::exchange(by_token_, std::nullopt);
    const std::string& method = message.offers(0).method();
    if (method == "KERBEROS" && site_.logins) {
      by_ticket_ = std::make_shared<TicketLogin>(site_.logins->rpc, protection_of(site_));
      step_by_ticket(message.token(), done);
    } else if (method != "SIMPLE") {
      done(log_in_by_token(std::move(login), message.token()));
    } else if (site_.kerberos) {
      done(refuse_simple_login());
    } else {
      done(Answer());  // It expects none.
    }
  } else if (message.state() == Sasl::RESPONSE && by_ticket_) {
    step_by_ticket(message.token(), done);
  } else {
    done(out_of_order());
  }
}

Result<SaslServer::Answer> SaslServer::offer() {
  by_token_ = TRY(TokenLogin::begin(protection_of(site_)));
  Sasl offers;
  offers.set_state(Sasl::NEGOTIATE);
  Sasl::SaslAuth& token = add_offer(offers, "TOKEN", "DIGEST-MD5");
  token.set_protocol("");
  token.set_server_id("default");
  token.set_challenge(by_token_->challenge());
  if (site_.logins) {
    Sasl::SaslAuth& ticket = add_offer(offers, "KERBEROS", "GSSAPI");
    ticket.set_protocol(site_.logins->principal.name);
    ticket.set_server_id(site_.logins->principal.host);
  } else {
    // A JVM that holds any token negotiates, even for a protocol that it has none for.
    add_offer(offers, "SIMPLE", "");
  }
  return Answer(std::move(offers));
}

Result<SaslServer::Answer> SaslServer::log_in_by_token(TokenLogin login,
                                                       std::string_view response) {
  UserToken user;
  TokenLogin::Proven proven =
      TRY(login.finish(response, [&](std::string_view identifier) -> Result<std::string> {
        token_kind_ = kind_of(identifier);
        if (token_kind_ == nullptr) return password_for(site_, identifier);
        user = TRY(token_kind_->find(identifier));
        return user.password;
      }));
  Proof proof{
      .login = {.method = LoginMethod::kToken, .name = user.name, .real_name = user.real_name},
      .layer = std::move(proven.layer)};
  if (token_kind_ == nullptr) {
    const auto identity = TRY(parse_message<pb::NMTokenIdentifierProto>(proven.identifier));
    proof.attempt = identity.attempt();
    proof.login.token_kind = identity.has_node() ? kNodeTokenKind : kMasterTokenKind;
  } else {
    proof.login.token_kind = token_kind_->name;
    token_identifier_ = std::move(proven.identifier);
  }
  proof_ = std::move(proof);
  Sasl success;
  success.set_state(Sasl::SUCCESS);
  success.set_token(proven.server_proof);
  return Answer(std::move(success));
}

void SaslServer::step_by_ticket(const std::string& input, const Done& done) {
  BlockingPool::Call step = [this, login = by_ticket_, input, done]() -> BlockingPool::Report {
    return [this, done, challenge = login->step(input)] { done(answer_to_ticket(challenge)); };
  };
  if (by_ticket_->step_may_block()) {
    offload_(std::move(step));
  } else {
    step()();
  }
}

Result<SaslServer::Answer> SaslServer::answer_to_ticket(const Result<std::string>& challenge) {
  if (!challenge) return fail(ticket_refusal(challenge.error()));
  Sasl answer;
  if (by_ticket_->is_done()) {
    proof_ = {.login = {.method = LoginMethod::kKerberos, .name = by_ticket_->principal()},
              .layer = by_ticket_->layer()};
    by_ticket_.reset();
    answer.set_state(Sasl::SUCCESS);
  } else {
    answer.set_state(Sasl::CHALLENGE);
    answer.set_token(*challenge);
  }
  return Answer(std::move(answer));
}

const UserTokenKind* SaslServer::kind_of(std::string_view identifier) const {
  const auto found = std::ranges::find_if(
      token_kinds_, [&](const UserTokenKind& kind) { return kind.recognises(identifier); });
  return found == token_kinds_.end() ? nullptr : &*found;
}

Result<> SaslServer::check_token_holds() const {
  if (token_kind_ != nullptr) TRY(token_kind_->find(token_identifier_));
  return {};
}

}  // namespace heddle::yarn

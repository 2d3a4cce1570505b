#include "yarn/ipc/sasl.h"

#include <gsasl.h>

#include "base/base64.h"
#include "yarn/ipc/tokens.h"

namespace heddle::yarn {
namespace {

// The SASL user name is the token's identifier, and the password its password, both in base64.
std::optional<std::string> claimed_identifier(Gsasl_session* session) {
  const char* const name = gsasl_property_fast(session, GSASL_AUTHID);
  return name == nullptr ? std::nullopt : from_base64(name);
}

int supply_password(Gsasl* /*context*/, Gsasl_session* session, Gsasl_property wanted) {
  const std::optional<std::string> identifier = claimed_identifier(session);
  if (wanted != GSASL_PASSWORD || !identifier) return GSASL_NO_CALLBACK;
  const auto& site = *static_cast<const Site*>(gsasl_session_hook_get(session));
  return gsasl_property_set(session, GSASL_PASSWORD,
                            to_base64(password_for(site, *identifier)).c_str());
}

Gsasl* sasl_context() {
  static Gsasl* const context = [] {
    Gsasl* made = nullptr;
    ensure(gsasl_init(&made) == GSASL_OK, "GNU SASL starts");
    gsasl_callback_set(made, supply_password);
    return made;
  }();
  return context;
}

Result<SaslSession> start_session(bool as_server) {
  const auto start = as_server ? gsasl_server_start : gsasl_client_start;
  Gsasl_session* session = nullptr;
  if (start(sasl_context(), "DIGEST-MD5", &session) != GSASL_OK) {
    return fail({.code = ErrorCode::kSystem,
                 .cause = "GNU SASL offers no DIGEST-MD5",
                 .remedy = "install a build that does"});
  }
  return SaslSession(session, gsasl_finish);
}

void set_property(const SaslSession& session, Gsasl_property name, const std::string& value) {
  gsasl_property_set(session.get(), name, value.c_str());
}

Result<std::string> sasl_step(const SaslSession& session, std::string_view input, int expected) {
  char* output = nullptr;
  std::size_t length = 0;
  const int status = gsasl_step(session.get(), input.data(), input.size(), &output, &length);
  const bool has_output = status == GSASL_OK || status == GSASL_NEEDS_MORE;
  const std::unique_ptr<char, void (*)(void*)> owned(has_output ? output : nullptr, gsasl_free);
  if (status != expected) {
    return unauthenticated("the token is not one that this daemon issued",
                           "submit the application again");
  }
  return output == nullptr ? std::string() : std::string(output, length);
}

}  // namespace

Result<TokenLogin> TokenLogin::begin(const Site& site) {
  TokenLogin login;
  login.session_ = TRY(start_session(/*as_server=*/true));
  gsasl_session_hook_set(login.session_.get(), const_cast<Site*>(&site));
  set_property(login.session_, GSASL_REALM, "default");
  set_property(login.session_, GSASL_QOPS, "qop-auth");
  login.challenge_ = TRY(sasl_step(login.session_, "", GSASL_NEEDS_MORE));
  return login;
}

Result<TokenLogin::Proven> TokenLogin::finish(std::string_view response) {
  std::string proof = TRY(sasl_step(session_, response, GSASL_OK));
  return Proven{.identifier = claimed_identifier(session_.get()).value_or(""),
                .server_proof = std::move(proof)};
}

Result<TokenProof> TokenProof::begin(const pb::TokenProto& token,
                                     const pb::RpcSaslProto::SaslAuth& offer) {
  TokenProof proof;
  proof.session_ = TRY(start_session(/*as_server=*/false));
  set_property(proof.session_, GSASL_AUTHID, to_base64(token.identifier()));
  set_property(proof.session_, GSASL_PASSWORD, to_base64(token.password()));
  set_property(proof.session_, GSASL_SERVICE, offer.protocol());
  set_property(proof.session_, GSASL_HOSTNAME, offer.server_id());
  set_property(proof.session_, GSASL_QOP, "qop-auth");
  Result<std::string> response = sasl_step(proof.session_, offer.challenge(), GSASL_NEEDS_MORE);
  if (!response || response->empty()) {
    return invalid("its SASL challenge cannot be answered",
                   "set hadoop.rpc.protection to authentication there");
  }
  proof.response_ = *std::move(response);
  return proof;
}

Result<> TokenProof::check_server(std::string_view server_proof) {
  if (sasl_step(session_, server_proof, GSASL_OK)) return {};
  return unauthenticated("it does not know the token's key",
                         "see to it that its host name leads to the machine that registered");
}

}  // namespace heddle::yarn

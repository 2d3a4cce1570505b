#include "yarn/sasl.h"

#include <gsasl.h>

#include "os/library.h"
#include "yarn/tokens.h"

namespace heddle::yarn {
namespace {

const Library& gsasl() {
  static const Library library("libgsasl.so.18");
  return library;
}

// The SASL user name is the token's identifier, and the password its password, both in base64.
std::optional<std::string> claimed_identifier(Gsasl_session* session) {
  const char* const name = FROM(gsasl(), gsasl_property_fast)(session, GSASL_AUTHID);
  return name == nullptr ? std::nullopt : from_base64(name);
}

int supply_password(Gsasl* /*context*/, Gsasl_session* session, Gsasl_property wanted) {
  const std::optional<std::string> identifier = claimed_identifier(session);
  if (wanted != GSASL_PASSWORD || !identifier) return GSASL_NO_CALLBACK;
  const auto& site = *static_cast<const Site*>(FROM(gsasl(), gsasl_session_hook_get)(session));
  return FROM(gsasl(), gsasl_property_set)(session, GSASL_PASSWORD,
                                           to_base64(password_for(site, *identifier)).c_str());
}

Gsasl* sasl_context() {
  static Gsasl* const context = [] {
    Gsasl* made = nullptr;
    ensure(FROM(gsasl(), gsasl_init)(&made) == GSASL_OK, "GNU SASL starts");
    FROM(gsasl(), gsasl_callback_set)(made, supply_password);
    return made;
  }();
  return context;
}

}  // namespace

Result<TokenLogin> TokenLogin::begin(const Site& site) {
  TRY(gsasl().check());
  TRY(check_signing_library());
  Gsasl_session* session = nullptr;
  if (FROM(gsasl(), gsasl_server_start)(sasl_context(), "DIGEST-MD5", &session) != GSASL_OK) {
    return fail({.code = ErrorCode::kSystem,
                 .cause = "GNU SASL offers no DIGEST-MD5",
                 .remedy = "install a build that does"});
  }
  TokenLogin login;
  login.session_.reset(session, FROM(gsasl(), gsasl_finish));
  FROM(gsasl(), gsasl_session_hook_set)(session, const_cast<Site*>(&site));
  FROM(gsasl(), gsasl_property_set)(session, GSASL_REALM, "default");
  FROM(gsasl(), gsasl_property_set)(session, GSASL_QOPS, "qop-auth");
  login.challenge_ = TRY(login.step("", GSASL_NEEDS_MORE));
  return login;
}

Result<TokenLogin::Proven> TokenLogin::finish(std::string_view response) {
  std::string proof = TRY(step(response, GSASL_OK));
  return Proven{.identifier = claimed_identifier(session_.get()).value_or(""),
                .server_proof = std::move(proof)};
}

Result<std::string> TokenLogin::step(std::string_view input, int expected) {
  char* output = nullptr;
  std::size_t length = 0;
  const int status =
      FROM(gsasl(), gsasl_step)(session_.get(), input.data(), input.size(), &output, &length);
  const bool has_output = status == GSASL_OK || status == GSASL_NEEDS_MORE;
  const std::unique_ptr<char, void (*)(void*)> owned(has_output ? output : nullptr,
                                                     FROM(gsasl(), gsasl_free));
  if (status != expected) {
    return fail({.code = ErrorCode::kUnauthenticated,
                 .cause = "the token is not one that this daemon issued",
                 .remedy = "submit the application again"});
  }
  return std::string(output, length);
}

}  // namespace heddle::yarn

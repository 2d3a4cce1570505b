#include "yarn/ipc/sasl.h"

#include <sasl/sasl.h>
#include <sasl/saslplug.h>

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <cstring>

#include "base/base64.h"
#include "base/text.h"
#include "yarn/ipc/frames.h"
#include "yarn/ipc/shared_rc4.h"

namespace heddle::yarn {
namespace {

constexpr const char* kDigestMechanism = "DIGEST-MD5";
constexpr const char* kDigestRealm = "default";

// By RpcProtection. The strength is Cyrus's measure, and 128 is that of the cipher "rc4".
struct DigestLevel {
  std::string_view qop;
  sasl_ssf_t strength;
};
constexpr std::array<DigestLevel, 3> kDigestLevels{
    {{"auth", 0}, {"auth-int", 1}, {"auth-conf", 128}}};

const DigestLevel& digest_level(RpcProtection level) {
  return kDigestLevels.at(static_cast<std::size_t>(level));
}

template <class Function>
sasl_callback_t sasl_callback(unsigned long id, Function* function, void* context = nullptr) {
  return {id, reinterpret_cast<int (*)()>(reinterpret_cast<void (*)()>(function)), context};
}
constexpr sasl_callback_t kNoMoreCallbacks{SASL_CB_LIST_END, nullptr, nullptr};

// No other plug-in is loaded, and no file of settings is read.
int admit_file(void* /*context*/, const char* path, sasl_verify_type_t type) {
  const bool is_wanted = type == SASL_VRFY_PLUGIN && std::strstr(path, "/libdigestmd5") != nullptr;
  return is_wanted ? SASL_OK : SASL_CONTINUE;
}

// It would go to syslog, with tokens' identifiers.
int drop_log_line(void* /*context*/, int /*level*/, const char* /*message*/) { return SASL_OK; }

// Cyrus wants a store of passwords. This one has nothing to add to DigestSession::supply_password.
int open_password_store(const sasl_utils_t* /*utils*/, int /*newest*/, int* version,
                        sasl_auxprop_plug_t** store, const char* /*name*/) {
  static sasl_auxprop_plug_t empty{.auxprop_lookup = [](void*, sasl_server_params_t*, unsigned,
                                                        const char*, unsigned) { return SASL_OK; }};
  *version = SASL_AUXPROP_PLUG_VERSION;
  *store = &empty;
  return SASL_OK;
}

// At the first login, so a daemon that sees none loads no plug-in.
void start_cyrus() {
  static const std::array kCallbacks{sasl_callback(SASL_CB_VERIFYFILE, admit_file),
                                     sasl_callback(SASL_CB_LOG, drop_log_line), kNoMoreCallbacks};
  static const bool kHasStarted = sasl_server_init(kCallbacks.data(), "heddle") == SASL_OK &&
                                  sasl_client_init(kCallbacks.data()) == SASL_OK &&
                                  sasl_auxprop_add_plugin("heddle", open_password_store) == SASL_OK;
  ensure(kHasStarted, "Cyrus SASL starts");
}

tl::unexpected<Error> no_digest_plug_in() {
  return fail({.code = ErrorCode::kSystem,
               .cause = "Cyrus SASL on the manager's machine has no DIGEST-MD5",
               .remedy = "install libsasl2-modules there, and restart the daemon"});
}

// Where the value of `name="..."` starts in a challenge, and its length. Both are 0 without one.
std::pair<std::size_t, std::size_t> find_directive(std::string_view challenge,
                                                   std::string_view name) {
  const std::size_t found = challenge.find(compose("{}=\"", name));
  if (found == std::string_view::npos) return {};
  const std::size_t start = found + name.size() + 2;
  return {start, std::min(challenge.find('"', start), challenge.size()) - start};
}

// Cyrus offers a whole range of strengths, and the buffer size that it can really take. Of the
// ciphers, Java would pick 3des, for which Cyrus 2.1.28 makes keys that OpenSSL 3 refuses. The rest
// have 56 bits at most. None of this enters the digest, and the choice is checked afterwards.
std::string narrow_challenge(std::string challenge, const Protections& levels) {
  const auto set = [&](std::string_view name, std::string_view value) {
    const auto [start, length] = find_directive(challenge, name);
    if (start != 0) challenge.replace(start, length, value);
  };
  std::vector<std::string> names;
  for (const RpcProtection level : levels) names.emplace_back(digest_level(level).qop);
  set("qop", join(names, ","));
  set("cipher", "rc4");
  const std::string real_size = compose("maxbuf={}", kLongestWrappedFrame);
  if (const std::size_t start = challenge.find(real_size); start != std::string::npos) {
    challenge.replace(start, real_size.size(), compose("maxbuf={}", kSaslBufferBytes));
  }
  return challenge;
}

bool is_offered(std::string_view challenge, RpcProtection level) {
  const auto [start, length] = find_directive(challenge, "qop");
  const std::string_view offered = start == 0 ? "auth" : challenge.substr(start, length);
  return std::ranges::count(split(offered, ','), digest_level(level).qop) > 0;
}

}  // namespace

// One end of an exchange, and then of its security layer. The SASL user name is the token's
// identifier, and the password its password, both in base64.
class DigestSession final : public SecurityLayer {
 public:
  explicit DigestSession(Protections levels) : levels_(std::move(levels)) { start_cyrus(); }
  DigestSession(const DigestSession&) = delete;
  ~DigestSession() override { sasl_dispose(&connection_); }

  // Gives the challenge.
  Result<std::string> start_server() {
    callbacks_ = {sasl_callback(SASL_CB_CANON_USER, supply_password, this), kNoMoreCallbacks};
    if (sasl_server_new("", kDigestRealm, nullptr, nullptr, nullptr, callbacks_.data(),
                        SASL_SUCCESS_DATA, &connection_) != SASL_OK ||
        !set_levels() ||
        sasl_server_start(connection_, kDigestMechanism, nullptr, 0, &output_, &output_length_) !=
            SASL_CONTINUE) {
      return no_digest_plug_in();
    }
    return narrow_challenge(output(), levels_);
  }

  // Gives the server's proof.
  Result<std::string> check_client(std::string_view response,
                                   const TokenLogin::FindPassword& find_password) {
    const SharedRc4 sharing;
    find_password_ = &find_password;
    const int status = step(sasl_server_step, response);
    find_password_ = nullptr;
    if (status == SASL_OK) return output();
    if (refusal_) return fail(*refusal_);
    return unauthenticated("the token is not one that this daemon issued",
                           "submit the application again");
  }

  Result<> start_client(const pb::TokenProto& token, const pb::RpcSaslProto::SaslAuth& offer) {
    identifier_ = token.identifier();
    name_ = to_base64(identifier_);
    const std::string password = to_base64(token.password());
    secret_.resize(2 + (password.size() / sizeof(sasl_secret_t)));
    secret_.front().len = password.size();
    std::ranges::copy(password,
                      reinterpret_cast<char*>(secret_.data()) + offsetof(sasl_secret_t, data));
    callbacks_ = {sasl_callback(SASL_CB_AUTHNAME, supply_name, this),
                  sasl_callback(SASL_CB_USER, supply_name, this),
                  sasl_callback(SASL_CB_PASS, supply_secret, this), kNoMoreCallbacks};
    // With nowhere to put a first message, Cyrus does not try to resume the last login.
    if (sasl_client_new(offer.protocol().c_str(), offer.server_id().c_str(), nullptr, nullptr,
                        callbacks_.data(), SASL_SUCCESS_DATA, &connection_) != SASL_OK ||
        !set_levels() ||
        sasl_client_start(connection_, kDigestMechanism, nullptr, nullptr, nullptr, nullptr) !=
            SASL_CONTINUE) {
      return no_digest_plug_in();
    }
    return {};
  }

  // Gives the answer, if the exchange is then at the expected status.
  std::optional<std::string> answer_server(std::string_view input, int expected) {
    const SharedRc4 sharing;
    const int status =
        sasl_client_step(connection_, input.data(), static_cast<unsigned>(input.size()), nullptr,
                         &output_, &output_length_);
    return status == expected ? std::optional(output()) : std::nullopt;
  }

  // After a login. Refuses a level or a cipher that was not offered.
  Result<bool> must_wrap() const {
    const unsigned strength = number(SASL_SSF);
    const auto is_it = [&](RpcProtection level) {
      return digest_level(level).strength == strength;
    };
    if (std::ranges::none_of(levels_, is_it)) return fail(no_common_protection(levels_));
    return strength > 0;
  }

  [[nodiscard]] const std::string& identifier() const { return identifier_; }

  // Cyrus puts a length before each message, and Hadoop does not.
  Result<std::string> wrap(std::string_view plain) override {
    if (step(sasl_encode, plain) != SASL_OK || output_length_ < kLengthBytes ||
        length_in({output_, output_length_}) != output_length_ - kLengthBytes) {
      return small_sasl_buffer();
    }
    return std::string(output_ + kLengthBytes, output_length_ - kLengthBytes);
  }

  Result<std::string> unwrap(std::string_view wrapped) override {
    std::string packet(kLengthBytes, '\0');
    boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(packet.data()),
                                 length_of(wrapped));
    if (wrapped.empty() || step(sasl_decode, packet.append(wrapped)) != SASL_OK) {
      return invalid("a message was changed, dropped or repeated on its way",
                     "look for what meddles with the network, and connect again");
    }
    return output();
  }

 private:
  static unsigned length_of(std::string_view bytes) { return static_cast<unsigned>(bytes.size()); }

  // The hook for a name's canonical form is the one that gets the name, and a context of ours.
  static int supply_password(sasl_conn_t* connection, void* context, const char* name,
                             unsigned length, unsigned flags, const char* /*realm*/,
                             char* canonical, unsigned /*room*/, unsigned* canonical_length) {
    auto& self = *static_cast<DigestSession*>(context);
    std::optional<std::string> identifier = from_base64({name, length});
    if (!identifier || (flags & SASL_CU_AUTHID) == 0 || self.find_password_ == nullptr) {
      return SASL_NOUSER;
    }
    const Result<std::string> password = (*self.find_password_)(*identifier);
    if (!password) {
      self.refusal_ = password.error();
      return SASL_NOUSER;
    }
    self.identifier_ = *std::move(identifier);
    *canonical = 't';  // An identifier may be longer than Cyrus lets a name be.
    *canonical_length = 1;
    return prop_set(sasl_auxprop_getctx(connection), SASL_AUX_PASSWORD,
                    to_base64(*password).c_str(), 0);
  }

  static int supply_name(void* context, int wanted, const char** name, unsigned* length) {
    *name = wanted == SASL_CB_AUTHNAME ? static_cast<DigestSession*>(context)->name_.c_str() : "";
    if (length != nullptr) *length = length_of(*name);
    return SASL_OK;
  }

  static int supply_secret(sasl_conn_t* /*connection*/, void* context, int /*wanted*/,
                           sasl_secret_t** secret) {
    *secret = static_cast<DigestSession*>(context)->secret_.data();
    return SASL_OK;
  }

  bool set_levels() {
    const auto [weakest, strongest] = std::ranges::minmax(levels_);
    const sasl_security_properties_t properties{.min_ssf = digest_level(weakest).strength,
                                                .max_ssf = digest_level(strongest).strength,
                                                .maxbufsize = kLongestWrappedFrame};
    return sasl_setprop(connection_, SASL_SEC_PROPS, &properties) == SASL_OK;
  }

  int step(decltype(sasl_decode)* function, std::string_view input) {
    return function(connection_, input.data(), static_cast<unsigned>(input.size()), &output_,
                    &output_length_);
  }

  [[nodiscard]] std::string output() const {
    return output_ == nullptr ? std::string() : std::string(output_, output_length_);
  }

  [[nodiscard]] unsigned number(int property) const {
    const void* value = nullptr;
    ensure(sasl_getprop(connection_, property, &value) == SASL_OK, "a login has its properties");
    return *static_cast<const unsigned*>(value);
  }

  Protections levels_;
  std::vector<sasl_callback_t> callbacks_;
  sasl_conn_t* connection_ = nullptr;
  const char* output_ = nullptr;  // Cyrus's, until its next call.
  unsigned output_length_ = 0;
  std::string identifier_;
  // A server's.
  const TokenLogin::FindPassword* find_password_ = nullptr;
  std::optional<Error> refusal_;
  // A client's. The secret is one, whose bytes run on through the rest.
  std::string name_;
  std::vector<sasl_secret_t> secret_;
};

Error no_common_protection(const Protections& levels) {
  std::vector<std::string> names;
  for (const RpcProtection level : levels) names.emplace_back(name_of(level));
  return {.code = ErrorCode::kForbidden,
          .cause = "the two ends of the connection have no level of protection in common",
          .remedy = compose("set hadoop.rpc.protection to {}, which the manager has",
                            join(names, " or "))};
}

tl::unexpected<Error> small_sasl_buffer() {
  return invalid(compose("the peer's SASL buffer has less than {} bytes", kSaslBufferBytes),
                 "leave javax.security.sasl.maxbuffer at its default");
}

Result<TokenLogin> TokenLogin::begin(const Protections& levels) {
  TokenLogin login;
  login.session_ = std::make_shared<DigestSession>(levels);
  login.challenge_ = TRY(login.session_->start_server());
  return login;
}

Result<TokenLogin::Proven> TokenLogin::finish(std::string_view response,
                                              const FindPassword& find_password) {
  std::string proof = TRY(session_->check_client(response, find_password));
  const bool must_wrap = TRY(session_->must_wrap());
  return Proven{.identifier = session_->identifier(),
                .server_proof = std::move(proof),
                .layer = must_wrap ? session_ : nullptr};
}

Result<TokenProof> TokenProof::begin(const pb::TokenProto& token,
                                     const pb::RpcSaslProto::SaslAuth& offer,
                                     const Protections& levels) {
  const auto level = std::ranges::find_if(
      levels, [&](RpcProtection each) { return is_offered(offer.challenge(), each); });
  if (level == levels.end()) return fail(no_common_protection(levels));
  TokenProof proof;
  proof.session_ = std::make_shared<DigestSession>(Protections{*level});
  TRY(proof.session_->start_client(token, offer));
  proof.response_ = proof.session_->answer_server(offer.challenge(), SASL_CONTINUE).value_or("");
  if (!proof.response_.empty()) return proof;
  return invalid("its SASL challenge cannot be answered",
                 "for privacy, let its Java use the cipher RC4");
}

Result<std::shared_ptr<SecurityLayer>> TokenProof::check_server(std::string_view server_proof) {
  if (!session_->answer_server(server_proof, SASL_OK)) {
    return unauthenticated("it does not know the token's key",
                           "see to it that its host name leads to the machine that registered");
  }
  return TRY(session_->must_wrap()) ? session_ : nullptr;
}

}  // namespace heddle::yarn

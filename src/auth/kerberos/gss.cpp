#include "auth/kerberos/gss.h"

#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

#include <algorithm>
#include <array>
#include <variant>
#include <vector>

#include "auth/kerberos/faults.h"
#include "auth/kerberos/keytab.h"
#include "base/text.h"

namespace heddle {

// One of GSSAPI's handles, which `kRelease` frees.
template <class Handle, auto kRelease>
struct GssOwned {
  GssOwned() = default;
  GssOwned(const GssOwned&) = delete;
  ~GssOwned() {
    OM_uint32 minor = 0;
    kRelease(&minor, &handle);
  }

  Handle handle{};
};

inline OM_uint32 release_gss_context(OM_uint32* minor, gss_ctx_id_t* context) {
  return ::gss_delete_sec_context(minor, context, GSS_C_NO_BUFFER);
}

namespace {

using GssBuffer = GssOwned<gss_buffer_desc, ::gss_release_buffer>;
using GssName = GssOwned<gss_name_t, ::gss_release_name>;
using GssCredential = GssOwned<gss_cred_id_t, ::gss_release_cred>;

std::string bytes_of(const GssBuffer& buffer) {
  if (buffer.handle.length == 0) return {};
  return {static_cast<const char*>(buffer.handle.value), buffer.handle.length};
}

// GSSAPI only reads its inputs, though its types do not say so.
gss_buffer_desc lend(std::string_view bytes) {
  return {.length = bytes.size(), .value = const_cast<char*>(bytes.data())};  // NOLINT
}

gss_OID_desc spnego_mechanism() {
  return {.length = 6, .elements = lend("\x2b\x06\x01\x05\x05\x02").value};  // 1.3.6.1.5.5.2
}

std::string status_words(OM_uint32 status, int kind) {
  OM_uint32 minor = 0;
  OM_uint32 more = 0;
  GssBuffer words;
  ::gss_display_status(&minor, status, kind, GSS_C_NO_OID, &more, &words.handle);
  return bytes_of(words);
}

struct GssStatus {
  OM_uint32 major = 0;
  OM_uint32 minor = 0;

  [[nodiscard]] std::string words() const {
    const std::string detail = minor == 0 ? "" : status_words(minor, GSS_C_MECH_CODE);
    const bool says_nothing = detail.empty() || detail == "Success" || detail == "Unknown error";
    return says_nothing ? status_words(major, GSS_C_GSS_CODE) : detail;
  }

  Result<> check(KerberosEnd end) const {
    if (major == GSS_S_COMPLETE || major == GSS_S_CONTINUE_NEEDED) return {};
    return fail(kerberos_fault(end, words()));
  }
};

Result<> import_name(std::string_view text, gss_OID type, KerberosEnd end, GssName& name) {
  gss_buffer_desc buffer = lend(text);
  GssStatus status;
  status.major = ::gss_import_name(&status.minor, &buffer, type, &name.handle);
  return status.check(end);
}

std::string shown_name(const GssName& name) {
  OM_uint32 minor = 0;
  GssBuffer text;
  ::gss_display_name(&minor, name.handle, &text.handle, nullptr);
  return bytes_of(text);
}

struct CredentialWish {
  KerberosEnd end = KerberosEnd::kAcceptor;
  gss_name_t name = GSS_C_NO_NAME;
  std::vector<gss_key_value_element_desc> store;
  bool is_spnego = false;
};

// For Kerberos alone, whatever other mechanisms the machine has. Its own is asked for first, since
// SPNEGO would hide why it cannot be had.
Result<> acquire_credential(CredentialWish wish, GssCredential& credential) {
  std::array mechanisms{*gss_mech_krb5, spnego_mechanism()};
  gss_OID_set_desc kerberos{.count = 1, .elements = mechanisms.data()};
  gss_OID_set_desc both{.count = 2, .elements = mechanisms.data()};
  const gss_key_value_set_desc store{.count = static_cast<OM_uint32>(wish.store.size()),
                                     .elements = wish.store.data()};
  const auto acquire = [&](gss_OID_set wanted, GssCredential& into) {
    GssStatus status;
    status.major = ::gss_acquire_cred_from(
        &status.minor, wish.name, GSS_C_INDEFINITE, wanted,
        wish.end == KerberosEnd::kAcceptor ? GSS_C_ACCEPT : GSS_C_INITIATE,
        wish.store.empty() ? GSS_C_NO_CRED_STORE : &store, &into.handle, nullptr, nullptr);
    return status.check(wish.end);
  };
  if (!wish.is_spnego) return acquire(&kerberos, credential);
  GssCredential trial;
  TRY(acquire(&kerberos, trial));
  TRY(acquire(&both, credential));
  GssStatus status;
  status.major = ::gss_set_neg_mechs(&status.minor, credential.handle, &kerberos);
  return status.check(wish.end);
}

}  // namespace

struct GssContext::State {
  std::variant<GssAcceptor, GssInitiator> role;
  GssCredential credential;
  GssName target;
  GssOwned<gss_ctx_id_t, release_gss_context> context;
  bool is_established = false;
  bool has_failed = false;
  std::string client;
  std::string server;
  OM_uint32 flags = 0;
  OM_uint32 seconds_left = 0;

  Result<> prepare(const GssAcceptor& acceptor) {
    constexpr KerberosEnd kEnd = KerberosEnd::kAcceptor;
    const bool is_spnego = acceptor.principal.empty();
    TRY(check_keytab_opens(acceptor.keytab));
    TRY(is_spnego ? import_name("HTTP", GSS_C_NT_HOSTBASED_SERVICE, kEnd, target)
                  : import_name(acceptor.principal, GSS_KRB5_NT_PRINCIPAL_NAME, kEnd, target));
    const std::string keytab = "FILE:" + acceptor.keytab;
    const std::string replay_cache = "file2:" + acceptor.replay_cache;
    CredentialWish wish{.end = kEnd, .name = target.handle, .is_spnego = is_spnego};
    wish.store.push_back({.key = "keytab", .value = keytab.c_str()});
    if (!acceptor.replay_cache.empty()) {
      wish.store.push_back({.key = "rcache", .value = replay_cache.c_str()});
    }
    return acquire_credential(std::move(wish), credential);
  }

  Result<> prepare(const GssInitiator& initiator) {
    constexpr KerberosEnd kEnd = KerberosEnd::kInitiator;
    TRY(initiator.is_spnego
            ? import_name("HTTP@" + initiator.server, GSS_C_NT_HOSTBASED_SERVICE, kEnd, target)
            : import_name(initiator.server, GSS_KRB5_NT_PRINCIPAL_NAME, kEnd, target));
    // Plain Kerberos tokens, as Java's client sends: every SPNEGO acceptor takes them.
    if (initiator.keytab.empty()) return acquire_credential({.end = kEnd}, credential);
    TRY(check_keytab_opens(initiator.keytab));
    GssName own;
    TRY(import_name(initiator.principal, GSS_KRB5_NT_PRINCIPAL_NAME, kEnd, own));
    const std::string keytab = "FILE:" + initiator.keytab;
    const std::string cache = "MEMORY:heddle-" + initiator.principal;
    return acquire_credential({.end = kEnd,
                               .name = own.handle,
                               .store = {{.key = "client_keytab", .value = keytab.c_str()},
                                         {.key = "ccache", .value = cache.c_str()}}},
                              credential);
  }

  // Whether that was the last step.
  Result<bool> exchange(gss_buffer_desc input, GssBuffer& output) {
    GssStatus status;
    if (std::holds_alternative<GssAcceptor>(role)) {
      status.major = ::gss_accept_sec_context(&status.minor, &context.handle, credential.handle,
                                              &input, GSS_C_NO_CHANNEL_BINDINGS, nullptr, nullptr,
                                              &output.handle, nullptr, nullptr, nullptr);
      TRY(status.check(KerberosEnd::kAcceptor));
    } else {
      constexpr OM_uint32 kFlags = GSS_C_MUTUAL_FLAG | GSS_C_REPLAY_FLAG | GSS_C_SEQUENCE_FLAG |
                                   GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
      const OM_uint32 wanted =
          kFlags |
          (std::get<GssInitiator>(role).only_identifies ? OM_uint32{GSS_C_IDENTIFY_FLAG} : 0U);
      gss_OID_desc mechanism = *gss_mech_krb5;
      status.major = ::gss_init_sec_context(
          &status.minor, credential.handle, &context.handle, target.handle, &mechanism, wanted, 0,
          GSS_C_NO_CHANNEL_BINDINGS, &input, nullptr, &output.handle, nullptr, nullptr);
      TRY(status.check(KerberosEnd::kInitiator));
    }
    return status.major == GSS_S_COMPLETE;
  }

  Result<> learn_names() {
    GssName from;
    GssName to;
    GssStatus status;
    status.major = ::gss_inquire_context(&status.minor, context.handle, &from.handle, &to.handle,
                                         &seconds_left, nullptr, &flags, nullptr, nullptr);
    TRY(status.check(KerberosEnd::kAcceptor));
    client = shown_name(from);
    server = shown_name(to);
    if ((flags & GSS_C_ANON_FLAG) != 0 || client.starts_with("WELLKNOWN/") ||
        client.find('@') == std::string::npos) {
      return unauthenticated("the Kerberos ticket is anonymous", "run kinit with your own name");
    }
    is_established = true;
    return {};
  }

  Result<std::string> step(std::string_view token) {
    if (credential.handle == GSS_C_NO_CREDENTIAL) {
      TRY(std::visit([this](const auto& end) { return prepare(end); }, role));
    }
    GssBuffer output;
    if (TRY(exchange(lend(token), output))) TRY(learn_names());
    return bytes_of(output);
  }
};

GssContext::GssContext(GssAcceptor acceptor) : state_(std::make_shared<State>()) {
  state_->role = std::move(acceptor);
}

GssContext::GssContext(GssInitiator initiator) : state_(std::make_shared<State>()) {
  state_->role = std::move(initiator);
}

Result<std::string> GssContext::step(std::string_view token) {
  if (state_->is_established || state_->has_failed) {
    return unauthenticated("the Kerberos login is over already", "connect again");
  }
  Result<std::string> answer = state_->step(token);
  state_->has_failed = !answer;
  return answer;
}

bool GssContext::is_established() const { return state_->is_established; }
const std::string& GssContext::client() const { return state_->client; }
const std::string& GssContext::server() const { return state_->server; }
bool GssContext::only_identifies() const { return (state_->flags & GSS_C_IDENTIFY_FLAG) != 0; }
Duration GssContext::time_left() const { return std::chrono::seconds(state_->seconds_left); }

Result<std::string> GssContext::wrap(std::string_view bytes, bool encrypts) {
  gss_buffer_desc input = lend(bytes);
  GssBuffer output;
  int was_encrypted = 0;
  GssStatus status;
  status.major = ::gss_wrap(&status.minor, state_->context.handle, encrypts ? 1 : 0,
                            GSS_C_QOP_DEFAULT, &input, &was_encrypted, &output.handle);
  if (status.major == GSS_S_COMPLETE && (was_encrypted != 0) == encrypts) return bytes_of(output);
  return unauthenticated(compose("a message cannot be protected ({})", status.words()),
                         "connect again");
}

Result<std::string> GssContext::unwrap(std::string_view token, bool must_be_encrypted) {
  gss_buffer_desc input = lend(token);
  GssBuffer output;
  int was_encrypted = 0;
  GssStatus status;
  status.major = ::gss_unwrap(&status.minor, state_->context.handle, &input, &output.handle,
                              &was_encrypted, nullptr);
  if (status.major != GSS_S_COMPLETE) {
    return unauthenticated(compose("a protected message is not genuine ({})", status.words()),
                           "connect again, and look for what changes the bytes on their way");
  }
  if (must_be_encrypted && was_encrypted == 0) {
    return unauthenticated("a message came in the clear, though privacy was agreed",
                           "use a client that keeps to hadoop.rpc.protection");
  }
  return bytes_of(output);
}

std::size_t GssContext::wrap_limit(std::size_t token_size, bool encrypts) const {
  OM_uint32 minor = 0;
  OM_uint32 most = 0;
  ::gss_wrap_size_limit(&minor, state_->context.handle, encrypts ? 1 : 0, GSS_C_QOP_DEFAULT,
                        static_cast<OM_uint32>(std::min<std::size_t>(token_size, UINT32_MAX)),
                        &most);
  return most;
}

}  // namespace heddle

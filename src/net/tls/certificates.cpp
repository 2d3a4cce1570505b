#include "net/tls/certificates.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "net/tls/openssl.h"
#include "os/identity.h"

namespace heddle::tls {
namespace {

constexpr Duration kBackdating = std::chrono::hours(24);

// The common name gives the role. Some clients fall back on it as a host's name, which a word with
// a space can never be. It holds only 64 characters, so a node's name is in the description.
constexpr std::string_view kManagerTitle = "heddle manager";
constexpr std::string_view kNodeTitle = "heddle node";

using Extensions = std::vector<std::pair<int, std::string>>;

struct Draft {
  std::string title;
  std::string name;
  std::uint64_t serial = 1;
  EVP_PKEY* key = nullptr;
  Time issued;
  Time expires;
  Extensions extensions;
};

bool set_moment(ASN1_TIME* field, Time moment) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(moment.time_since_epoch());
  return ASN1_TIME_set(field, seconds.count()) != nullptr;
}

Time moment_of(const ASN1_TIME* field) {
  std::tm parts{};
  if (ASN1_TIME_to_tm(field, &parts) != 1) return {};
  return Time(std::chrono::seconds(::timegm(&parts)));
}

Time expiry_of(const X509* certificate) { return moment_of(X509_get0_notAfter(certificate)); }

bool add_to_subject(X509* certificate, int field, std::string_view value) {
  return value.empty() ||
         X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), field, V_ASN1_UTF8STRING,
                                    as_octets(value), static_cast<int>(value.size()), -1, 0) == 1;
}

std::string_view bytes_of(const ASN1_STRING* value) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
          static_cast<std::size_t>(ASN1_STRING_length(value))};
}

std::string subject_field(const X509* certificate, int field) {
  const X509_NAME* const subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, field, -1);
  if (index < 0) return {};
  return std::string(bytes_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index))));
}

Result<> add_extensions(X509* certificate, X509* issuer, const Extensions& extensions) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const Owned<X509_EXTENSION> extension(
        X509V3_EXT_nconf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
    TRY(require(extension && X509_add_ext(certificate, extension.get(), -1) == 1,
                "add " + quote(value) + " to a certificate"));
  }
  return {};
}

// With no issuer, the certificate is its own.
Result<std::string> sign_draft(const Draft& draft, X509* issuer, EVP_PKEY* issuer_key) {
  const Owned<X509> owned(X509_new(), X509_free);
  X509* const made = owned.get();
  if (issuer == nullptr) issuer = made;
  TRY(require(made != nullptr && X509_set_version(made, X509_VERSION_3) == 1 &&
                  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), draft.serial) == 1 &&
                  add_to_subject(made, NID_commonName, draft.title) &&
                  add_to_subject(made, NID_description, draft.name) &&
                  X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
                  set_moment(X509_getm_notBefore(made), draft.issued - kBackdating) &&
                  set_moment(X509_getm_notAfter(made), draft.expires) &&
                  X509_set_pubkey(made, draft.key) == 1,
              "make a certificate"));
  TRY(add_extensions(made, issuer, draft.extensions));
  TRY(require(X509_sign(made, issuer_key, EVP_sha256()) > 0, "sign a certificate"));
  return certificate_text(made);
}

// Its 4 or 16 bytes. Empty if it is no IP address.
std::string address_bytes(const std::string& host) {
  std::string bytes(sizeof(in6_addr), '\0');
  if (::inet_pton(AF_INET, host.c_str(), bytes.data()) == 1) {
    return bytes.substr(0, sizeof(in_addr));
  }
  return ::inet_pton(AF_INET6, host.c_str(), bytes.data()) == 1 ? bytes : "";
}

bool is_dns_name(const std::string& host) {
  return !host.empty() && !host.starts_with('.') &&
         std::ranges::all_of(host, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
         });
}

// What is neither an address nor a DNS name is left out, since no client could ask for it.
std::string alternative_names(const std::vector<std::string>& hosts) {
  std::string names = compose("DNS:{}", kManagerName);
  for (const std::string& host : hosts) {
    if (!address_bytes(host).empty()) {
      names += ",IP:" + host;
    } else if (is_dns_name(host)) {
      names += ",DNS:" + host;
    }
  }
  return names;
}

// A browser that trusts the authority then trusts it for no other site.
std::string name_constraints(const std::vector<std::string>& hosts) {
  std::set<std::string> permitted{compose("DNS:{}", kManagerName), "DNS:localhost",
                                  "IP:127.0.0.0/255.0.0.0"};
  for (const std::string& host : hosts) {
    const std::size_t size = address_bytes(host).size();
    if (size == sizeof(in_addr)) {
      if (!host.starts_with("127.")) permitted.insert(compose("IP:{}/255.255.255.255", host));
    } else if (size != 0) {
      permitted.insert(compose("IP:{}/ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", host));
    } else if (is_dns_name(host)) {
      permitted.insert("DNS:" + host);
    }
  }
  return "critical,permitted;" + join(permitted, ",permitted;");
}

// A name covers those beneath it too. A range of addresses is one of them, and then a mask.
bool covers(const GENERAL_NAME* subtree, const std::string& host) {
  int kind = 0;
  const auto* const value =
      static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(subtree, &kind));
  const std::string address = address_bytes(host);
  if (kind != (address.empty() ? GEN_DNS : GEN_IPADD)) return false;
  const std::string_view range = bytes_of(value);
  if (address.empty()) return to_lower("." + host).ends_with("." + to_lower(range));
  if (range.size() != 2 * address.size()) return false;
  for (std::size_t at = 0; at < address.size(); ++at) {
    if (((address[at] ^ range[at]) & range[address.size() + at]) != 0) return false;
  }
  return true;
}

std::uint64_t random_serial() { return std::stoull(random_hex(8), nullptr, 16) | 1U; }

Result<Certificate> summarise(const X509* certificate) {
  const EVP_PKEY* const key = X509_get0_pubkey(certificate);
  TRY(require(key != nullptr, "read a certificate's key"));
  std::string public_key = TRY(public_key_text(key));
  return Certificate{.role = subject_field(certificate, NID_commonName) == kManagerTitle
                                 ? Role::kManager
                                 : Role::kNode,
                     .name = subject_field(certificate, NID_description),
                     .public_key = std::move(public_key),
                     .issued = moment_of(X509_get0_notBefore(certificate)) + kBackdating,
                     .expires = expiry_of(certificate)};
}

tl::unexpected<Error> distrust(std::string cause, std::string remedy) {
  return unauthenticated(std::move(cause), std::move(remedy));
}

}  // namespace

Result<std::string> make_key() {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  TRY(require(key != nullptr, "make a key"));
  return key_text(key.get());
}

Result<std::string> public_key_of(const std::string& key) {
  const auto parsed = TRY(parse_key(key));
  return public_key_text(parsed.get());
}

Result<std::string> fingerprint(std::string_view bytes) {
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned length = 0;
  TRY(require(
      EVP_Digest(bytes.data(), bytes.size(), as_room(digest), &length, EVP_sha256(), nullptr) == 1,
      "make a digest"));
  digest.resize(length);
  return to_hex(digest);
}

std::string keyed_fingerprint(std::string_view key, std::string_view bytes) {
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  std::size_t length = 0;
  ensure(
      EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(),
                as_octets(bytes), bytes.size(), as_room(digest), digest.size(), &length) != nullptr,
      "OpenSSL can make an HMAC");
  return to_hex(std::string_view(digest).substr(0, length));
}

// Every token carries this certificate, so it has no more than strict verifiers ask for.
Result<Identity> make_authority(Time now, const AuthorityTerms& terms) {
  Identity authority;
  authority.key = TRY(make_key());
  const auto key = TRY(parse_key(authority.key));
  const std::string mark = random_hex(4);
  const Draft draft{.title = "heddle " + mark,
                    .key = key.get(),
                    .issued = now,
                    .expires = now + terms.lifetime,
                    .extensions = {{NID_basic_constraints, "critical,CA:TRUE"},
                                   {NID_key_usage, "critical,keyCertSign"},
                                   {NID_ext_key_usage, "serverAuth,clientAuth"},
                                   {NID_name_constraints, name_constraints(terms.hosts)},
                                   {NID_subject_key_identifier, mark}}};
  authority.certificate = TRY(sign_draft(draft, nullptr, key.get()));
  return authority;
}

bool may_vouch_for(const std::string& authority, const std::string& host) {
  const auto parsed = parse_certificate(authority);
  if (!parsed) return false;
  const Owned<NAME_CONSTRAINTS> constraints(
      static_cast<NAME_CONSTRAINTS*>(
          X509_get_ext_d2i(parsed->get(), NID_name_constraints, nullptr, nullptr)),
      NAME_CONSTRAINTS_free);
  if (!constraints) return true;
  for (int at = 0; at < sk_GENERAL_SUBTREE_num(constraints->permittedSubtrees); ++at) {
    if (covers(sk_GENERAL_SUBTREE_value(constraints->permittedSubtrees, at)->base, host)) {
      return true;
    }
  }
  return false;
}

Result<std::string> cross_sign(const Identity& authority, const std::string& successor) {
  const auto issuer = TRY(parse_certificate(authority.certificate));
  const auto issuer_key = TRY(parse_key(authority.key));
  const auto made = TRY(parse_certificate(successor));
  TRY(require(ASN1_INTEGER_set_uint64(X509_get_serialNumber(made.get()), random_serial()) == 1 &&
                  X509_set_issuer_name(made.get(), X509_get_subject_name(issuer.get())) == 1,
              "make a certificate"));
  TRY(add_extensions(made.get(), issuer.get(), {{NID_authority_key_identifier, "keyid:always"}}));
  TRY(require(X509_sign(made.get(), issuer_key.get(), EVP_sha256()) > 0, "sign a certificate"));
  return certificate_text(made.get());
}

Result<std::string> issue(const Identity& authority, const Subject& subject,
                          const std::string& public_key, Time now, Duration lifetime) {
  if (!is_utf8(subject.name)) {
    return invalid("the name " + quote(subject.name) + " is not UTF-8", "choose another");
  }
  const auto issuer = TRY(parse_certificate(authority.certificate));
  const auto issuer_key = TRY(parse_key(authority.key));
  const auto key = TRY(parse_public_key(public_key));
  const bool is_manager = subject.role == Role::kManager;
  Draft draft{
      .title = std::string(is_manager ? kManagerTitle : kNodeTitle),
      .name = subject.name,
      .serial = random_serial(),
      .key = key.get(),
      .issued = now,
      .expires = now + std::min(lifetime, expiry_of(issuer.get()) - now),
      .extensions = {{NID_basic_constraints, "critical,CA:FALSE"},
                     {NID_key_usage, "critical,digitalSignature"},
                     {NID_authority_key_identifier, "keyid"},
                     {NID_ext_key_usage, is_manager ? "serverAuth,clientAuth" : "clientAuth"}}};
  if (is_manager) {
    draft.extensions.emplace_back(NID_subject_alt_name, alternative_names(subject.hosts));
  }
  return sign_draft(draft, issuer.get(), issuer_key.get());
}

Result<Identity> make_manager_identity(const Identity& authority,
                                       const std::vector<std::string>& hosts, Time now) {
  Identity identity;
  identity.key = TRY(make_key());
  const std::string public_key = TRY(public_key_of(identity.key));
  const Subject subject{.role = Role::kManager, .name = std::string(kManagerName), .hosts = hosts};
  identity.certificate = TRY(issue(authority, subject, public_key, now, Duration::max()));
  return identity;
}

Result<Certificate> read_certificate(const std::string& certificate) {
  const auto parsed = TRY(parse_certificate(certificate));
  return summarise(parsed.get());
}

Result<Certificate> verify(const std::string& authority, const std::string& certificate, Time now) {
  constexpr const char* kJoinAgain = "join with a token from this cluster's `heddle join-token`";
  const auto issuer = TRY(parse_certificate(authority));
  if (certificate.empty()) return distrust("no certificate was shown", kJoinAgain);
  const auto shown = parse_certificate(certificate);
  if (!shown) return distrust(shown.error().cause, kJoinAgain);
  if (X509_verify(shown->get(), X509_get0_pubkey(issuer.get())) != 1) {
    ERR_clear_error();
    return distrust("the certificate is from another cluster's authority", kJoinAgain);
  }
  if (X509_check_ca(shown->get()) != 0) {
    return distrust("the certificate is the authority's own, not a node's or a manager's",
                    kJoinAgain);
  }
  Certificate facts = TRY(summarise(shown->get()));
  if (now > facts.expires) {
    const auto since = std::chrono::ceil<std::chrono::seconds>(now - facts.expires);
    return distrust("the certificate expired " + format_duration(since) + " ago", kJoinAgain);
  }
  if (now < facts.issued - kBackdating) {
    return distrust("the certificate is not yet valid", "set the machines' clocks right");
  }
  return facts;
}

}  // namespace heddle::tls

#pragma once

// The cluster's own certificate authority. Keys and certificates are PEM.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"

namespace heddle::tls {

// Every manager's certificate has this name, and no node's can, whatever the node is called.
constexpr std::string_view kManagerName = "manager.heddle.invalid";

struct Identity {
  std::string key;
  std::string certificate;  // A server's may be followed by others, which lead to an authority.
};

// What a new authority is good for.
struct AuthorityTerms {
  Duration lifetime = std::chrono::days(5 * 365);
  // The names and addresses that it may vouch for, besides kManagerName and those of loopback.
  std::vector<std::string> hosts;
};

// A manager's certificate serves for both ends of a connection, and a node's for the client's.
enum class Role : std::uint8_t { kManager, kNode };

struct Subject {
  Role role = Role::kNode;
  std::string name;
  std::vector<std::string> hosts;  // For a manager: further names and addresses, as curl checks.
};

struct Certificate {
  Role role = Role::kNode;
  std::string name;
  std::string public_key;
  Time issued;  // It is valid from somewhat earlier, for clocks that are behind.
  Time expires;
};

Result<std::string> make_key();
Result<std::string> public_key_of(const std::string& key);
// SHA-256, in hexadecimal.
Result<std::string> fingerprint(std::string_view bytes);
// HMAC-SHA-256, likewise.
std::string keyed_fingerprint(std::string_view key, std::string_view bytes);

Result<Identity> make_authority(Time now, const AuthorityTerms& terms = {});
// Whether the authority's name constraints allow this name or address. With none, they allow all.
bool may_vouch_for(const std::string& authority, const std::string& host);
// The successor's certificate, signed by this authority. It leads those who trust the one to the
// other.
Result<std::string> cross_sign(const Identity& authority, const std::string& successor);
Result<std::string> issue(const Identity& authority, const Subject& subject,
                          const std::string& public_key, Time now, Duration lifetime);
// With a fresh key, and for as long as the authority lasts.
Result<Identity> make_manager_identity(const Identity& authority,
                                       const std::vector<std::string>& hosts, Time now);

// Checks nothing but its form.
Result<Certificate> read_certificate(const std::string& certificate);
// kUnauthenticated says which it is: none, another authority's, expired, or not yet valid.
Result<Certificate> verify(const std::string& authority, const std::string& certificate, Time now);

}  // namespace heddle::tls

#pragma once

// Logins by Kerberos, through MIT's GSSAPI.

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"

namespace heddle {

// The keytab is read at each login, so new keys need no restart. The KDC is never asked.
struct GssAcceptor {
  std::string keytab;
  std::string principal;     // Empty for SPNEGO, which takes any HTTP/ principal of the keytab.
  std::string replay_cache;  // A file. Default: the library's, in /var/tmp.
};

struct GssInitiator {
  std::string server;  // A principal, or for SPNEGO the host of a URL.
  bool is_spnego = false;
  std::string keytab;            // Without one, the user's ticket cache.
  std::string principal;         // Whom to log in as from the keytab.
  bool only_identifies = false;  // Tells the acceptor to do nothing in the client's name.
};

// One end of one login, and of the messages that follow it. One thread at a time may use it, and
// copies are the same context.
class GssContext {
 public:
  // Neither does any work yet.
  explicit GssContext(GssAcceptor acceptor);
  explicit GssContext(GssInitiator initiator);

  // Takes the other end's token, or an empty one for an initiator's first step. Gives the token to
  // send back, which may be empty. It BLOCKS on files and on DNS, and an initiator on the KDC too.
  // The error is kUnauthenticated for a bad ticket, and kUnavailable for a fault of the set-up.
  Result<std::string> step(std::string_view token);
  [[nodiscard]] bool is_established() const;

  // The rest never block, and need an established context.
  [[nodiscard]] const std::string& client() const;  // Principals, with their realms.
  [[nodiscard]] const std::string& server() const;
  [[nodiscard]] bool only_identifies() const;
  [[nodiscard]] Duration time_left() const;  // Of the ticket, at the login.

  Result<std::string> wrap(std::string_view bytes, bool encrypts);
  // Refuses a message that is forged, repeated or out of order, or in the clear when it must not
  // be.
  Result<std::string> unwrap(std::string_view token, bool must_be_encrypted);
  // How many bytes wrap() can take if its token may have `token_size`.
  [[nodiscard]] std::size_t wrap_limit(std::size_t token_size, bool encrypts) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace heddle

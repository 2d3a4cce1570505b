#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "net/tls/certificates.h"

namespace heddle {

// An authority that has been replaced. Its key is gone, but its tokens and its nodes' certificates
// still count.
struct FormerAuthority {
  std::string certificate;
  std::string bridge;  // Its successor's certificate, with its own signature.
  Time retires;
};

// The cluster's certificate authority, and those before it that have not been retired.
struct Authority : tls::Identity {
  std::vector<FormerAuthority> former;  // Oldest first, and so they retire.

  // What an agent is to trust, the present one first.
  [[nodiscard]] std::vector<std::string> certificates() const;
  // Whether a manager's certificate may name this host. It must pass under each of them.
  [[nodiscard]] bool may_vouch_for(const std::string& host) const;
  // It leaves out the hosts that it may not name, and comes with the bridges, so that those who
  // trust a former authority accept it too.
  [[nodiscard]] Result<tls::Identity> make_manager_identity(std::vector<std::string> hosts,
                                                            Time now) const;

  struct Verified {
    tls::Certificate facts;
    bool is_from_former = false;
  };
  // As tls::verify(). Only a node's certificate may be from a former authority.
  [[nodiscard]] Result<Verified> verify(const std::string& shown, Time now) const;

  // With a new key. This one stays as a former authority, for `overlap` at most, as do those before
  // it.
  [[nodiscard]] Result<Authority> rotated(const tls::AuthorityTerms& terms, Duration overlap,
                                          Time now) const;
  // When four fifths of its life are over.
  [[nodiscard]] Result<Time> due_for_rotation() const;
};

// For the store, and for the standbys. Empty text is no former authority.
std::string write_former_authorities(const std::vector<FormerAuthority>& former);
Result<std::vector<FormerAuthority>> read_former_authorities(std::string_view text);

}  // namespace heddle

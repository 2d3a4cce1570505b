#pragma once

#include <memory>
#include <string>

#include "os/user_directory.h"
#include "yarn/delegation/token_renewer.h"
#include "yarn/ipc/login.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

// All that a leader does about delegation tokens, its own and those of other services. There is one
// only with Kerberos.
class Delegation {
 public:
  // The renewer's class goes into `folder`.
  static Result<std::unique_ptr<Delegation>> open(EventLoop& loop, const Cluster& cluster,
                                                  const std::string& folder);

  [[nodiscard]] DelegationTokens& tokens() { return tokens_; }
  [[nodiscard]] TokenRenewer& renewer() { return renewer_; }
  // For logins over RPC.
  [[nodiscard]] UserTokenKind token_kind() const;
  // For logins over HTTP, where the whole token is shown as text.
  [[nodiscard]] Result<User> holder_of(UserDirectory& users, const std::string& text) const;

 private:
  Delegation(EventLoop& loop, const Cluster& cluster, DelegationTokens tokens,
             RenewerProcess::Setup setup);

  DelegationTokens tokens_;
  RenewerProcess process_;
  TokenRenewer renewer_;
};

}  // namespace heddle::yarn

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/user.h"
#include "core/model/kerberos_settings.h"
#include "store/store.h"
#include "yarn/proto/delegation.pb.h"

namespace heddle::yarn {

constexpr std::string_view kDelegationKind = "RM_DELEGATION_TOKEN";
constexpr std::size_t kMostDelegationTokensPerUser = 10'000;

// The ResourceManager's delegation tokens, with which a program that has no ticket acts for a user.
// Each has a random password of its own, so there is no master key to steal or to roll. A change is
// in the store before its call returns.
class DelegationTokens {
 public:
  struct Record {
    std::string identifier;
    std::string password;
    std::string user;     // Accounts, as are the next two.
    std::string proxy;    // Who got it in the user's name, if anybody did.
    std::string renewer;  // Empty if nobody may renew it.
    Time expires;
    Time max_date;
  };

  // The store must outlive it.
  static Result<DelegationTokens> open(Store& store, const KerberosSettings& settings,
                                       std::size_t most_per_user = kMostDelegationTokensPerUser);

  // `owner` is how the identifier names the caller, and `renewer` is an account.
  Result<pb::TokenProto> issue(const User& caller, const std::string& owner,
                               const std::string& renewer, Time now);
  // For the next two, no caller stands for the manager itself, which may do both to any token.
  // Returns the new expiry.
  Result<Time> renew(const std::optional<User>& caller, const pb::TokenProto& token, Time now);
  Result<> cancel(const std::optional<User>& caller, const pb::TokenProto& token, Time now);

  // Both refuse a token that is not live with kUnauthenticated. The first is for a login in which
  // the caller has yet to prove the password.
  [[nodiscard]] Result<Record> find(std::string_view identifier, Time now) const;
  [[nodiscard]] Result<Record> check(const pb::TokenProto& token, Time now) const;

 private:
  DelegationTokens(Store& store, const KerberosSettings& settings)
      : store_(&store),
        renew_interval_(settings.token_renew_interval),
        max_lifetime_(settings.token_max_lifetime) {}

  // Nothing stands for a removal. Tokens that have expired go in the same commit.
  Result<> commit(Batch batch, std::int32_t sequence, const std::optional<Record>& token, Time now);
  void set(std::int32_t sequence, const std::optional<Record>& token);

  Store* store_;
  Duration renew_interval_;
  Duration max_lifetime_;
  std::size_t most_per_user_ = 0;
  std::int32_t last_sequence_ = 0;
  std::map<std::int32_t, Record> records_;
  std::set<std::pair<Time, std::int32_t>> by_expiry_;
  std::map<std::string, std::multiset<Time>> expiries_by_user_;
};

// kInvalid if the bytes identify no delegation token.
Result<pb::YARNDelegationTokenIdentifierProto> parse_delegation_identifier(std::string_view bytes);

}  // namespace heddle::yarn

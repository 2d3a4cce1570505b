#pragma once

// Browsers' sessions, and the codes that start them. The store has a hash of each, so both outlast
// a restart and a fail-over.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "auth/authentication.h"
#include "base/error.h"
#include "base/time.h"
#include "store/store.h"

namespace heddle {

constexpr Duration kSignInCodeLifetime = std::chrono::minutes(5);
constexpr Duration kSignInLifetime = std::chrono::hours(12);
// Of codes, and of sessions. One more ends the oldest.
constexpr std::size_t kMaxSignInsPerUser = 20;

// Who asked for a code, and how.
struct SignInWish {
  Caller caller;
  bool showed_folder_token = false;
  bool over_tls = false;
  std::optional<std::uint32_t> browser_uid;  // Another local user who may use the code.
  std::optional<Time> ticket_expires;
};

// Who brings a code.
struct SignInBrowser {
  bool over_tls = false;
  std::optional<std::uint32_t> loopback_uid;
};

struct SignInSecret {
  std::string text;
  std::string user;
  Time expires;
};

bool is_session_token(std::string_view text);
// Whether it is a session, and not the kernel or another token, that says who sent the request.
bool shows_session(const HttpRequest& request);

// It holds nothing of its own. All that it is given must outlive it.
class SignIns {
 public:
  // With no keyring, there are no users' tokens, and no users need to be looked up.
  SignIns(Store& store, const TokenGrant& grant, Keyring* keyring, Time now,
          UserDirectory* users = nullptr)
      : store_(store), grant_(grant), keyring_(keyring), now_(now), users_(users) {}

  Result<SignInSecret> make_code(const SignInWish& wish);
  // A code that is refused to a stranger stays good for its user.
  Result<SignInSecret> redeem(std::string_view code, const SignInBrowser& browser);
  Result<Caller> identify(std::string_view token);
  Result<> end(std::string_view token);

  struct Kept;

 private:
  struct Found;

  Result<Found> find(std::string_view kind, std::string_view secret);
  Result<Caller> caller_behind(const Kept& kept);
  Result<SignInSecret> keep(std::string_view kind, Kept kept, Duration lifetime, Batch batch);

  Store& store_;
  const TokenGrant& grant_;
  Keyring* keyring_;
  Time now_;
  UserDirectory* users_;
};

}  // namespace heddle

#pragma once

// How the caller on a connection has proved who it is.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle::yarn {

enum class LoginMethod : std::uint8_t { kSimple, kKerberos, kToken };

// The names are full ones, before auth_to_local. Simple mode and masters' tokens have none.
struct Login {
  LoginMethod method = LoginMethod::kSimple;
  std::string token_kind;
  std::string name;       // In which the calls are made: a principal, or whom a proxy user names.
  std::string real_name;  // The proxy user's principal, if there is one.
};

// What a token that stands for a user says, and its secret.
struct UserToken {
  std::string password;
  std::string name;
  std::string real_name;
};

// A login shows a token's identifier but not its kind, so each kind must know its own. No other
// kind's key may sign them. One that none knows is taken for a master's.
struct UserTokenKind {
  std::string name;
  std::function<bool(std::string_view identifier)> recognises;
  // Refuses one that has expired or was cancelled. It is asked again before each call.
  std::function<Result<UserToken>(std::string_view identifier)> find;
};
using UserTokenKinds = std::vector<UserTokenKind>;

}  // namespace heddle::yarn

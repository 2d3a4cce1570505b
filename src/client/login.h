#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "net/address.h"

namespace heddle {

constexpr const char* kManagerVariable = "HEDDLE_MANAGER";
constexpr const char* kTokenVariable = "HEDDLE_TOKEN";

std::string address_text(const Address& address);

// How to reach a cluster from another machine.
struct Login {
  std::vector<Address> managers;
  std::string token;
  std::string authority;  // The token's.

  [[nodiscard]] std::string addresses() const;
};

// `addresses` are HOST, HOST:PORT or https://HOST:PORT, with commas between them.
Result<std::vector<Address>> parse_managers(std::string_view addresses);
Result<Login> make_login(std::string_view addresses, std::string_view token);

// Nothing if the command is for a daemon on this machine. The first of these decides: --dir,
// HEDDLE_MANAGER, HEDDLE_DIR, a saved login.
Result<std::optional<Login>> find_login(const std::optional<std::string>& dir);

Result<std::string> login_file();
// The one that holds that file, and that only its user may enter.
Result<std::string> make_login_folder();
Result<> save_login(const Login& login);

}  // namespace heddle

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "auth/principals/principal.h"
#include "base/text.h"
#include "config/daemon_config.h"

namespace heddle {
struct Kerberos;
}

namespace heddle::yarn {

constexpr std::string_view kProxyPrefix = "/proxy/";

// This daemon as a part of a YARN cluster. One port serves all protocols.
struct Site {
  YarnConfig config;
  std::string folder;  // Holds a folder for each user, by uid.
  std::string key;     // Signs tokens.
  std::uint16_t rpc_port = 0;
  std::uint16_t http_port = 0;
  std::optional<KerberosSettings> kerberos;
  // A manager has these two whenever it has `kerberos`.
  std::shared_ptr<const Kerberos> logins;
  Principal principal;

  // The rest is for `heddle manager`.
  bool stands_by = false;
  std::optional<std::int64_t> first_timestamp;  // Of this term's application ids.
  std::string https_url;
  std::vector<std::uint16_t> other_ports;  // Its own, which the proxy must stay away from.
  std::vector<std::string> managers;       // Their YARN addresses.

  [[nodiscard]] std::string rpc_address() const { return compose("127.0.0.1:{}", rpc_port); }
  [[nodiscard]] std::string http_address() const { return compose("127.0.0.1:{}", http_port); }
  // Empty without Kerberos. Several managers have one name only while _HOST is still in it.
  [[nodiscard]] std::string principal_for_clients() const {
    if (!kerberos) return "";
    Principal named = principal;
    if (managers.size() > 1) named.host = parse_principal(kerberos->principal).value_or(named).host;
    return named.text();
  }
};

}  // namespace heddle::yarn

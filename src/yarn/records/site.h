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

// Several managers have one name only while _HOST is still in it.
inline std::string principal_for_clients(Principal own, const KerberosSettings& kerberos,
                                         std::size_t managers) {
  if (managers > 1) own.host = parse_principal(kerberos.principal).value_or(own).host;
  return own.text();
}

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
  // Where a browser opens applications' pages and logs. Only a ticket takes it through HTTPS.
  [[nodiscard]] std::string pages_url() const {
    return kerberos && !https_url.empty() ? https_url : "http://" + http_address();
  }
  // Empty without Kerberos.
  [[nodiscard]] std::string principal_for_clients() const {
    return kerberos ? yarn::principal_for_clients(principal, *kerberos, managers.size()) : "";
  }
};

}  // namespace heddle::yarn

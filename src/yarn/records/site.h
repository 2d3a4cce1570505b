#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "config/daemon_config.h"

namespace heddle::yarn {

constexpr std::string_view kProxyPrefix = "/proxy/";

// This daemon as a part of a YARN cluster. One port serves all protocols.
struct Site {
  YarnConfig config;
  std::string folder;  // Holds a folder for each user, by uid.
  std::string key;     // Signs tokens.
  std::uint16_t rpc_port = 0;
  std::uint16_t http_port = 0;

  // The rest is for `heddle manager`.
  bool stands_by = false;
  std::optional<std::int64_t> first_timestamp;  // Of this term's application ids.
  std::string https_url;
  std::vector<std::uint16_t> other_ports;  // Its own, which the proxy must stay away from.
  std::vector<std::string> managers;       // Their YARN addresses.

  [[nodiscard]] std::string rpc_address() const { return compose("127.0.0.1:{}", rpc_port); }
  [[nodiscard]] std::string http_address() const { return compose("127.0.0.1:{}", http_port); }
};

}  // namespace heddle::yarn

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "config/daemon_config.h"
#include "model/text.h"

namespace heddle::yarn {

// The one node, as YARN's clients know it. They must be able to resolve the name.
constexpr std::string_view kNodeHost = "localhost";
constexpr std::string_view kProxyPrefix = "/proxy/";

// What is fixed about this daemon as a YARN cluster. One port serves all three protocols.
struct Site {
  YarnConfig config;
  std::string folder;  // Holds a folder for each user, by uid.
  std::string key;     // Signs tokens.
  std::uint16_t rpc_port = 0;
  std::uint16_t http_port = 0;

  [[nodiscard]] std::string rpc_address() const { return compose("127.0.0.1:{}", rpc_port); }
  [[nodiscard]] std::string node_address() const { return compose("{}:{}", kNodeHost, rpc_port); }
  [[nodiscard]] std::string http_address() const { return compose("127.0.0.1:{}", http_port); }
};

}  // namespace heddle::yarn

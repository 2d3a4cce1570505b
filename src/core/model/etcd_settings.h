#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace heddle {

struct EtcdSettings {
  std::vector<std::string> endpoints;  // As written: HOST:PORT, after http:// or https:// or not.
  std::string prefix = "/heddle";
  Duration lease = std::chrono::seconds(3);
  // Whether the leader compacts the history of all of etcd. By default, only if it has no other
  // keys.
  std::optional<bool> compact;
  std::string ca_file;  // With it, TLS is used.
  std::string cert_file;
  std::string key_file;

  bool operator==(const EtcdSettings&) const = default;
};

// HOST:PORT.
inline std::string_view address_of_endpoint(std::string_view endpoint) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (endpoint.starts_with(scheme)) return endpoint.substr(scheme.size());
  }
  return endpoint;
}

}  // namespace heddle

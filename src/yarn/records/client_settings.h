#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::yarn {

constexpr std::string_view kSettingsSignature = "<!-- Written by heddle yarn-conf. -->";

// What Hadoop's clients must know of a cluster.
struct ClientSettings {
  std::vector<std::string> managers;  // Their YARN addresses: one at least.
  std::string http_address;
  std::int64_t max_attempts = 0;
  std::string principal;  // With Kerberos.
  std::string resource_types;
  std::string log_folder;  // These two are LogAggregation's.
  std::string log_suffix;
};

// The text of yarn-site.xml.
std::string to_xml(const ClientSettings& settings);

}  // namespace heddle::yarn

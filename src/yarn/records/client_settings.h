#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::yarn {

constexpr std::string_view kSettingsSignature = "<!-- Written by heddle yarn-conf. -->";

// What Hadoop's clients must know of a cluster. No value may need escaping in XML.
struct ClientSettings {
  std::vector<std::string> managers;  // Their YARN addresses: one at least.
  std::string http_address;
  std::int64_t max_attempts = 0;
  std::string resource_types;
};

// The text of yarn-site.xml.
std::string to_xml(const ClientSettings& settings);

}  // namespace heddle::yarn

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

struct Address {
  std::string host;  // Without brackets.
  std::uint16_t port = 0;
};

// HOST:PORT, with brackets round an IPv6 address. With a `usual_port`, the port may be left out.
std::optional<Address> parse_address(std::string_view written, std::int64_t usual_port = 0);

}  // namespace heddle

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle {

struct Address {
  std::string host;  // Without brackets.
  std::uint16_t port = 0;
};

// HOST:PORT, with brackets round an IPv6 address. With a `usual_port`, the port may be left out.
std::optional<Address> parse_address(std::string_view written, std::int64_t usual_port = 0);

// A range of IP addresses. IPv4 ones are held as IPv6 maps them, in ::ffff:0:0/96.
struct Subnet {
  std::array<std::uint8_t, 16> first{};
  int prefix_bits = 128;

  // An IPv6 subnet holds no IPv4 address, even if it is ::/0.
  [[nodiscard]] bool holds(std::string_view address) const;
  bool operator==(const Subnet&) const = default;
};

// ADDRESS/BITS, or one address.
Result<Subnet> parse_subnet(std::string_view written);

// 10.1.0.0/16 for 10.1.2.3/16. Nothing if the text is not of that form.
std::optional<std::string> network_around(std::string_view written);

// The IP addresses of this machine's interfaces.
std::vector<std::string> own_addresses();

// localhost:PORT for 127.0.0.1:PORT, since a Kerberos client needs a name to ask for a ticket.
std::string with_named_loopback(const std::string& address);

// Looks up no name, but knows "localhost".
bool is_loopback(std::string_view host);
// Whether the IP address is one of this machine's.
bool is_own_address(std::string_view address);

}  // namespace heddle

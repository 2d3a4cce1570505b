#include "net/address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/text.h"
#include "os/sockets.h"

namespace heddle {
namespace {

using IpBytes = decltype(Subnet::first);

constexpr int kAddressBits = 128;
constexpr int kMappingBits = 96;
constexpr IpBytes kMapping{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

std::optional<IpBytes> parse_ip(std::string_view written) {
  const std::string text(written);
  IpBytes bytes = kMapping;
  if (text.find('\0') != std::string::npos) return std::nullopt;
  if (::inet_pton(AF_INET, text.c_str(), &bytes[kMappingBits / 8]) == 1) return bytes;
  if (::inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return bytes;
  return std::nullopt;
}

std::optional<IpBytes> ip_in(const sockaddr* address) {
  IpBytes bytes = kMapping;
  if (address != nullptr && address->sa_family == AF_INET) {
    std::memcpy(&bytes[kMappingBits / 8], &reinterpret_cast<const sockaddr_in*>(address)->sin_addr,
                sizeof(in_addr));
  } else if (address != nullptr && address->sa_family == AF_INET6) {
    std::memcpy(bytes.data(), &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr,
                bytes.size());
  } else {
    return std::nullopt;
  }
  return bytes;
}

IpBytes prefix_of(IpBytes bytes, int bits) {
  for (std::uint8_t& byte : bytes) {
    byte &= static_cast<std::uint8_t>(0xff00 >> std::clamp(bits, 0, 8));
    bits -= 8;
  }
  return bytes;
}

bool is_ipv4(const IpBytes& bytes) { return prefix_of(bytes, kMappingBits) == kMapping; }

std::string text_of_ip(const IpBytes& bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4(bytes) ? ::inet_ntop(AF_INET, &bytes[kMappingBits / 8], text.data(), text.size())
                        : ::inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

// Its first address may have bits set after the prefix.
std::optional<Subnet> split_subnet(std::string_view written) {
  const std::size_t slash = written.find('/');
  const std::optional<IpBytes> first = parse_ip(written.substr(0, slash));
  const int implied = written.find(':') == std::string_view::npos ? kMappingBits : 0;
  const std::optional<int> bits = slash == std::string_view::npos
                                      ? kAddressBits - implied
                                      : parse_number<int>(written.substr(slash + 1));
  if (!first || !bits || *bits < 0 || *bits > kAddressBits - implied) return std::nullopt;
  return Subnet{.first = *first, .prefix_bits = implied + *bits};
}

}  // namespace

std::optional<Address> parse_address(std::string_view written, std::int64_t usual_port) {
  auto port = static_cast<std::uint16_t>(usual_port);
  std::string_view host = written;
  const std::size_t colon = written.rfind(':');
  if (colon != std::string_view::npos && !written.ends_with(']')) {
    port = parse_number<std::uint16_t>(written.substr(colon + 1)).value_or(0);
    host = written.substr(0, colon);
  }
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  const bool is_ipv6 = host.find(':') != std::string_view::npos;
  if (port == 0 || !is_host(host) || is_ipv6 != is_bracketed) return std::nullopt;
  return Address{.host = std::string(host), .port = port};
}

bool Subnet::holds(std::string_view address) const {
  const std::optional<IpBytes> bytes = parse_ip(address);
  return bytes && is_ipv4(*bytes) == is_ipv4(first) && prefix_of(*bytes, prefix_bits) == first;
}

Result<Subnet> parse_subnet(std::string_view written) {
  const std::optional<Subnet> subnet = split_subnet(written);
  if (!subnet) {
    return invalid(quote(written) + " is not a network",
                   "write one such as 10.1.0.0/16 or fd00:1::/64");
  }
  // A slip in the length would otherwise trust more than was meant.
  if (prefix_of(subnet->first, subnet->prefix_bits) != subnet->first) {
    return invalid(compose("{} has bits set after the first {}", quote(written),
                           written.substr(written.find('/') + 1)),
                   "write the network's first address, or leave the length out to name one host");
  }
  return *subnet;
}

std::optional<std::string> network_around(std::string_view written) {
  const std::optional<Subnet> subnet = split_subnet(written);
  if (!subnet) return std::nullopt;
  const IpBytes first = prefix_of(subnet->first, subnet->prefix_bits);
  return compose("{}/{}", text_of_ip(first),
                 subnet->prefix_bits - (is_ipv4(first) ? kMappingBits : 0));
}

std::vector<std::string> own_addresses() {
  ifaddrs* listed = nullptr;
  if (::getifaddrs(&listed) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owned(listed, ::freeifaddrs);
  std::vector<std::string> addresses;
  for (const ifaddrs* one = listed; one != nullptr; one = one->ifa_next) {
    if (const auto bytes = ip_in(one->ifa_addr)) addresses.push_back(text_of_ip(*bytes));
  }
  return addresses;
}

std::string with_named_loopback(const std::string& address) {
  return address.starts_with("127.0.0.1:") ? "localhost" + address.substr(address.find(':'))
                                           : address;
}

bool is_loopback(std::string_view host) {
  return host == "localhost" || parse_subnet("127.0.0.0/8")->holds(host) ||
         parse_subnet("::1")->holds(host);
}

bool is_own_address(std::string_view address) {
  if (is_loopback(address)) return true;
  const std::vector<std::string> own = own_addresses();
  const std::optional<IpBytes> wanted = parse_ip(address);
  // If the kernel lists none, this is the careful answer.
  return own.empty() || std::ranges::count(own, wanted, parse_ip) > 0;
}

}  // namespace heddle

#include "net/address.h"

#include "base/text.h"
#include "os/sockets.h"

namespace heddle {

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

}  // namespace heddle

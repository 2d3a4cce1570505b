#include "os/host_names.h"

#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

namespace heddle {
namespace {

struct HostEntry {
  std::string canonical_name;
  std::vector<std::string> addresses;
};

HostEntry look_up_host(const std::string& host) {
  const addrinfo wanted{.ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &wanted, &found) != 0) return {};
  HostEntry entry{.canonical_name = found->ai_canonname == nullptr ? "" : found->ai_canonname};
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(one->ai_addr, one->ai_addrlen, text.data(), text.size(), nullptr, 0,
                      NI_NUMERICHOST) == 0) {
      entry.addresses.emplace_back(text.data());
    }
  }
  ::freeaddrinfo(found);
  return entry;
}

std::string kernel_host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

}  // namespace

std::vector<std::string> addresses_of(const std::string& host) {
  return look_up_host(host).addresses;
}

std::string full_host_name() {
  const std::string name = look_up_host(kernel_host_name()).canonical_name;
  return name.empty() ? kernel_host_name() : name;
}

std::string canonical_host_name() {
  const HostEntry entry = look_up_host(kernel_host_name());
  const auto is_on_loopback = [](const std::string& address) {
    return address.starts_with("127.") || address == "::1";
  };
  return std::ranges::any_of(entry.addresses, is_on_loopback) ? "" : entry.canonical_name;
}

}  // namespace heddle

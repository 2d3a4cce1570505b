#include "os/sockets.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <memory>

#include <array>
#include <cstring>

#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr std::size_t kLongestHost = 253;
constexpr int kKeepAliveSeconds = 30;

sockaddr_un local_address(const Fd& folder, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path_through(folder, name).copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

sockaddr_un abstract_address(std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return address;
}

template <class Address>
sockaddr* generic(Address& address) {
  return reinterpret_cast<sockaddr*>(&address);
}

Result<Fd> make_socket(int family, int flags = 0) {
  const int number = ::socket(family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
  if (number < 0) return fail(system_error("", "make a socket"));
  return Fd(number);
}

struct FdMessage {
  char byte = 0;
  iovec payload{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &payload,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

}  // namespace

Result<Fd> listen_local(const std::string& folder, std::string_view name) {
  const Fd place = TRY(open_file(folder, O_PATH | O_DIRECTORY));
  sockaddr_un address = local_address(place, name);
  Fd socket = TRY(make_socket(AF_UNIX));
  ::unlink(address.sun_path);
  const mode_t mask = ::umask(0111);
  const bool bound = ::bind(socket.get(), generic(address), sizeof address) == 0;
  ::umask(mask);
  if (!bound || ::listen(socket.get(), SOMAXCONN) != 0) {
    return fail(system_error(compose("{}/{}", folder, name), "listen"));
  }
  return socket;
}

Result<Fd> connect_local(const std::string& folder, std::string_view name, int socket_flags) {
  const Fd place = TRY(open_file(folder, O_PATH | O_DIRECTORY));
  sockaddr_un address = local_address(place, name);
  Fd socket = TRY(make_socket(AF_UNIX, socket_flags));
  // Where the listener's queue is full and stays so, this ends the wait with EAGAIN.
  const timeval patience{.tv_sec = 10};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (::connect(socket.get(), generic(address), sizeof address) != 0) {
    return fail(system_error(compose("{}/{}", folder, name), "connect"));
  }
  return socket;
}

Result<Fd> listen_abstract(std::string_view name) {
  sockaddr_un address = abstract_address(name);
  Fd socket = TRY(make_socket(AF_UNIX));
  if (::bind(socket.get(), generic(address), sizeof address) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return fail(system_error(name, "listen"));
  }
  return socket;
}

Result<Fd> connect_abstract(std::string_view name) {
  sockaddr_un address = abstract_address(name);
  Fd socket = TRY(make_socket(AF_UNIX));
  if (::connect(socket.get(), generic(address), sizeof address) != 0) {
    return fail(system_error(name, "connect"));
  }
  return socket;
}

Result<Fd> listen_tcp(const std::string& host, std::uint16_t port) {
  const std::string place = host_and_port(host, port);
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int problem =
          ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found);
      problem != 0) {
    return fail({.place = place,
                 .cause = ::gai_strerror(problem),
                 .remedy = "name an address of this machine"});
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, ::freeaddrinfo);
  Fd socket = TRY(make_socket(address->ai_family));
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // Connections inherit it.
  // They inherit these too. A client whose machine has vanished must not keep a request open.
  ::setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL}) {
    ::setsockopt(socket.get(), IPPROTO_TCP, option, &kKeepAliveSeconds, sizeof kKeepAliveSeconds);
  }
  if (::bind(socket.get(), address->ai_addr, address->ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    const int reason = errno;
    Error error = system_error(place, "listen", reason);
    if (reason == EADDRINUSE) error.code = ErrorCode::kConflict;
    return fail(error);
  }
  return socket;
}

Result<Fd> listen_loopback(std::uint16_t port) { return listen_tcp("127.0.0.1", port); }

std::uint16_t port_of(const Fd& socket) {
  sockaddr_in6 address{};  // The port is in the same place in an IPv4 address.
  socklen_t length = sizeof address;
  ::getsockname(socket.get(), generic(address), &length);
  return ntohs(address.sin6_port);
}

bool is_host(std::string_view text) {
  in6_addr address{};
  if (::inet_pton(AF_INET6, std::string(text).c_str(), &address) == 1) return true;
  return !text.empty() && text.size() <= kLongestHost &&
         std::ranges::all_of(text, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
         });
}

std::string host_and_port(std::string_view host, std::int64_t port) {
  return host.find(':') == std::string_view::npos ? compose("{}:{}", host, port)
                                                  : compose("[{}]:{}", host, port);
}

Result<std::pair<Fd, Fd>> make_fd_sockets() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(system_error("", "make a socket to start tasks through"));
  }
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

bool send_fd(int socket, const Fd& content) {
  FdMessage passed;
  cmsghdr* const header = CMSG_FIRSTHDR(&passed.message);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  const int number = content.get();
  std::memcpy(CMSG_DATA(header), &number, sizeof number);
  return ::sendmsg(socket, &passed.message, MSG_NOSIGNAL) > 0;
}

Fd receive_fd(int socket) {
  FdMessage passed;
  if (::recvmsg(socket, &passed.message, MSG_CMSG_CLOEXEC) <= 0) return {};
  const cmsghdr* const header = CMSG_FIRSTHDR(&passed.message);
  int number = -1;
  if (header != nullptr) std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return Fd(number);
}

}  // namespace heddle

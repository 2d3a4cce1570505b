#include "os/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "model/text.h"
#include "os/files.h"

namespace heddle {
namespace {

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

Result<Fd> make_socket(int family) {
  const int number = ::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (number < 0) return fail(system_error("", "make a socket"));
  return Fd(number);
}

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

Result<Fd> connect_local(const std::string& folder, std::string_view name) {
  const Fd place = TRY(open_file(folder, O_PATH | O_DIRECTORY));
  sockaddr_un address = local_address(place, name);
  Fd socket = TRY(make_socket(AF_UNIX));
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

Result<Fd> listen_loopback(std::uint16_t port) {
  Fd socket = TRY(make_socket(AF_INET));
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // Connections inherit it.
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (::bind(socket.get(), generic(address), sizeof address) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    const int reason = errno;
    Error error = system_error(compose("127.0.0.1:{}", port), "listen", reason);
    if (reason == EADDRINUSE) error.code = ErrorCode::kConflict;
    return fail(error);
  }
  return socket;
}

std::uint16_t port_of(const Fd& socket) {
  sockaddr_in address{};
  socklen_t length = sizeof address;
  ::getsockname(socket.get(), generic(address), &length);
  return ntohs(address.sin_port);
}

}  // namespace heddle

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <utility>

#include "base/error.h"
#include "os/fd.h"

namespace heddle {

// A Unix socket `name` in `folder`, whose path may be of any length. Listening replaces a stale
// socket, and lets in everyone who can reach the folder.
Result<Fd> listen_local(const std::string& folder, std::string_view name);
Result<Fd> connect_local(const std::string& folder, std::string_view name, int socket_flags = 0);

// A Unix socket with a name and no file, which goes with its owner. Every user can reach it.
Result<Fd> listen_abstract(std::string_view name);
Result<Fd> connect_abstract(std::string_view name);

// Port 0 means any free port. A port in use gives kConflict.
Result<Fd> listen_tcp(const std::string& host, std::uint16_t port);
Result<Fd> listen_loopback(std::uint16_t port);
std::uint16_t port_of(const Fd& socket);

// A host's name, or an IPv4 or IPv6 address.
bool is_host(std::string_view text);
// HOST:PORT, with brackets round an IPv6 address.
std::string host_and_port(std::string_view host, std::int64_t port);

// Each message on these sockets is one byte that carries one descriptor.
Result<std::pair<Fd, Fd>> make_fd_sockets();
bool send_fd(int socket, const Fd& content);
// Empty when the other end has closed.
Fd receive_fd(int socket);

}  // namespace heddle

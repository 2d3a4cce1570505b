#pragma once

#include <utility>

#include "base/error.h"
#include "os/fd.h"

namespace heddle {

// Each message on these sockets is one byte that carries one descriptor.
Result<std::pair<Fd, Fd>> make_fd_sockets();
bool send_fd(int socket, const Fd& content);
// Empty when the other end has closed.
Fd receive_fd(int socket);

}  // namespace heddle

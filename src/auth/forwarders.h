#pragma once

#include <cstdint>

namespace heddle {

// The kernel says who owns a socket, but not whose bytes go through it: an SSH tunnel or a proxy
// that runs as root makes anybody's connection root's. This finds the root process that holds the
// socket, and says whether it speaks for itself. It does if it runs Hadoop's own code, or if it has
// no other connection that it could be passing on. It reads much of /proc, so keep it off the event
// loop.
bool root_speaks_for_itself(std::uint32_t socket_inode);

}  // namespace heddle

#pragma once

// These ask the system's resolver, and so may block for a long time.

#include <string>
#include <vector>

namespace heddle {

// The IP addresses of a host, as text. None if it is unknown.
std::vector<std::string> addresses_of(const std::string& host);
// This machine's full name. Empty if it has none, or if the name leads to loopback here, since a
// server that binds to it could then not be reached.
std::string canonical_host_name();
// The same wherever it leads, or else the name that the kernel has.
std::string full_host_name();

}  // namespace heddle

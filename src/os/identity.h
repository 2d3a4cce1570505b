#pragma once

#include <cstddef>
#include <string>

#include "base/error.h"
#include "base/user.h"

namespace heddle {

// The ids of this process, and those that the kernel recorded for the other end of a Unix socket.
User this_user();
Result<User> peer_of(int socket);
// Cheaper, since it looks up no name.
Result<std::uint32_t> uid_of_peer(int socket);

// From the user database, with the groups that a login would give.
Result<User> look_up_user(std::uint32_t uid);
Result<User> look_up_user(const std::string& name);

// Adds the names of its groups, the primary first.
User with_group_names(User user);

// Takes on a user's ids for good. Without root there is nobody else to become.
Result<> become(const User& user);

// From the kernel's generator: `bytes` random bytes, in hexadecimal.
std::string random_hex(std::size_t bytes);
// Takes as long for a near miss as for a wild guess.
bool same_secret(std::string_view given, std::string_view secret);

}  // namespace heddle

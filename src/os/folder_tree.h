#pragma once

#include <sys/types.h>

#include <string>

namespace heddle {

// Removes `path` with all in it, and returns whether it is gone. It is safe for root to call on a
// tree that a user controls: it follows no link, crosses no mount, and empties only folders that
// belong to `owner`, who could have done the same.
bool remove_owned_tree(const std::string& path, uid_t owner);

}  // namespace heddle

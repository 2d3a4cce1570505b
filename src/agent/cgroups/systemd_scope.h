#pragma once

#include <string>
#include <vector>

namespace heddle {

// On cgroup v2, heddle needs a cgroup that it may write and that holds no other process, and a
// login shell's is neither. If systemd will delegate one, this runs `heddled` again inside it,
// with the same pid and `arguments`. Otherwise it returns, having changed nothing.
void move_to_delegated_scope(const std::vector<std::string>& arguments);

}  // namespace heddle

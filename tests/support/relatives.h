#pragma once

#include <sys/types.h>

#include <string_view>

namespace heddle::testing {

// Each throws if there is none, since the answer may be given to kill().
pid_t child_named(pid_t parent, std::string_view name);
pid_t parent_pid(pid_t pid);

}  // namespace heddle::testing

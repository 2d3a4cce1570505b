#pragma once

#include <string_view>

namespace heddle {

// Ends the cause with which a leader turns away an agent whose node it no longer has. The agent
// knows by this that none of its tasks is wanted.
constexpr std::string_view kNodeIsGone =
    "was removed from the cluster, or its name has passed to another machine";

}  // namespace heddle

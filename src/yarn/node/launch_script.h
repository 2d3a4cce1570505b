#pragma once

#include <string>
#include <string_view>

#include "core/model/job.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

bool is_shell_name(std::string_view name);

// The bash script that sets a container's variables and runs its command. Unlike a plain job's,
// both are shell text, and are expanded twice, as YARN does it: clients quote with that in mind.
// Variables in `fixed`, and those whose names a shell cannot set, are left to the script's caller.
std::string launch_script(const pb::ContainerLaunchContextProto& context,
                          const std::string& log_folder, const Environment& fixed,
                          bool java_needs_opens = false);

}  // namespace heddle::yarn

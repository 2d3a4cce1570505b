#pragma once

#include <string_view>

namespace heddle::yarn {

// The program's only argument when it runs as the helper.
constexpr std::string_view kHelperFlag = "--yarn-helper";
// In a user's folder, beside the cache.
constexpr std::string_view kApplicationsFolder = "applications";

// The helper's main(). Its order is on standard input. As a container's first process, it fetches
// the resources and becomes the container's command: with the user's rights, inside the task's
// limits.
int run_helper();

}  // namespace heddle::yarn

#pragma once

#include <string_view>

namespace heddle::yarn {

// The only argument of `heddle` as the helper, and of `heddled` as the localizer.
constexpr std::string_view kHelperFlag = "--yarn-helper";
constexpr std::string_view kLocalizerFlag = "--yarn-localizer";
// In a user's folder, beside the cache.
constexpr std::string_view kApplicationsFolder = "applications";

// The helper's main(). Its order is on standard input. As a container's first process, it links the
// resources and becomes the container's command: with the user's rights, inside the task's limits.
// It runs the localizer only if the cache lacks a resource.
int run_helper();

}  // namespace heddle::yarn

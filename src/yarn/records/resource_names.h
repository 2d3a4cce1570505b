#pragma once

// Named resources go by the same names in YARN and in heddle, but for GPUs.

#include <string>
#include <string_view>

#include "core/model/resources.h"

namespace heddle::yarn {

constexpr std::string_view kYarnGpu = "yarn.io/gpu";

inline std::string to_yarn_name(std::string_view name) {
  return std::string(name == kGpu ? kYarnGpu : name);
}
inline std::string from_yarn_name(std::string_view name) {
  return std::string(name == kYarnGpu ? kGpu : name);
}

}  // namespace heddle::yarn

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/names.h"

namespace heddle {

// Arguments, paths and environment values are bytes: they need not be UTF-8.
using Environment = std::map<std::string, std::string>;

// How a request came in.
enum class Way : std::uint8_t { kApi, kCli, kDashboard, kYarnRpc, kYarnRest };
NAMES_OF(Way, "api", "cli", "dashboard", "yarn_rpc", "yarn_rest");

struct User {
  std::string name;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::vector<std::uint32_t> groups;
  // The rest is known of a caller, and not stored with a job.
  std::vector<std::string> group_names;  // The primary group included.
  Way way = Way::kApi;
  std::string proxy;  // Who is really calling, if they act in this user's name.
};

}  // namespace heddle

#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// Arguments, paths and environment values are bytes: they need not be UTF-8.
using Environment = std::map<std::string, std::string>;

// How a request came in.
enum class Way : std::uint8_t { kApi, kCli, kDashboard, kYarnRpc, kYarnRest };
constexpr auto names_of(Way /*tag*/) {
  return std::to_array<std::string_view>({"api", "cli", "dashboard", "yarn_rpc", "yarn_rest"});
}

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

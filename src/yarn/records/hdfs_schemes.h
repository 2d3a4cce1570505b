#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace heddle::yarn {

// A way to name an HDFS in a URL.
struct HdfsScheme {
  std::string_view name;
  std::string_view token_kind;
  int usual_port = 0;
};

inline constexpr std::array kHdfsSchemes{HdfsScheme{"hdfs", "HDFS_DELEGATION_TOKEN", 8020},
                                         HdfsScheme{"webhdfs", "WEBHDFS delegation", 9870},
                                         HdfsScheme{"swebhdfs", "SWEBHDFS delegation", 9871}};

constexpr const HdfsScheme* find_hdfs_scheme(std::string_view name) {
  const auto* const found = std::ranges::find(kHdfsSchemes, name, &HdfsScheme::name);
  return found == kHdfsSchemes.end() ? nullptr : found;
}

// The key server's token counts too, since a file in an encryption zone needs it.
constexpr bool is_hdfs_token_kind(std::string_view kind) {
  return kind == "kms-dt" || std::ranges::count(kHdfsSchemes, kind, &HdfsScheme::token_kind) > 0;
}

}  // namespace heddle::yarn

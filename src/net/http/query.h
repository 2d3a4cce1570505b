#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace heddle {

Result<std::string> percent_decode(std::string_view written);
// For a query, in which + is a space.
Result<std::string> form_decode(std::string_view written);

// A request's target in its pieces, which are still encoded.
struct SplitTarget {
  std::string_view path;
  std::vector<std::pair<std::string_view, std::string_view>> parameters;
};
SplitTarget split_target(std::string_view target);

// A request's query parameters. Like Fields, it keeps the first error for finish().
class Query {
 public:
  explicit Query(const std::map<std::string, std::string>& parameters) : parameters_(parameters) {}

  std::string text(const char* key);
  std::string decoded(const char* key);
  bool flag(const char* key);
  std::optional<std::int64_t> number(const char* key, std::int64_t least, std::int64_t most);

  [[nodiscard]] Result<> finish() const;

 private:
  const std::map<std::string, std::string>& parameters_;
  std::vector<std::string_view> known_;
  Result<> result_;
};

}  // namespace heddle

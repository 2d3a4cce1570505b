#pragma once

// Hadoop's hadoop.security.auth_to_local, which says which user a principal is.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle {

// The rules in a text, which white space may part. Only their form is checked.
Result<std::vector<std::string>> split_name_rules(std::string_view text);

// Patterns are matched in linear time, so those of Java's that need more are refused. Copies are
// cheap, and any thread may use one.
class NameRules {
 public:
  // Each text has one rule or several. DEFAULT takes the principals of `default_realm`.
  static Result<NameRules> parse(const std::vector<std::string>& texts, std::string default_realm);

  // By the first rule that applies. The error is kForbidden. As in Hadoop, a name with neither a
  // host nor a realm is a user's already.
  [[nodiscard]] Result<std::string> user_of(std::string_view principal) const;

  struct Rule;

 private:
  std::vector<std::shared_ptr<const Rule>> rules_;
  std::string default_realm_;
};

}  // namespace heddle

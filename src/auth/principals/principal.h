#pragma once

// The names of Kerberos, in the forms that Hadoop knows.

#include <cstddef>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle {

constexpr std::size_t kLongestPrincipal = 1024;

// NAME/HOST@REALM. The last two may be empty.
struct Principal {
  std::string name;
  std::string host;
  std::string realm;

  [[nodiscard]] std::string text() const;
  // With `machine`, in lower case, in place of a host that is _HOST.
  [[nodiscard]] Principal on_host(std::string_view machine) const;
  [[nodiscard]] bool has_host_pattern() const { return host == "_HOST"; }
  bool operator==(const Principal&) const = default;
};

// Refuses escapes too, by which one name could pass for the parts of another.
Result<Principal> parse_principal(std::string_view text);

}  // namespace heddle

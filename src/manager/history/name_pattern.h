#pragma once

#include <string_view>
#include <vector>

namespace heddle {

// Unlike find(), it takes linear time whatever the two hold.
std::size_t find_part(std::string_view whole, std::string_view part);

// A whole name, in which '*' stands for any text. What is written must outlive it.
class NamePattern {
 public:
  explicit NamePattern(std::string_view written);
  [[nodiscard]] bool matches(std::string_view name) const;

 private:
  std::string_view start_;
  std::vector<std::string_view> middle_;
  std::string_view end_;
  bool has_star_;
};

}  // namespace heddle

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// The commands or flags among `known` that `word` may stand for: those that are likeliest, if they
// are few. It is better to have none than a far-fetched one.
std::vector<std::string> likely_meanings(std::string_view word,
                                         const std::vector<std::string>& known);

}  // namespace heddle

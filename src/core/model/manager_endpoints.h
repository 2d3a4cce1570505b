#pragma once

#include <string>

namespace heddle {

// Where other machines reach one manager.
struct ManagerEndpoints {
  std::string agents;
  std::string https;
  std::string yarn;
};

}  // namespace heddle

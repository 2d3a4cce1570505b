#pragma once

#include <string>
#include <vector>

#include "config/daemon_config.h"

namespace heddle {

struct KerberosFinding {
  std::string name;
  bool is_good = false;
  std::string detail;  // Of a fault, the cause and the remedy.
};

// What `heddle doctor` says of a manager's [kerberos]. It waits a few seconds at most for the KDC.
std::vector<KerberosFinding> check_kerberos(const DaemonConfig& config);

}  // namespace heddle

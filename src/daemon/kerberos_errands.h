#pragma once

// The other end of client/kerberos_errands.h.

#include <string>

#include "base/error.h"

namespace heddle {

Result<int> run_ticket_login(const std::string& managers);
Result<int> run_kerberos_check(const std::string& config_path);

}  // namespace heddle

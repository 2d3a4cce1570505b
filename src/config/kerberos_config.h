#pragma once

#include "base/error.h"
#include "codec/json.h"
#include "config/daemon_config.h"

namespace heddle {

// The table [kerberos].
Result<KerberosSettings> as_kerberos(const Json& table);

// Of other settings that Kerberos makes void, or that undo what it gives.
std::vector<std::string> warn_of_kerberos(const DaemonConfig& config);

}  // namespace heddle

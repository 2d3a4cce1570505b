#pragma once

#include "base/error.h"
#include "codec/json.h"
#include "core/model/kerberos_settings.h"

namespace heddle {

// The table [kerberos].
Result<KerberosSettings> as_kerberos(const Json& table);

}  // namespace heddle

#pragma once

#include "base/error.h"
#include "core/model/kerberos_settings.h"

namespace heddle {

// Whether a user may speak one of YARN's protocols at all. One with no ACL is open to everybody.
// Admins are no exception.
Result<> check_service_acl(const KerberosSettings& kerberos, RpcService service, const User& user);

}  // namespace heddle

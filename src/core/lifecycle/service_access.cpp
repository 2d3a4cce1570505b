#include "core/lifecycle/service_access.h"

#include "base/text.h"
#include "core/lifecycle/access.h"

namespace heddle {

Result<> check_service_acl(const KerberosSettings& kerberos, RpcService service, const User& user) {
  const auto found = kerberos.service_acls.find(service);
  if (found == kerberos.service_acls.end()) return {};
  const bool is_blocked = is_named_in(found->second.blocked, user);
  if (!is_blocked && is_named_in(found->second.allowed, user)) return {};
  return forbidden(
      compose("{} is not authorized for YARN's {} protocol", quote(user.name), name_of(service)),
      compose("have an administrator change `{}` under [kerberos.service_acls.{}]",
              is_blocked ? "blocked" : "allowed", name_of(service)));
}

}  // namespace heddle

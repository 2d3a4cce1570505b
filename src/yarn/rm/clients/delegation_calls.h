#pragma once

// The calls about the ResourceManager's delegation tokens. Each needs a login by Kerberos, so that
// a token cannot be made to outlive itself.

#include "yarn/rm/clients/client_call.h"

namespace heddle::yarn {

Result<> get_delegation_token(const ClientCall& call);
Result<> renew_delegation_token(const ClientCall& call);
Result<> cancel_delegation_token(const ClientCall& call);

}  // namespace heddle::yarn

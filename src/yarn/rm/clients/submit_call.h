#pragma once

#include "yarn/rm/clients/client_call.h"

namespace heddle::yarn {

// With Kerberos, the application is admitted only once its tokens have been renewed.
Result<> submit_application(const ClientCall& call);

}  // namespace heddle::yarn

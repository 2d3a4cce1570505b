#pragma once

#include <string_view>

#include "api/routes/routes.h"

namespace heddle {

// As Authenticator::identify(), and it knows browsers' sessions too.
Result<Caller> identify_api_caller(const Api& api, const HttpRequest& request);
// Keeps a session from getting a credential that would outlast it. `route` is a path of the table.
Result<> check_session_may(const HttpRequest& request, std::string_view route);

Handled create_session(Call& call);
// Its caller has no token yet.
Handled redeem_session(const Api& api, const HttpRequest& request, const Respond& respond);
Handled end_session(Call& call);

}  // namespace heddle

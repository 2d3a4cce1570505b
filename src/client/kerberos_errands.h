#pragma once

// `heddle` loads no Kerberos library, so it runs `heddled` for what needs one. That is given a flag
// and one argument, and prints JSON: the result, or {"error": ...}.

#include <string>
#include <string_view>

#include "base/error.h"
#include "codec/json.h"

namespace heddle {

// With the managers' addresses. The result is a new token, as POST /tokens gives one.
constexpr std::string_view kTicketLoginFlag = "--log-in-by-ticket";
// With a config's path. The result has `checks`, each with a `name`, `ok` and a `detail`.
constexpr std::string_view kKerberosCheckFlag = "--check-kerberos";

Result<Json> run_kerberos_errand(std::string_view flag, const std::string& argument);

}  // namespace heddle

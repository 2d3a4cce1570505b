#pragma once

#include "base/error.h"
#include "codec/display.h"
#include "codec/json.h"
#include "os/console.h"

namespace heddle {

Result<int> print_json(const Json& value);
// Those of an answer from the API, to standard error.
void print_warnings(const Json& response);

}  // namespace heddle

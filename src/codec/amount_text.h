#pragma once

// The API's amounts of resources, in words.

#include <string>

#include <vector>

#include "codec/json.h"

namespace heddle {

// "2 cores, 4 GiB, 1 gpu" with zeros left out, or "-".
std::string amounts_text(const Json& amounts);
// The same for a guarantee or a limit, in which a zero counts and a percentage may stand.
// The resources in `leading` come first, and the others by name.
std::string quota_text(const Json& quota,
                       const std::vector<std::string>& leading = {"cores", "memory_mib"});

// A number of credits, with no exponent.
std::string credits_text(const Json& credits);

}  // namespace heddle

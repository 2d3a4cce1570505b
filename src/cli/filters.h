#pragma once

// The flags that narrow a list, as the API's parameters.

#include <string>

#include "base/dates.h"
#include "cli/args/options.h"

namespace heddle {

Duration local_offset(Time time);

// Each parameter ends with '&'. Times are read here, where the user's time zone is known.
Result<std::string> filter_query(const Options& options, const ZoneOffset& zone);
// The same in local time, for choosing jobs. It refuses an empty value, which would match all.
Result<std::string> job_filter_query(const Options& options);

// "--user 'ann' --state 'failed'".
std::string filter_flags_text(const Options& options);
// Names the flag where the API names a parameter.
Error blame_filter(Error error, const Options& options);

}  // namespace heddle

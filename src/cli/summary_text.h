#pragma once

// A job's summary from the API, in words.

#include <string>
#include <vector>

#include "client/client.h"
#include "codec/json.h"

namespace heddle {

// It is empty if the daemon is of a release that has none.
Result<Json> fetch_summary(Client& client, const Json& job);

// The lines of a table of causes. None for a job of one task, whose failure says it all.
std::vector<std::string> failure_lines(const Json& job, const Json& summary);

// Says on standard error how the job ended and, if several tasks failed, for which causes.
void tell_of_failure(Client& client, const Json& job);

// What each group asked for, beside what it used, and any suggestion. It may be empty.
std::string sizing_text(const Json& job, const Json& summary);

}  // namespace heddle
